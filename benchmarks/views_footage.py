"""Footage with planted truth for `benchmarks.views` and the tests of views."""

from dataclasses import dataclass

import cv2
import numpy as np

PEDESTAL = 100
# For each channel: the photons of its background, and the counts to a photon.
SENSORS = [(400, 4.0), (60, 1.0), (2500, 9.0), (150, 2.0), (900, 1.0)]


@dataclass(frozen=True)
class Cells:
    frames: np.ndarray  # (n, height, width, channels) uint16
    truth: np.ndarray  # (n, height, width) bool
    signal: np.ndarray  # (n, height, width, channels): what the cells add, without noise


def texture(rng, height, width, grain):
    """From about 0.5 to 1.5."""
    field = cv2.GaussianBlur(rng.standard_normal((height, width), np.float32), (0, 0), grain)
    return np.clip(1 + 0.2 * field / field.std(), 0.3, None)


def disc(shape, x, y, radius):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.hypot(columns - x, rows - y) < radius


def cells(channels, frames=100, size=(192, 144), drift=3.0, seed=0):
    """Cells crawl over tissue that bleaches, on a stage that drifts `drift` pixels, in shot noise.

    For each channel one cell shows in it alone, and two more cells show in all of them.
    """
    rng = np.random.default_rng(seed)
    width, height = size
    time = np.linspace(0, 1, frames)
    signal = np.zeros((frames, height, width, channels), np.float32)
    for shown in [*np.eye(channels), np.ones(channels), np.ones(channels)]:
        radius, brightness = rng.uniform(0.035, 0.06) * height, rng.uniform(0.8, 1.5, channels)
        turns, phases = rng.uniform(3, 7, 2), rng.uniform(0, 2 * np.pi, 2)
        path = size * (0.5 + 0.42 * np.sin(turns * time[:, None] + phases))
        for image, place in zip(signal, path, strict=True):
            image[disc((height, width), *place, radius)] += shown * brightness
    truth = signal.any(axis=3)
    counts = np.empty(signal.shape, np.uint16)
    for channel, (photons, gain) in enumerate(SENSORS[:channels]):
        tissue, left = texture(rng, height, width, 3), rng.uniform(0.5, 0.8)
        for n, now in enumerate(time):
            shift = np.array([[1, 0, drift * now], [0, 1, -0.5 * drift * now]])
            still = cv2.warpAffine(tissue, shift, size, borderMode=cv2.BORDER_REFLECT)
            light = photons * left**now
            seen = gain * rng.poisson(light * (still + signal[n, :, :, channel]))
            counts[n, :, :, channel] = np.rint(PEDESTAL + seen + rng.normal(0, 2, seen.shape))
            signal[n, :, :, channel] *= gain * light
    return Cells(counts, truth, signal)


def weak_camera(trouble, frames=150, size=(160, 120), seed=0):
    """Two cameras on different parts of a room whose two lamps change, the second in `trouble`.

    Returns both cameras' grey frames, and the second's truth.
    """
    rng = np.random.default_rng(seed)
    width, height = size
    time = np.linspace(0, 1, frames)
    lamps = np.stack([0.7 + 0.3 * np.cos(9 * time), np.where(np.sin(14 * time) > 0, 0.6, 0.1)], 1)
    cameras, truth = [], np.zeros((frames, height, width), bool)
    for kind in ("none", trouble):
        falloff = np.linspace(1.2, 0.3, width), np.linspace(0.2, 1.2, height)[:, None]
        room = 90 * texture(rng, height, width, 2) * np.stack(np.broadcast_arrays(*falloff))
        images = np.tensordot(lamps, room, 1)
        coat = 150 * texture(rng, height, width, 6)
        for n, now in enumerate(time):
            truth[n] = disc((height, width), width * (3 * now % 1), height / 2, height / 7)
            if kind == "covered" and 0.5 < now < 0.8:  # something comes close, and leaves again
                truth[n, :, : int(width * min(0.92, 12 * (now - 0.5), 12 * (0.8 - now)))] = True
            images[n][truth[n]] = (coat * lamps[n].sum())[truth[n]]
        gain, noise = {"dark": (0.06, 1.5), "noisy": (1, 25)}.get(kind, (1, 2))
        images = gain * images + rng.normal(0, noise, images.shape)
        cameras.append(images.round().clip(0, 255).astype(np.uint8))
    return cameras, truth
