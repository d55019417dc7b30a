"""Long recordings of plain objects in a yard, made frame by frame."""

from datetime import datetime, timedelta
from itertools import chain, islice
from typing import NamedTuple

import av
import numpy as np

from tests.scene.synthetic import scenery, texture

SIZE, RATE = (128, 96), 5
MARGIN = 64  # around the view, in which things come and go
START = datetime(2026, 3, 14, 23, 59)


class Thing(NamedTuple):
    stops: list  # (seconds, x, y) of its centre, between which it moves
    size: tuple = (16, 26)
    colour: tuple = (200, 50, 40)


def passing(start, y=50, seconds=8, **looks):
    return Thing([(start, -10, y), (start + seconds, SIZE[0] + 10, y)], **looks)


def pausing(start, until, x=64, y=50, **looks):
    """It comes in from the left, stops until then, and goes on."""
    stops = [(start, -16, y), (start + 4, x, y), (until, x, y), (until + 4, SIZE[0] + 16, y)]
    return Thing(stops, **looks)


def bag(left, taken, x=64, y=76):
    """One passer-by puts it down, and another takes it."""
    lying = Thing([(left, x, y), (taken, x, y)], (14, 12), (30, 60, 200))
    walkers = (Thing([(at - 4, x - 80, y - 4), (at + 4, x + 80, y - 4)]) for at in (left, taken))
    return [lying, *walkers]


def film(things, seconds, rate=RATE, view=lambda time: 0, light=lambda time: 1):
    """`view` gives the seed of the scenery at each time, and `light` its brightness."""
    random = np.random.default_rng(1)
    noises = 2 * random.standard_normal((61, *SIZE[::-1], 3), np.float32)
    skins = [one.colour + 12 * texture(one.size, 3, (2, 4))[..., None] for one in things]
    grounds = {}
    for time in np.arange(round(seconds * rate)) / rate:
        if (seed := view(time)) not in grounds:
            grounds[seed] = np.pad(scenery(SIZE, seed), ((MARGIN,) * 2, (MARGIN,) * 2, (0, 0)))
        canvas = grounds[seed].copy()
        for (stops, (width, height), _), skin in zip(things, skins, strict=True):
            if stops[0][0] <= time <= stops[-1][0]:
                times, *axes = np.transpose(stops)
                x, y = (MARGIN + round(np.interp(time, times, axis)) for axis in axes)
                canvas[y - height // 2 :, x - width // 2 :][:height, :width] = skin
        seen = light(time) * canvas[MARGIN:-MARGIN, MARGIN:-MARGIN] + noises[random.integers(61)]
        yield seen.clip(0, 255).astype(np.uint8)


def record(folder, frames, file_seconds, rate=RATE):
    """As a recorder does, in H.264 files named after their times. Returns the folder."""
    folder.mkdir(parents=True)
    frames = iter(frames)
    for index, first in enumerate(frames):
        began = START + timedelta(seconds=index * file_seconds)
        with av.open(folder / f"{began:%Y%m%d_%H%M%S}.mp4", "w") as container:
            options = {"preset": "ultrafast", "qp": "12", "g": str(2 * rate)}
            stream = container.add_stream("libx264", rate, options, width=SIZE[0], height=SIZE[1])
            stream.codec_context.thread_count = 1
            for pixels in chain([first], islice(frames, file_seconds * rate - 1)):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
            container.mux(stream.encode())
    return folder
