"""Objects pasted into crops, with the shadows and the light that they cast."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from training.crops import SIDE, Crop, overlap
from training.footage import BACKGROUND, OBJECT, UNKNOWN, Clip
from training.patterns import between, blurred, colour, field, picture, shape, white_noise
from training.troubles import dusk

MARGIN = 3
Cutout = tuple[np.ndarray, np.ndarray]  # colours (h, w, 3) and opacity (h, w)


@dataclass(frozen=True)
class Figure:
    """What the views of an object have in common."""

    opacity: np.ndarray
    places: list[list[int]]  # top and left in each frame
    colours: np.ndarray | None  # if it was cut from real footage

    def raised(self, share: float) -> Figure:
        rise = round(share * len(self.opacity))
        return replace(self, places=[[top - rise, left] for top, left in self.places])


def cutouts(clip: Clip) -> list[Cutout]:
    found = []
    for frame, labels in zip(clip.frames[::2], clip.labels[::2], strict=True):
        solid = (labels == OBJECT).astype(np.uint8)
        solid |= cv2.dilate(solid, None) & (labels == UNKNOWN)
        _, blobs, boxes, _ = cv2.connectedComponentsWithStats(solid)
        for blob, (x, y, w, h, area) in enumerate(boxes):
            if blob and 150 < area < solid.size / 4 and min(w, h) > 8:
                part = np.s_[y : y + h, x : x + w]
                found.append((frame[part].astype("f"), (blobs[part] == blob).astype("f")))
    return found


def figure(
    random: Generator,
    library: Sequence[Sequence[Cutout]],
    size: float,
    frames: int,
    is_slow: bool = False,
) -> Figure:
    colours = None
    if size > 10 and random.random() < 0.5:
        clip = library[random.integers(len(library))]
        colours, opacity = clip[random.integers(len(clip))]
        sides = [max(round(side * size / max(opacity.shape)), 3) for side in opacity.shape[::-1]]
        across = random.choice([1, -1])
        colours, opacity = (cv2.resize(one[:, ::across], sides) for one in (colours, opacity))
        colours = cv2.copyMakeBorder(colours, *[MARGIN] * 4, cv2.BORDER_REPLICATE)
    else:
        long, short = round(size), max(round(size * random.uniform(0.3, 1)), 3)
        opacity = shape(random, *((long, short) if random.random() < 0.6 else (short, long)))
    opacity = cv2.copyMakeBorder(opacity, *[MARGIN] * 4, cv2.BORDER_CONSTANT)
    middle = random.integers(SIDE, size=2) - np.array(opacity.shape) // 2
    speed = (
        0 if random.random() < 0.35 else between(random, 0.5, 8 if random.random() < 0.8 else 60)
    )
    times = np.arange(frames) - (frames - 1) // 2
    if frames > 2:  # it must cross the crop, or its ground would never be seen
        angle, pace = random.uniform(0, 2 * np.pi), (SIDE + size) / frames * random.uniform(0.8, 2)
        pace = size / frames * random.uniform(0.1, 1.2) if is_slow else pace
        step = pace * np.array([np.sin(angle), np.cos(angle)])
    else:
        step = speed * random.standard_normal(2) * (0.5, 1)
    places = (middle + np.outer(times, step)).round().astype(int).tolist()
    return Figure(blurred(opacity, random.uniform(0, 0.9)), places, colours)


def paste(random: Generator, crop: Crop, body: Figure, is_faint: bool) -> None:
    height, width = body.opacity.shape
    here, part = overlap(*body.places[(len(body.places) - 1) // 2], height, width)
    inside = body.opacity[part] > 0.5
    if not inside.any():
        return
    ground, noise = crop.background[here][inside].mean(axis=0), crop.noise.deviation[here].mean()
    if body.colours is not None and random.random() < 0.75:
        colours = body.colours[..., random.permutation(3)] * between(random, 0.5, 1.4)
    else:
        colours = picture(random, height, width, int(random.choice([0, 0, 2, 6])))
    if random.random() < 0.8:  # the dark dims objects too, unless they glow
        colours = colours * min(ground.mean() / 70 + 0.25, 1)
    if crop.is_grey and random.random() < 0.2:  # warm, or dyed
        colours = ground + between(random, 20, 150) + 0.3 * (colours - colours.mean())
    elif is_faint:  # camouflage: about the colour of the ground, but not its texture
        colours = colours - (colours[part][inside].mean(axis=0) - ground) * random.uniform(
            0.6, 0.95
        )
        if random.random() < 0.25:
            colours = np.broadcast_to(ground * random.uniform(0.3, 0.8), colours.shape)
    grain = min(noise, crop.noise.deviation.min() * 1.5) * (len(crop.frames) == 2)
    # A small object needs more contrast to be told from noise, and nobody could tell one with less.
    needed = (1.7 * noise + 2.5 + 0.02 * ground.mean()) * (1 + 10 / body.opacity.sum() ** 0.5)
    for index, (frame, place) in enumerate(zip(crop.frames, body.places, strict=True)):
        there, shown = overlap(*place, height, width)
        skin = colours[shown] + grain * white_noise(random, *colours[shown].shape)
        frame[there] += body.opacity[shown][..., None] * (skin - frame[there])
        if index < len(crop.labels) and (inside := body.opacity[shown] > 0.5).any():
            gaps = np.minimum(frame[there][inside], 255) - np.minimum(
                crop.background[there][inside], 255
            )
            contrast = np.abs(gaps.mean(axis=1)) if crop.is_grey else np.abs(gaps).max(axis=1)
            labels = crop.labels[index][there]
            if contrast.mean() > needed:
                labels[inside] = OBJECT
            elif contrast.mean() > needed / 2:
                labels[inside & (labels == BACKGROUND)] = UNKNOWN


def cast_shadows(random: Generator, crop: Crop, bodies: Sequence[Figure]) -> None:
    """Each silhouette laid on the ground from its feet, or moved a little as a car's is."""
    is_hard = random.random() < 0.5
    darkness = random.uniform(0.35, 0.86) if is_hard else random.uniform(0.08, 0.45)
    sky = random.uniform(-0.08, 0.4) * darkness
    tint = 1 + sky * np.array([-0.5, random.uniform(-0.2, 0.6), random.uniform(0.3, 1)], "f")
    ground = crop.background + 1e-3
    # A camera's curve is flat in the dark, so shade has less contrast than its share.
    flattened = ground + random.uniform(0, 0.5) * is_hard * (blurred(ground, 3) - ground)
    shaded = (1 - darkness) * tint * flattened
    if is_hard and random.random() < 0.5:  # the sun comes through leaves, and a shadow ends that
        dapples = field(random, SIDE, SIDE // int(random.integers(1, 4)), between(random, 4, 30))
        sun = np.clip(cv2.resize(dapples, (SIDE, SIDE)) * random.uniform(0.2, 0.8) + 0.6, 0.1, 1.3)
        light = (shaded + sun[..., None] * (ground - shaded)) / ground
        crop.frames[:], ground = [frame * light for frame in crop.frames], ground * light
        crop.background = ground
    loss = (ground - shaded).astype(np.float32)
    lean, length = (
        random.uniform(-1.8, 1.8),
        random.choice([1, 1, 1, -1]) * random.uniform(0.2, 1.1),
    )
    softness = random.uniform(0.5, 1.8) if is_hard else between(random, 1, 5)
    for body in bodies:
        height, width = body.opacity.shape
        feet = height - MARGIN - 1
        shear = np.array([[1, -lean, lean * feet], [0, -length, (1 + length) * feet]])
        if width > height and random.random() < 0.7:
            shear = np.array([[1, 0, 0.15 * lean * width], [0, 1, 0.4 * abs(length) * height]])
        for frame, (top, left) in zip(crop.frames, body.places, strict=True):
            moved = shear + np.array([[0, 0, left], [0, 0, top]])
            shade = blurred(cv2.warpAffine(body.opacity, moved, (SIDE, SIDE)), softness)[..., None]
            lit = np.minimum(frame / np.where(ground == 0, 1, ground), 1)
            frame -= shade * np.minimum(loss * lit, np.maximum(frame - shaded, 0) + 3)


def shine(random: Generator, crop: Crop, body: Figure) -> None:
    """Headlights on an object that has been pasted, with their glare and their pools."""
    height, width = body.opacity.shape
    hue = np.array([1, (green := random.uniform(0.5, 1)), green**3 * random.uniform(0.6, 1.1)])
    reach, radius = (
        random.uniform(0.6, 2.2) * height,
        max(round(width * random.uniform(0.04, 0.1)), 1),
    )
    wet, slant = random.random() < 0.6, random.uniform(-0.7, 0.7)
    strength = (hue * random.uniform(60, 330)).astype(np.float32)
    ripples = np.maximum(1 + wet * 0.3 * field(random, SIDE, SIDE, between(random, 1.5, 5)), 0)
    for labels, place in zip(crop.labels, body.places, strict=False):
        there, shown = overlap(*place, height, width)
        labels[there][body.opacity[shown] > 0.5] = OBJECT  # however dark, its lamps give it away
    for frame, (top, left) in zip(crop.frames, body.places, strict=True):
        lamps, pools, solid = np.zeros((3, SIDE, SIDE), np.float32)
        there, shown = overlap(top, left, height, width)
        solid[there] = body.opacity[shown]
        for share in (0.27, 0.73):
            x, y = left + share * width, top + 0.65 * height
            cv2.circle(lamps, (int(x), int(y)), radius, 1, -1)
            centre = int(x + (not wet) * slant * reach / 2), int(top + height + reach / 2.5)
            axes = int(width * (0.1 if wet else 0.45)) + 1, int(reach / 2)
            cv2.ellipse(pools, centre, axes, -40 * slant * (not wet), 0, 360, 1, -1)
        pool = (blurred(pools, max(width / (12 if wet else 6), 1)) * (1 - solid))[..., None]
        frame += pool * strength * ripples * (1 if wet else frame / (frame.mean() + 10) * 0.5)
        frame += (
            blurred(lamps, 1.5 * radius)[..., None] * strength
            + 255 * blurred(lamps, 0.7)[..., None]
        )


def add_objects(
    random: Generator, crops: list[Crop], library: Sequence[Sequence[Cutout]], is_slow: bool = False
) -> None:
    """The same objects in each view. Further views are of heat or a dye, and have no shadows."""
    frames, first = len(crops[0].frames), crops[0]
    size = between(random, 3, 20) if random.random() < 0.2 else between(random, 14, 170)
    size = between(random, 8, 50) if is_slow else size
    count = random.choice([0, 1, 1, 1, 2, 3]) + (size < 30) * random.choice([0, 0, 4])
    sizes = (max(size * random.uniform(0.7, 1.3), 3) for _ in range(count))
    bodies = [figure(random, library, one, frames, is_slow) for one in sizes]
    is_night = 10 < size < 80 and random.random() < 0.1
    if is_night:
        dusk(random, first)
    elif size > 10 and random.random() < (0.3 if first.is_grey else 0.6):
        unseen = [figure(random, library, size, frames) for _ in range(random.random() < 0.15)]
        # The feet are put in view, or the shadow would seldom be.
        bodies = [one.raised(random.uniform(0, 0.45)) for one in bodies]
        cast_shadows(random, first, bodies + [one.raised(0.7) for one in unseen])
    for view, crop in enumerate(crops):
        crop.is_grey |= view > 0
        if frames == 2 and random.random() < 0.1:
            leave_trace(random, crop, figure(random, library, size, 1))
    for body in bodies:
        shows = random.random(len(crops)) < 0.65
        shows[random.integers(len(crops))] = True
        for view in np.flatnonzero(shows):
            paste(random, crops[view], body, is_faint=random.random() < 0.3)
        if is_night and shows[0]:
            shine(random, first, body)


def leave_trace(random: Generator, crop: Crop, body: Figure) -> None:
    """A faint smear that a slow object has left in the background."""
    there, shown = overlap(*body.places[0], *body.opacity.shape)
    weight = blurred(body.opacity, 1.5)[shown][..., None] * random.uniform(0.02, 0.1)
    crop.background[there] += weight * (colour(random) - crop.background[there])
