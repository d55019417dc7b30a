"""Footage of look-alike animals that cross, touch and rest, and the score of tracks on it."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import motmetrics
import numpy as np

WIDTH, HEIGHT, RATE = 320, 240, 25
ANIMALS = 8
BODY = (12, 5)  # half the length and half the width
WALL = 16
SPEEDS = (1.2, 3.2)  # pixels a frame
ACCELERATION = 0.2  # the share of the way to the wanted speed that one frame makes up
MOST_TURN = 0.15  # radians a frame
# What an animal does next, how likely that is, and for how many frames. A visit is a walk to
# another animal, which ends in a rest against it.
ACTIONS = {"walk": (0.6, 30, 100), "rest": (0.2, 25, 125), "visit": (0.2, 60, 120)}
TOUCHING = 14  # pixels between centres
LEAST_OVERLAP = 0.5  # intersection over union of a match, as in the MOT benchmarks


@dataclass(frozen=True)
class Arena:
    frames: np.ndarray  # (n, HEIGHT, WIDTH) uint8
    boxes: np.ndarray  # (n, ANIMALS, 4): x, y, width and height, hidden parts included
    contacts: int  # how often two animals came to touch

    def idf1(self, found: np.ndarray) -> float:
        frames, animals = np.indices(self.boxes.shape[:2]).reshape(2, -1)
        return score(np.column_stack([frames, animals, self.boxes.reshape(-1, 4)]), found).idf1


class Scores(NamedTuple):
    idf1: float
    mota: float
    tracks: int


def score(truth: np.ndarray, found: np.ndarray) -> Scores:
    """Both have rows of frame, track, x, y, width and height."""
    matches = motmetrics.MOTAccumulator(auto_id=True)
    for number in np.union1d(truth[:, 0], found[:, 0]):
        true, ours = truth[truth[:, 0] == number], found[found[:, 0] == number]
        overlaps = motmetrics.distances.boxiou(true[:, None, 2:], ours[None, :, 2:])
        distances = np.where(overlaps >= LEAST_OVERLAP, 1 - overlaps, np.nan)
        matches.update(true[:, 1].astype(int), ours[:, 1].astype(int), distances)
    table = motmetrics.metrics.create().compute(matches, metrics=["idf1", "mota"])
    return Scores(*table.iloc[0].tolist(), len(np.unique(found[:, 1])))


def arena(seed: int, length: int = 750) -> Arena:
    rng = np.random.default_rng(seed)
    grain = cv2.GaussianBlur(rng.normal(0, 25, (HEIGHT, WIDTH)), (0, 0), 1.5)
    floor = (grain + np.linspace(160, 190, WIDTH)).astype(np.float32)
    frames = np.empty((length, HEIGHT, WIDTH), np.uint8)
    boxes = np.empty((length, ANIMALS, 4))
    contacts, touching = 0, np.zeros((ANIMALS, ANIMALS), bool)
    for number, poses in enumerate(_poses(rng, length)):
        bodies = np.zeros((ANIMALS, HEIGHT, WIDTH), np.uint8)
        for body, (x, y, heading) in zip(bodies, poses, strict=True):
            shape = (x, y), (2 * BODY[0], 2 * BODY[1]), np.degrees(heading)
            cv2.ellipse(body, shape, 1, -1)
        boxes[number] = [cv2.boundingRect(body) for body in bodies]
        cover = cv2.GaussianBlur(bodies.max(axis=0).astype(np.float32), (0, 0), 0.6)
        noise = 3 * rng.standard_normal(floor.shape, np.float32)
        frames[number] = (floor + cover * (55 - floor) + noise).clip(0, 255)
        regions = cv2.connectedComponents(bodies.max(axis=0))[1]
        labels = regions[poses[:, 1].round().astype(int), poses[:, 0].round().astype(int)]
        before, touching = touching, np.triu(labels[:, None] == labels, 1)
        contacts += np.count_nonzero(touching & ~before)
    return Arena(frames, boxes, contacts)


def _poses(rng: np.random.Generator, length: int) -> np.ndarray:
    """(length, ANIMALS, 3): x, y and heading. Animals walk over one another."""
    size = np.array([WIDTH, HEIGHT])
    places = np.array([(0.2 + 0.2 * (n % 4), 0.3 + 0.4 * (n // 4)) for n in range(ANIMALS)]) * size
    headings = rng.uniform(-np.pi, np.pi, ANIMALS)
    speeds, paces, turns, waits = np.zeros((4, ANIMALS))
    actions, hosts = ["walk"] * ANIMALS, np.zeros(ANIMALS, int)
    poses = np.empty((length, ANIMALS, 3))
    for number in range(length):
        for n in range(ANIMALS):
            has_arrived = np.hypot(*(places[hosts[n]] - places[n])) < TOUCHING + 4 * speeds[n]
            is_calling = actions[n] == "visit" and has_arrived
            if waits[n] <= 0 or is_calling:
                chances = [chance for chance, *_ in ACTIONS.values()]
                actions[n] = "rest" if is_calling else rng.choice(list(ACTIONS), p=chances)
                waits[n] = rng.integers(*ACTIONS[actions[n]][1:])
                paces[n] = 0 if actions[n] == "rest" else rng.uniform(*SPEEDS)
                hosts[n] = (n + rng.integers(1, ANIMALS)) % ANIMALS
            waits[n] -= 1
            direction = np.array([np.cos(headings[n]), np.sin(headings[n])])
            ahead = places[n] + 2 * BODY[0] * direction
            is_blocked = (ahead < WALL).any() or (ahead > size - WALL).any()
            turns[n] = 0.9 * turns[n] + rng.normal(0, 0.02)
            if is_blocked or actions[n] == "visit":
                dx, dy = (size / 2 if is_blocked else places[hosts[n]]) - places[n]
                turns[n] = np.angle(np.exp(1j * (np.arctan2(dy, dx) - headings[n])))
            turns[n] = np.clip(turns[n], -MOST_TURN, MOST_TURN)
            speeds[n] += ACCELERATION * (paces[n] - speeds[n])
            headings[n] += turns[n] * min(speeds[n], 1)
            places[n] = (places[n] + speeds[n] * direction).clip(BODY[0], size - BODY[0])
        poses[number] = np.column_stack([places, headings])
    return poses
