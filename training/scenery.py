"""Invented clips: swaying leaves, water, sensor noise and a real codec."""

import io
from dataclasses import replace

import av
import cv2
import numpy as np
from numpy.random import Generator

from niidmsl_cli.options.settings import Settings
from training.crops import SIDE, Canvas
from training.figures import Library
from training.moments import Moment, moments
from training.objects import add_particles, add_traffic
from training.patterns import between, blurred, colour, field, picture, white_noise
from training.troubles import caption, cobweb, rain

FRAMES, MOMENTS = 48, 10


def invented_moments(
    random: Generator, backdrop: np.ndarray | None, library: Library, settings: Settings
) -> list[Moment]:
    """A clip's objects and weather pass through a codec and the engine, which leave their marks."""
    is_grey, noise = random.random() < 0.2, between(random, 0.3, 9)
    motion = random.choice([_at_rest, _swaying, _rippling, _breaking], p=[0.42, 0.35, 0.13, 0.1])
    has_particles = motion is _at_rest and random.random() < 0.2
    noise = min(noise, random.uniform(0.5, 3)) if has_particles else noise
    is_rendered = motion is _at_rest and not has_particles and random.random() < 0.12
    still = _still(random, backdrop)
    if is_rendered:  # by a program, so without any noise, and perhaps on black
        still, noise = still * random.choice([0, 1]), 0
    still = blurred(still, 20) if has_particles else still
    frames = [np.array(frame, np.float32) for frame in motion(random, still)]
    greens = np.array([frame[::4, ::4, 1] for frame in frames], float)
    unrest = np.square(greens - np.median(greens, axis=0)).mean(axis=(1, 2)) + 1
    deviation = np.hypot(np.std(frames[::4], axis=0).mean(axis=2), noise)
    labels, times = np.zeros((FRAMES, SIDE, SIDE), np.uint8), np.arange(FRAMES) - FRAMES // 2
    clip = Canvas(frames, times, np.mean(frames[::4], axis=0), labels, deviation, is_grey)
    if has_particles:
        add_particles(random, clip)
    elif random.random() < (0.9 if motion is _at_rest else 0.45):
        add_traffic(random, clip, library)
    if random.random() < 0.25 and not has_particles:  # which may begin at any time
        begun = random.integers(FRAMES * 3 // 4) * (random.random() < 0.5)
        later = replace(clip, frames=frames[begun:], times=times[begun:])
        random.choice([rain, rain, cobweb])(random, later)
    if random.random() < 0.08:
        caption(random, clip)
    grain, is_coloured = random.uniform(0, 0.9), random.random() < 0.6
    flicker = 1 + between(random, 0.001, 0.02) * random.standard_normal(FRAMES)
    filmed = []
    for frame, gain in zip(frames, flicker, strict=True):
        speckle = blurred(white_noise(random, SIDE, SIDE, 3), grain)
        speckle = noise * (speckle if is_coloured else speckle[..., :1])
        filmed.append(np.clip(gain * frame + speckle + 0.5, 0, 255).astype(np.uint8))
    pixels = np.stack(
        _compressed(random, filmed) if random.random() < 0.8 and not is_rendered else filmed
    )
    pixels = pixels.mean(axis=3, keepdims=True).round().astype(np.uint8) if is_grey else pixels
    settings = replace(settings, online=random.random() < 0.25, fit_frames=FRAMES // 2)
    length = round(between(random, 6, FRAMES)) if settings.online else FRAMES
    # The frames in which the scenery is wildest have the most to teach.
    chosen = (
        1 + random.choice(length - 1, MOMENTS, p=unrest[1:length] / unrest[1:length].sum())
    ).tolist()
    return list(moments(pixels, {index: labels[index] for index in chosen}, settings))


def _still(random: Generator, backdrop: np.ndarray | None) -> np.ndarray:
    if backdrop is None or random.random() < 0.25:
        still = picture(random, SIDE, SIDE, int(random.choice([0, 3, 15, 40])))
        return blurred(still, random.uniform(0.3, 1))
    side = int(SIDE * (min(backdrop.shape[:2]) / SIDE) ** random.random() ** 2)
    top, left = (random.integers(length - side + 1) for length in backdrop.shape[:2])
    part = backdrop[top : top + side, left : left + side].astype(np.float32)
    return cv2.resize(part, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def _at_rest(random: Generator, still: np.ndarray) -> list[np.ndarray]:
    return [still] * FRAMES


def _swaying(random: Generator, still: np.ndarray) -> list[np.ndarray]:
    """Boughs in front of the scene, or the scene itself, in a wind that comes in gusts."""
    grid = np.indices((SIDE, SIDE), np.float32)[::-1].transpose(1, 2, 0)
    if random.random() < 0.8:
        layers = [_bough(random, still) for _ in range(random.integers(1, 4))]
        reach = between(random, 3, 22)
        if random.random() < 0.6:  # against the sky
            sky = np.clip(3 * field(random, SIDE, SIDE, 90) + 1.5, 0, 1)
            still = still + sky * (random.uniform(170, 255) * np.float32([0.92, 0.96, 1]) - still)
    else:
        layers = [np.dstack([still, np.ones((SIDE, SIDE), np.float32)])]
        reach = between(random, 1, 4) * np.clip(2 * field(random, SIDE, SIDE, 70) + 1.2, 0, 1)
    times, peak, length = np.arange(FRAMES), random.uniform(0, FRAMES), between(random, 3, 14)
    breeze = between(random, 0.1, 0.7)
    gusts = breeze + (1 - breeze) * np.exp(-np.square((times - peak) / length))
    frames = [still] * FRAMES
    for layer in layers:
        bends, twigs = (
            field(random, SIDE, SIDE, between(random, *s), 2) for s in ((50, 150), (5, 16))
        )
        pace, flutter = between(random, 0.1, 0.5), between(random, 0.3, 1.5)
        lean = random.normal(0, 0.6, 2)
        for time, gust in enumerate(gusts.tolist()):
            sway = gust * reach * (np.sin(pace * time + 1.5 * bends) + gust * lean)
            places = (grid + sway + flutter * np.sin(3 * pace * time + 3 * twigs)).astype("f")
            moved = cv2.remap(layer, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
            frames[time] = moved[..., :3] + (1 - moved[..., 3:]) * frames[time]
    return frames


def _bough(random: Generator, still: np.ndarray) -> np.ndarray:
    """Sprays of lit and shaded leaves. The colours are multiplied by the fourth plane, opacity."""
    canvas, size = np.zeros((2 * SIDE, 2 * SIDE, 4), np.uint8), between(random, 2, 8)
    hue = colour(random) if random.random() < 0.5 else still[tuple(random.integers(SIDE, size=2))]
    hue, root = np.maximum(hue, 30), random.uniform(-SIDE / 2, 2.5 * SIDE, 2)
    for _ in range(random.integers(3, 16)):
        tip = root + random.normal(0, 0.7 * SIDE, 2)
        cv2.line(canvas, root.astype(int), tip.astype(int), (35, 28, 22, 255), 2)
        count = round(between(random, 10, 60) * (4 / size))
        places = root + (tip - root) * random.uniform(0.3, 1, (count, 1))
        places += random.normal(0, 2.5 * size, (count, 2))
        shades = hue * np.exp(random.normal(0, 0.5, (count, 1)) + random.normal(0, 0.1, (count, 3)))
        for place, shade in zip(places.astype(int).tolist(), shades.tolist(), strict=True):
            axes = round(size), round(size * random.uniform(0.3, 0.8))
            cv2.ellipse(canvas, place, axes, random.uniform(0, 180), 0, 360, (*shade, 255), -1)
    return cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_AREA) / np.float32(
        [1, 1, 1, 255]
    )


def _rippling(random: Generator, still: np.ndarray) -> list[np.ndarray]:
    shore = (np.arange(SIDE) > random.integers(-40, 70))[:, None, None]
    still = np.where(shore, blurred(still, random.uniform(0, 6)), still)
    scale, stretch = between(random, 2, 9), random.integers(1, 6)
    height, glint = between(random, 3, 22), random.choice([0, between(random, 15, 90)])
    swell, frames, change = np.zeros((SIDE, SIDE), np.float32), [], between(random, 0.15, 0.9)
    for time in range(FRAMES):
        fresh = cv2.resize(field(random, SIDE, SIDE // stretch, scale), (SIDE, SIDE))
        swell = (1 - change**2) ** 0.5 * np.roll(swell, 1, 0) + change * fresh if time else fresh
        crests = glint * np.clip(3 * (swell - 1.7), 0, 1)
        frames.append(still + shore * (height * swell + crests)[..., None])
    return frames


def _breaking(random: Generator, still: np.ndarray) -> list[np.ndarray]:
    """Surf: long, ragged bands of foam that roll in slowly."""
    shore = np.clip((np.arange(SIDE) - random.integers(-60, 50)) / 8, 0, 1)[:, None, None]
    still = still + shore * (blurred(still, 12) * random.uniform(0.6, 1) - still)
    scale, stretch = between(random, 10, 50), random.integers(2, 7)
    foam, hardness = random.uniform(0.15, 0.9), between(random, 0.5, 3)
    pace, change = between(random, 0.1, 1.2), between(random, 0.02, 0.2)
    weights = np.array([1, 0.5, 0.3, 0.2], np.float32)

    def sea() -> np.ndarray:
        octaves = (field(random, 2 * SIDE, SIDE // stretch, scale / 2.5**n) for n in range(4))
        return np.dstack([cv2.resize(one, (SIDE, 2 * SIDE)) for one in octaves]) * weights

    first, second, frames = sea(), sea(), []
    for time in range(FRAMES):
        turns = change * time * np.arange(1, 5, dtype=np.float32) / 2
        rows = np.s_[round(SIDE - pace * time) :]
        swell = first[rows][:SIDE] @ np.cos(turns) + second[rows][:SIDE] @ np.sin(turns)
        cover = foam * np.clip(hardness * (swell - 0.3), -0.2, 1)[..., None]
        frames.append(still + shore * cover * (240 - still))
    return frames


def _compressed(random: Generator, frames: list[np.ndarray]) -> list[np.ndarray]:
    file = io.BytesIO()
    options = {"crf": str(random.integers(18, 34)), "g": str(random.choice([10, 250]))}
    with av.open(file, "w", "matroska") as container:
        stream = container.add_stream("libx264", 25, {**options, "preset": "veryfast"})
        stream.codec_context.width = stream.codec_context.height = SIDE
        stream.codec_context.thread_count = 1
        for frame in [*(av.VideoFrame.from_ndarray(one, "rgb24") for one in frames), None]:
            container.mux(stream.encode(frame))
    file.seek(0)
    with av.open(file) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
