"""What changes a frame and is no object: weather, light, cobwebs, the camera and the codec."""

import cv2
import numpy as np
from numpy.random import Generator

from training.crops import SIDE, Canvas, Crop, overlap
from training.moments import BACKGROUND
from training.patterns import between, blurred, colour, field


def cloud_shade(random: Generator, crop: Crop) -> None:
    """Or a patch of sun, or a lamp: the light changes and the texture stays."""
    edge = between(random, 0.3, 4) * field(random, SIDE, SIDE, between(random, 30, 130))
    start, pace = random.uniform(-0.5, 0.8), random.normal(0, 0.06) * (random.random() < 0.6)
    gain = between(random, 0.4, 2) ** (1 + 0.15 * random.standard_normal(3, np.float32))
    for frame, time in zip(crop.frames, crop.times, strict=True):
        frame *= 1 + np.clip(edge + start + pace * time, 0, 1) * (gain - 1)


def exposure_error(random: Generator, crop: Crop) -> None:
    gain = 1 + random.normal(0, 0.04) + 0.012 * random.standard_normal(3)
    crop.background = (crop.background * gain + random.normal(0, 1.5)).astype(np.float32)


def rain(random: Generator, crop: Canvas) -> None:
    """Streaks, or flakes of snow: light, translucent, and elsewhere in every frame."""
    is_snow, slant = random.random() < 0.25, random.normal(0, 0.25)
    length = between(random, 1, 5) if is_snow else between(random, 7, 40)
    count = between(random, 6, 40) if is_snow else between(random, 0.8, 50)
    thickness, opacity = random.integers(1, 8 if is_snow else 9), random.uniform(0.2, 0.95)
    softness = random.uniform(0.3, 1.2)
    for frame in crop.frames:
        drops = np.zeros((2 * SIDE, 2 * SIDE), np.uint8)
        for _ in range(random.poisson(count)):
            x, y = random.integers(-int(length), 2 * SIDE, 2)
            fall = 2 * length * random.uniform(0.7, 1.3)
            tip = int(x + (slant + random.normal(0, 0.04)) * fall), int(y + fall)
            cv2.line(drops, (x, y), tip, int(255 * random.uniform(0.6, 1)), thickness)
        _veil(frame, drops, softness, opacity, random.uniform(200, 255))


def cobweb(random: Generator, crop: Canvas) -> None:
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
    layers = [(frame, time, opacity) for frame, time in zip(crop.frames, crop.times, strict=True)]
    if not crop.is_clip and random.random() < 0.4:  # the fit has learnt it, at another place
        layers.append((crop.background, 2 / pace, opacity * random.uniform(0.1, 0.8)))
    for image, time, share in layers:
        swing = sway * np.sin(pace * time + phase)
        lines = [
            (one + swing * np.linspace(0.2, 1, 12)[:, None]).astype(np.int32) for one in threads
        ]
        web = cv2.polylines(np.zeros((2 * SIDE, 2 * SIDE), np.uint8), lines, False, 255, thickness)
        _veil(image, web, softness, share, brightness)


def insect(random: Generator, crop: Canvas) -> None:
    """Close to a camera's lamp: a bright streak or disc, out of focus and gone in a moment."""
    pace, angle = between(random, 14, 70), random.uniform(0, 2 * np.pi)
    step = pace * np.array([np.cos(angle), np.sin(angle)])
    middle, exposure = random.uniform(0, SIDE, 2), random.uniform(0.1, 1)
    thickness = int(between(random, 3, 30))
    softness = max(thickness * random.uniform(0.1, 0.3), 0.7)
    opacity, brightness = random.uniform(0.3, 1), random.uniform(200, 300)
    for frame, time in zip(crop.frames, crop.times, strict=True):
        ends = [2 * (middle + step * (time + side * exposure / 2)) for side in (-1, 1)]
        streak = np.zeros((2 * SIDE, 2 * SIDE), np.uint8)
        cv2.polylines(streak, [np.array(ends, np.int32)], False, 255, thickness)
        _veil(frame, streak, softness, opacity, brightness)


def caption(random: Generator, crop: Canvas) -> None:
    """A burnt-in clock or title, some of whose characters change."""
    height, font = between(random, 3.5, 16), int(random.choice([0, 1, 2, 3]))
    scale = cv2.getFontScaleFromHeight(font, round(3 * height))
    weight = max(round(3 * height * random.uniform(0.05, 0.16)), 1)
    corner = int(random.integers(-SIDE, 2 * SIDE)), int(3 * random.uniform(height, SIDE))
    ink = (
        random.uniform(215, 255)
        if random.random() < 0.8
        else random.choice([0, 1]) * colour(random)
    )
    rim = random.choice([0, weight + 3, round(5 * height)], p=[0.5, 0.35, 0.15])
    signs = list("0123456789" * 4 + "::--/  ACMPRT")
    text = random.choice(signs, 20)
    changing = np.flatnonzero(random.random(20) < random.uniform(0.1, 0.6))
    period, phase = between(random, 2, 200), random.random()
    texts = {}

    def layer(words: np.ndarray, thickness: int) -> np.ndarray:
        drawn = np.zeros((3 * SIDE, 3 * SIDE), np.uint8)
        cv2.putText(drawn, "".join(words), corner, font, scale, 255)
        drawn = cv2.dilate(drawn, np.ones((thickness, thickness), np.uint8))
        return cv2.resize(drawn, (SIDE, SIDE), interpolation=cv2.INTER_AREA)[..., None] / 255

    def write(image: np.ndarray, moment: float, share: float = 1) -> None:
        if moment not in texts:
            text[changing] = random.choice(signs[:10], len(changing))
            texts[moment] = layer(text, rim) if rim else 0, layer(text, weight)
        image += share * texts[moment][0] * (255 * (np.mean(ink) < 100) - image)
        image += share * texts[moment][1] * (ink - image)

    for frame, time in zip(crop.frames, crop.times, strict=True):
        write(frame, (time / period + phase) // 1)
    if not crop.is_clip and random.random() < 0.9:  # one earlier text, or a blend of several
        layers = [crop.background.copy() for _ in range(random.choice([1, 1, 3]))]
        for number, one in enumerate(layers):
            write(one, number + 0.5)
        crop.background = sum(layers) / len(layers)


def smear(random: Generator, crop: Crop) -> None:
    """A decoder that has lost part of a frame repeats the last row that it has, down to the end."""
    top, source = max(random.integers(-SIDE, SIDE - 8), 0), random.integers(SIDE)
    row = crop.frames[0][top] if top else np.roll(crop.background[source], source, axis=0)
    row = blurred(row[None].copy(), between(random, 0.2, 3))
    if row.std(axis=1).mean() < 8:  # that would be any plain object
        return
    since = -between(random, 0.5, 40)
    for frame, time in zip(crop.frames, crop.times, strict=True):
        if time > since:
            frame[top:] = row
    crop.labels[:, top:] = BACKGROUND


def jitter(random: Generator, crop: Crop) -> None:
    shift = np.column_stack([np.eye(2), random.normal(0, between(random, 0.15, 0.9), 2)])
    border = cv2.BORDER_REPLICATE
    crop.background = cv2.warpAffine(crop.background, shift, (SIDE, SIDE), borderMode=border)


def refocus(random: Generator, crop: Crop) -> None:
    deviation = between(random, 0.5, 5)
    if random.random() < 0.3:
        crop.background = blurred(crop.background, deviation)
    else:
        crop.frames = [blurred(frame, deviation) for frame in crop.frames]


def codec(random: Generator, crop: Crop) -> None:
    """Blocks, ringing and colour that bleeds, which are worst around objects."""
    options = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 96))]
    both = np.clip(np.vstack(crop.frames) + 0.5, 0, 255).astype(np.uint8)
    both = cv2.imdecode(cv2.imencode(".jpg", both, options)[1], cv2.IMREAD_COLOR)
    crop.frames = np.split(both.astype(np.float32), len(crop.frames))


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
    """What is rough and never at rest sways by more than it has so far. It comes first."""
    unrest = cv2.resize(blurred(crop.noise.spread, 4), (SIDE, SIDE))[..., None]
    foliage = np.clip(_contrast(crop.background, 6) / 3 - 1, 0, 1) * np.clip(unrest / 2 - 1, 0, 1)
    reach = blurred(foliage, 5).reshape(SIDE, SIDE, 1) * between(random, 1, 9)
    grid = np.indices((SIDE, SIDE), np.float32)[::-1].transpose(1, 2, 0)
    scale, steadiness = between(random, 15, 90), random.uniform(0.8, 0.99)
    lean = field(random, SIDE, SIDE, scale, 2)
    for frame, time in zip(crop.frames, crop.times, strict=True):
        kept = steadiness**-time
        sway = kept * lean + (1 - kept**2) ** 0.5 * field(random, SIDE, SIDE, scale, 2)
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
    crop.scale_noise(gain)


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
    (rain, 0.12),
    (cobweb, 0.08),
    (insect, 0.07),
    (exposure_error, 0.3),
    (jitter, 0.12),
    (refocus, 0.06),
    (caption, 0.09),
    (smear, 0.05),
    (codec_wake, 0.2),
    (codec, 0.2),
    (dusk, 0.1),
)
