"""Random fields, pictures and shapes. Pictures are float32 (h, w, 3) from 0 to 255."""

import math
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator


def between(random: Generator, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return low * (high / low) ** random.random()


def blurred(image: np.ndarray, deviation: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), deviation) if deviation > 0.3 else image


def white_noise(random: Generator, *shape: int) -> np.ndarray:
    """Of unit deviation, and read only: it is cut from one long draw, which is much faster."""
    size = math.prod(shape)
    start = random.integers(len(_draw()) - size)
    return _draw()[start : start + size].reshape(shape)


@cache
def _draw() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(1 << 21, np.float32)


def field(random: Generator, height: int, width: int, scale: float, depth: int = 1) -> np.ndarray:
    """Noise (h, w, depth) of about unit deviation, smooth over `scale` pixels."""
    knots = white_noise(random, int(height / scale) + 2, int(width / scale) + 2, depth)
    return cv2.resize(knots, (width, height), interpolation=cv2.INTER_CUBIC).reshape(
        height, width, -1
    )


def colour(random: Generator) -> np.ndarray:
    """Mostly dull, as clothes, cars and animals are."""
    grey = 255 * random.random() ** 1.4
    tint = 1 + between(random, 0.02, 0.9) * random.standard_normal(3)
    return np.clip(grey * tint, 0, 255).astype(np.float32)


def picture(random: Generator, height: int, width: int, patches: int) -> np.ndarray:
    """Patches of colour that hide each other, under a texture that may be next to none."""
    first = colour(random)
    image, variety = np.tile(first, (height, width, 1)), between(random, 0.25, 1)
    for _ in range(patches):
        x, y, side = random.integers(width), random.integers(height), max(height, width)
        a, b = (int(side * between(random, 0.04, 0.6)) for _ in range(2))
        paint = (first + variety * (colour(random) - first)).tolist()
        if random.random() < 0.5:
            cv2.rectangle(image, (x - a, y - b), (x + a, y + b), paint, -1)
        else:
            cv2.ellipse(image, (x, y), (a, b), random.uniform(0, 180), 0, 360, paint, -1)
    strength = between(random, 0.005, 0.2)
    fine, coarse = (field(random, height, width, between(random, *s)) for s in ((1, 4), (4, 30)))
    return np.clip(image * (1 + strength * (fine + coarse)), 0, 255)


def shape(random: Generator, height: int, width: int) -> np.ndarray:
    """Opacity (h, w) of a body with some limbs, drawn large and shrunk for a soft outline."""
    if max(height, width) <= 4:
        return np.ones((height, width), np.float32)
    rows, columns, kind = 3 * height, 3 * width, random.random()
    canvas = np.zeros((rows, columns), np.uint8)
    if kind < 0.15:
        canvas[:] = 255
    else:
        corners = int(random.choice([5, 8, 32]))
        angles = np.linspace(0, 2 * np.pi, corners, endpoint=False) + random.random()
        ring = np.column_stack([np.cos(angles), np.sin(angles)])
        ring = np.sign(ring) * np.abs(ring) ** random.uniform(0.5, 1)
        ring *= random.uniform(0.4, 0.75) if kind > 0.65 else 1
        cv2.fillPoly(canvas, [((ring + 1) * (columns / 2, rows / 2)).astype(np.int32)], 255)
    for _ in range(random.integers(2, 7) if kind > 0.65 else 0):
        tip = int(random.integers(columns)), int(random.integers(rows))
        thickness = max(int(min(rows, columns) * random.uniform(0.08, 0.3)), 3)
        cv2.line(canvas, (columns // 2, rows // 2), tip, 255, thickness)
    return cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA) / np.float32(255)
