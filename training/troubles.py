"""What changes a frame and is no object: weather, light, cobwebs, the camera and the codec."""

import cv2
import numpy as np
from numpy.random import Generator

from training.crops import SIDE, Crop, overlap, scale_noise
from training.patterns import between, blurred, field


def cloud_shade(random: Generator, crop: Crop) -> None:
    """Or a patch of sun, or a lamp: the light changes and the texture stays."""
    edge = between(random, 0.3, 4) * field(random, SIDE, SIDE, between(random, 30, 130))
    cover = np.clip(edge + random.uniform(-0.5, 0.8), 0, 1)
    gain = between(random, 0.4, 2) ** (1 + 0.15 * random.standard_normal(3, np.float32))
    for frame in crop.frames:
        frame *= 1 + cover * (gain - 1)


def exposure_error(random: Generator, crop: Crop) -> None:
    gain = 1 + random.normal(0, 0.04) + 0.012 * random.standard_normal(3)
    crop.background = (crop.background * gain + random.normal(0, 1.5)).astype(np.float32)


def rain(random: Generator, crop: Crop) -> None:
    """Streaks, or flakes of snow: light, translucent, and elsewhere in every frame."""
    is_snow, slant = random.random() < 0.25, random.normal(0, 0.25)
    length = between(random, 1, 5) if is_snow else between(random, 7, 40)
    count = between(random, 6, 40) if is_snow else between(random, 0.8, 20)
    thickness, opacity = random.integers(2, 8 if is_snow else 9), random.uniform(0.2, 0.95)
    softness = random.uniform(0.3, 1.2)
    for frame in crop.frames:
        drops = np.zeros((2 * SIDE, 2 * SIDE), np.uint8)
        for _ in range(random.poisson(count)):
            x, y = random.integers(-int(length), 2 * SIDE, 2)
            fall = 2 * length * random.uniform(0.7, 1.3)
            tip = int(x + (slant + random.normal(0, 0.04)) * fall), int(y + fall)
            cv2.line(drops, (x, y), tip, int(255 * random.uniform(0.6, 1)), thickness)
        _veil(frame, drops, softness, opacity, random.uniform(200, 255))


def cobweb(random: Generator, crop: Crop) -> None:
    """Threads close to the lens: long, bright, out of focus, and swaying."""
    softness, opacity = between(random, 0.6, 3.5), random.uniform(0.3, 1)
    brightness, thickness = random.uniform(200, 280), int(between(random, 3, 18))
    threads = []
    for _ in range(random.choice([1, 1, 2, 4])):
        angle, along = random.uniform(0, np.pi), np.linspace(-3, random.choice([3, 3, 0.3]), 12)
        line = np.column_stack([along, random.normal(0, 0.05) * along**2]) * SIDE
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        threads.append(line @ turn + random.uniform(0, 2 * SIDE, 2))
    sway, pace, phase = between(random, 2, 40), between(random, 0.1, 1.5), random.uniform(0, 6.3)
    layers = [(frame, opacity) for frame in crop.frames]
    if len(layers) == 2 and random.random() < 0.4:  # the fit has learnt it, at another place
        layers.append((crop.background, opacity * random.uniform(0.1, 0.8)))
    for time, (image, share) in enumerate(layers):
        swing = sway * np.sin(pace * time + phase + 2 * (image is crop.background))
        lines = [
            (one + swing * np.linspace(0.2, 1, 12)[:, None]).astype(np.int32) for one in threads
        ]
        web = cv2.polylines(np.zeros((2 * SIDE, 2 * SIDE), np.uint8), lines, False, 255, thickness)
        _veil(image, web, softness, share, brightness)


def jitter(random: Generator, crop: Crop) -> None:
    shift = np.column_stack([np.eye(2), random.normal(0, between(random, 0.15, 0.9), 2)])
    border = cv2.BORDER_REPLICATE
    crop.background = cv2.warpAffine(crop.background, shift, (SIDE, SIDE), borderMode=border)


def refocus(random: Generator, crop: Crop) -> None:
    deviation = between(random, 0.5, 3)
    if random.random() < 0.5:
        crop.background = blurred(crop.background, deviation)
    else:
        crop.frames = [blurred(frame, deviation) for frame in crop.frames]


def codec(random: Generator, crop: Crop) -> None:
    """Blocks, ringing and colour that bleeds, which are worst around objects."""
    options = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 96))]
    both = np.clip(np.vstack(crop.frames) + 0.5, 0, 255).astype(np.uint8)
    both = cv2.imdecode(cv2.imencode(".jpg", both, options)[1], cv2.IMREAD_COLOR)
    crop.frames = np.split(both.astype(np.float32), 2)


def codec_wake(random: Generator, crop: Crop) -> None:
    """What a video codec leaves where something has passed, until its next keyframe."""
    top, left = random.integers(-24, SIDE, 2)
    where, _ = overlap(top, left, *random.integers(8, 72, 2))
    strength = _contrast(crop.background, 2.5) * between(random, 0.2, 1.2) + between(random, 0.5, 3)
    grain = field(random, SIDE, SIDE, between(random, 1, 2.5))
    tints = field(random, SIDE, SIDE, between(random, 1.5, 4), 3)
    errors = np.minimum(strength, 9) * (random.random() * grain + random.random() * tints)
    for frame in crop.frames:
        frame[where] += errors[where]


def gust(random: Generator, crop: Crop) -> None:
    """Whatever is as rough as foliage sways, by more than the fit has seen. It comes first."""
    foliage = np.clip(_contrast(crop.background, 6) / 4 - 1, 0, 1)
    reach = foliage * between(random, 0.7, 4) * np.clip(field(random, SIDE, SIDE, 50) + 0.7, 0, 1)
    grid = np.indices((SIDE, SIDE), np.float32)[::-1].transpose(1, 2, 0)
    scale, steadiness = between(random, 6, 30), random.uniform(0.3, 1)
    lean = field(random, SIDE, SIDE, scale, 2)
    for frame in crop.frames:
        sway = steadiness * lean + (1 - steadiness) * field(random, SIDE, SIDE, scale, 2)
        places = (grid + reach * sway).astype(np.float32)
        frame[:] = cv2.remap(frame, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)


def _contrast(image: np.ndarray, reach: float) -> np.ndarray:
    """(h, w, 1): the mean distance of green from its surroundings."""
    green = np.ascontiguousarray(image[..., 1])
    return blurred(np.abs(green - blurred(green, 1.5)), reach)[..., None]


def dusk(random: Generator, crop: Crop) -> None:
    gain = between(random, 0.1, 0.7)
    crop.frames = [np.rint(np.clip(frame, 0, 255) * gain) for frame in crop.frames]
    crop.background = np.clip(crop.background, 0, 255) * gain
    typical = float(crop.noise.deviation.mean()) * gain
    scale_noise(crop, gain * np.hypot(typical, 0.3) / typical)  # rounding is noise too


def _veil(
    image: np.ndarray, drawn: np.ndarray, softness: float, opacity: float, brightness: float
) -> None:
    cover = cv2.resize(drawn, (SIDE, SIDE), interpolation=cv2.INTER_AREA) * np.float32(
        opacity / 255
    )
    image += blurred(cover, softness)[..., None] * (brightness - image)


# In the order in which they happen to the light, with the chance of each in a crop.
TROUBLES = (
    (cloud_shade, 0.14),
    (rain, 0.13),
    (cobweb, 0.08),
    (exposure_error, 0.35),
    (jitter, 0.15),
    (refocus, 0.05),
    (codec_wake, 0.2),
    (codec, 0.25),
    (dusk, 0.15),
)
