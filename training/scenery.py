"""Invented clips: swaying leaves, water, sensor noise and a real codec."""

import io
from collections.abc import Sequence
from dataclasses import replace

import av
import cv2
import numpy as np
from numpy.random import Generator

from training.crops import SIDE, Crop, Noise
from training.footage import Clip, fitted_clip
from training.objects import Cutout, add_objects
from training.patterns import between, blurred, colour, field, picture, white_noise
from training.troubles import cobweb, rain

FRAMES = 24


def invented_clip(
    random: Generator, real: Sequence[Clip], library: Sequence[Sequence[Cutout]]
) -> Clip:
    """Its objects and weather pass through the codec and the fit, which leave their marks."""
    is_grey, noise = random.random() < 0.2, between(random, 0.3, 11)
    motion = [_at_rest, _at_rest, _at_rest, _swaying, _rippling][random.integers(5)]
    frames = [np.array(frame, np.float32) for frame in motion(random, _still(random, real))]
    spread = np.hypot(np.std(frames, axis=0).mean(axis=2), noise)
    labels = np.zeros((len(frames), SIDE, SIDE), np.uint8)
    crop = Crop(frames, np.mean(frames, axis=0), labels, Noise(spread, spread, spread), is_grey)
    is_slow = random.random() < 0.15
    if is_slow or random.random() < 0.75:
        add_objects(random, [crop], library, is_slow)
    if random.random() < 0.3:  # which may begin at any time
        begun = crop.frames[random.integers(FRAMES * 3 // 4) * (random.random() < 0.7) :]
        [rain, cobweb][random.integers(2)](random, replace(crop, frames=begun))
    grain, is_coloured = random.uniform(0, 0.9), random.random() < 0.6
    flicker = 1 + between(random, 0.001, 0.02) * random.standard_normal(FRAMES + 1)
    filmed = []
    for frame, gain in zip(crop.frames, flicker, strict=True):
        speckle = blurred(white_noise(random, SIDE, SIDE, 3), grain)
        speckle = noise * (speckle if is_coloured else speckle[..., :1])
        filmed.append(np.clip(gain * frame + speckle + 0.5, 0, 255).astype(np.uint8))
    pixels = np.stack(_compressed(random, filmed) if random.random() < 0.8 else filmed)
    pixels = pixels.mean(axis=3, keepdims=True).round().astype(np.uint8) if is_grey else pixels
    return fitted_clip(pixels[1:], pixels[:-1], list(labels[1:]), is_slow)


def _still(random: Generator, real: Sequence[Clip]) -> np.ndarray:
    if random.random() < 0.5:
        still = picture(random, SIDE, SIDE, int(random.choice([0, 3, 15, 40])))
        return blurred(still, random.uniform(0.3, 1))
    image = real[random.integers(len(real))].backgrounds[0]
    side = int(SIDE * (min(image.shape[:2]) / SIDE) ** random.random() ** 2)
    top, left = (random.integers(length - side + 1) for length in image.shape[:2])
    part = image[top : top + side, left : left + side]
    return cv2.resize(part, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)


def _at_rest(random: Generator, still: np.ndarray) -> list[np.ndarray]:
    return [still] * (FRAMES + 1)


def _swaying(random: Generator, still: np.ndarray) -> list[np.ndarray]:
    where = np.clip(2 * field(random, SIDE, SIDE, 70) + 1, 0, 1)
    if random.random() < 0.7:
        leaves = np.clip(3 * field(random, SIDE, SIDE, between(random, 2, 8)) + 1, 0, 1) * where
        still = still + leaves * (colour(random) * random.uniform(0.3, 1) - still)
    grid = np.indices((SIDE, SIDE), np.float32)[::-1].transpose(1, 2, 0)
    phases = 2 * field(random, SIDE, SIDE, between(random, 10, 60), 2)
    reach, pace = between(random, 0.5, 4) * where, random.uniform(0.2, 1.2)
    frames = []
    for time in range(FRAMES + 1):
        gust = 1 + 0.6 * np.sin(time / 5)
        places = (grid + gust * reach * np.sin(pace * time + phases)).astype(np.float32)
        frames.append(cv2.remap(still, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT))
    return frames


def _rippling(random: Generator, still: np.ndarray) -> list[np.ndarray]:
    shore = (np.arange(SIDE) > random.integers(-40, 70))[:, None, None]
    still = np.where(shore, blurred(still, random.uniform(0, 6)), still)
    scale, stretch = between(random, 2, 9), random.integers(1, 6)
    height, glint = between(random, 3, 22), random.choice([0, between(random, 15, 90)])
    swell, frames, change = np.zeros((SIDE, SIDE), np.float32), [], random.uniform(0.3, 0.9)
    for time in range(FRAMES + 1):
        fresh = cv2.resize(field(random, SIDE, SIDE // stretch, scale), (SIDE, SIDE))
        swell = (1 - change**2) ** 0.5 * np.roll(swell, 1, 0) + change * fresh if time else fresh
        crests = glint * np.clip(3 * (swell - 1.7), 0, 1)
        frames.append(still + shore * (height * swell + crests)[..., None])
    return frames


def _compressed(random: Generator, frames: list[np.ndarray]) -> list[np.ndarray]:
    file = io.BytesIO()
    options = {"crf": str(random.integers(18, 35)), "g": str(random.choice([10, 250]))}
    with av.open(file, "w", "matroska") as container:
        stream = container.add_stream("libx264", 25, {**options, "preset": "faster"})
        stream.codec_context.width = stream.codec_context.height = SIDE
        stream.codec_context.thread_count = 1
        for frame in [*(av.VideoFrame.from_ndarray(one, "rgb24") for one in frames), None]:
            container.mux(stream.encode(frame))
    file.seek(0)
    with av.open(file) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
