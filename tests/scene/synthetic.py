"""Small clips with planted truth, and a way to run the product on them.

A clip is built in the order light reaches a file: scenery, objects, lighting, camera, codec.
"""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from niidmsl_cli.cli.main import run

RATE = 25
SIZE = (160, 120)
RED, BLUE, DARK = (190, 60, 50), (40, 70, 170), (35, 30, 35)
# Masks may be wrong this close to an object's outline, where colour is shared between pixels.
OUTLINE_SLACK = 3


def texture(size, seed, scales=(2, 4, 8, 16, 32)):
    """Detail at every scale, as in photographs: zero mean, unit deviation."""
    rng = np.random.default_rng(seed)
    layers = (
        scale**0.5
        * cv2.resize(
            rng.standard_normal((size[1] // scale + 2, size[0] // scale + 2), np.float32),
            size,
            interpolation=cv2.INTER_CUBIC,
        )
        for scale in scales
    )
    total = sum(layers)
    return (total - total.mean()) / total.std()


def scenery(size=SIZE, seed=0):
    """A yard: textured ground, with straight-edged slabs and posts in muted colours."""
    rng = np.random.default_rng(seed)
    width, height = size
    picture = np.full((height, width, 3), (125, 130, 115), np.float32)
    for _ in range(14):
        x, y, w, h = (rng.random(4) * (width, height, width / 3, height / 3)).astype(int)
        picture[y : y + h + 3, x : x + w + 3] = rng.uniform(85, 170) + rng.normal(0, 9, 3)
    picture += (12 * texture(size, seed + 1) + 8 * texture(size, seed + 5, (1, 2)))[..., None]
    picture += 4 * np.dstack([texture(size, seed + 2 + channel, (8, 32)) for channel in range(3)])
    return cv2.GaussianBlur(picture, (0, 0), 0.6)


def colour_bars(size=SIZE):
    bars = [[191 * (code >> bit & 1) for bit in (1, 2, 0)] for code in range(7, 0, -1)]
    return cv2.resize(np.array([bars], np.float32), size, interpolation=cv2.INTER_NEAREST)


def title_card(text, size=SIZE):
    card = np.full((size[1], size[0], 3), (20, 30, 120), np.uint8)
    return cv2.putText(card, text, (20, size[1] // 2), 0, 0.7, (255, 255, 255)).astype(np.float32)


def route(frames, *stops):
    """Centres (frames, 2) that pass through the (frame, x, y) stops; NaN before and after."""
    at, *coordinates = np.transpose(stops)
    steps = np.arange(frames)
    return np.column_stack([np.interp(steps, at, c, np.nan, np.nan) for c in coordinates])


def crossing(frames, first, last, y=70):
    return route(frames, (first, -12, y), (last, SIZE[0] + 12, y))


class Clip:
    def __init__(self, frames, size=SIZE, seed=0):
        self.size = size
        self.scenery = scenery(size, seed)
        self.frames = np.repeat(self.scenery[None], frames, axis=0)
        self.truth = np.zeros(self.frames.shape[:3], bool)

    def _stamps(self, centres, shape):
        """For each frame that shows it: the frame, where the shape falls, and the part in view."""
        height, width = shape.shape
        for index, centre in enumerate(centres):
            if not np.isnan(centre[0]):
                rows, columns = np.nonzero(shape)
                ys = rows + round(centre[1]) - height // 2
                xs = columns + round(centre[0]) - width // 2
                seen = (ys >= 0) & (ys < self.size[1]) & (xs >= 0) & (xs < self.size[0])
                yield (index, ys[seen], xs[seen]), (rows[seen], columns[seen])

    def add_object(self, centres, size=(22, 40), colour=RED):
        """A rounded, textured object."""
        skin = colour + 12 * texture(size, sum(colour), (2, 4, 8))[..., None]
        for where, part in self._stamps(centres, _oval(size)):
            self.frames[where] = skin[part]
            self.truth[where] = True
        return self

    def add_shadow(self, centres, size, gain=0.6):
        """Darkens the ground, with a soft edge. Returns where it falls."""
        shade = cv2.GaussianBlur(np.pad(_oval(size), 4).astype(np.float32), (0, 0), 1.2)
        fallen = np.zeros_like(self.truth)
        for where, part in self._stamps(centres, shade > 0):
            self.frames[where] *= 1 - (1 - gain) * shade[part][:, None]
            fallen[where] = shade[part] > 0.5
        return fallen

    def add_leaves(self, rows):
        """Foliage against the sky, each branch swaying by a few pixels in gusts."""
        size = (self.size[0], rows)
        leaf = np.clip(3 * texture(size, 11, (3, 6)) + 1.5, 0, 1)[..., None]
        green = (60, 105, 45) + 14 * texture(size, 12)[..., None]
        tree = (leaf * green + (1 - leaf) * (175, 195, 215)).astype(np.float32)
        ys, xs = np.indices(size[::-1], np.float32)
        phase = 1.5 * texture(size, 13, (16, 32))
        for index, frame in enumerate(self.frames):
            gust = 2 + float(np.sin(index / 17))
            dx, dy = gust * np.sin(index / 3.1 + phase), gust / 2 * np.sin(index / 4.3 - phase)
            frame[:rows] = cv2.remap(
                tree, xs + dx, ys + dy, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
            )
        return self

    def add_water(self, rows):
        """Ripples that travel in several directions, with glints on their crests."""
        rng = np.random.default_rng(14)
        ys, xs = np.indices((rows, self.size[0]), np.float32)
        waves = rng.uniform((-0.3, 0.4, 0.15, 0), (0.3, 1.3, 0.7, 6.3), (12, 4))
        for index, frame in enumerate(self.frames):
            swell = sum(np.sin(a * xs + b * ys - c * index + d) for a, b, c, d in waves) / 2.45
            frame[-rows:] = (70, 105, 130) + (14 * swell + 30 * (swell > 1.8))[..., None]
        return self

    def move_camera(self, shifts=0.0, zooms=1.0):
        count = len(self.frames)
        centre = np.array(self.size) / 2
        shifts, zooms = np.broadcast_to(shifts, (count, 2)), np.broadcast_to(zooms, count)
        for index, (shift, zoom) in enumerate(zip(shifts, zooms, strict=True)):
            matrix = np.column_stack([zoom * np.eye(2), (1 - zoom) * centre + shift])
            self.frames[index] = cv2.warpAffine(self.frames[index], matrix, self.size)
            truth = self.truth[index].astype(np.float32)
            self.truth[index] = cv2.warpAffine(truth, matrix, self.size) > 0.5
        return self

    def crop(self, margin):
        """Hides the border that a moving camera would uncover."""
        inner = np.s_[:, margin:-margin, margin:-margin]
        self.frames, self.truth = self.frames[inner], self.truth[inner]
        self.size = self.truth.shape[:0:-1]
        return self

    def film(self, noise=2.0):
        """Add sensor noise, and clip and round to 8 bits."""
        rng = np.random.default_rng(99)
        return np.stack(
            [
                (frame + noise * rng.standard_normal(frame.shape, np.float32) + 0.5)
                .clip(0, 255)
                .astype(np.uint8)
                for frame in self.frames
            ]
        )


def _oval(size):
    ys, xs = np.ogrid[-1 : 1 : size[1] * 1j, -1 : 1 : size[0] * 1j]
    return (np.abs(xs) ** 3 + np.abs(ys) ** 3 <= 1) | (max(size) <= 3)


def save(path, frames, **codec_options):
    """H.264 in 4:2:0, as cameras write it, but lossless unless options say otherwise."""
    grey = frames.ndim == 3
    with av.open(str(path), "w") as container:
        options = codec_options or ({} if grey else {"qp": "0", "preset": "ultrafast"})
        stream = container.add_stream("ffv1" if grey else "libx264", rate=RATE, options=options)
        stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
        stream.codec_context.pix_fmt = "gray" if grey else "yuv420p"
        stream.codec_context.thread_count = 1
        for pixels in frames:
            frame = av.VideoFrame.from_ndarray(pixels, format="gray" if grey else "rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def decode(path, format):
    with av.open(str(path)) as container:
        return np.stack([frame.to_ndarray(format=format) for frame in container.decode(video=0)])


@dataclass(repr=False)
class Result:
    folder: Path
    masks: np.ndarray
    report: dict
    events: list

    def background(self):
        return cv2.imread(str(self.folder / "clip" / "background.png"), cv2.IMREAD_COLOR_RGB)

    def scenes(self):
        """(first frame, last frame, scene) for each stretch."""
        stretches = self.report["cameras"][0]["scenes"]
        assert all(one["usable"] == (one["scene"] is not None) for one in stretches)
        return [(one["first_frame"], one["last_frame"], one["scene"]) for one in stretches]

    def areas(self, frames=slice(None)):
        """Pixels of foreground, by the number of each frame that has any."""
        return _areas(self.masks, frames)

    def f_measure(self, clip, frames=slice(None)):
        masks, truth = self.masks[frames], clip.truth[frames]
        return float(2 * (masks & truth).sum() / (masks.sum() + truth.sum()))

    def stray(self, clip, frames=slice(None)):
        """Like `areas`, for foreground that is not on or beside a true object."""
        brush = np.ones((2 * OUTLINE_SLACK + 1,) * 2, np.uint8)
        near = np.stack([cv2.dilate(frame.astype(np.uint8), brush) for frame in clip.truth])
        return _areas(self.masks & (near == 0), frames)


def _areas(masks, frames):
    areas = list(enumerate(masks.sum(axis=(1, 2)).tolist()))
    return {number: area for number, area in areas[frames] if area}


def separate(folder, frames, *options, command=("rgb",), **codec_options):
    """Run the product on the frames, in a new folder, and read what it wrote."""
    folder.mkdir(exist_ok=True)
    video, out = save(folder / "clip.mkv", frames, **codec_options), folder / "out"
    assert run([str(word) for word in (*command, video, "--out", out, "-q", *options)]) == 0
    with (out / "events.csv").open(newline="") as file:
        events = list(csv.DictReader(file))
    masks = decode(out / "clip" / "masks.mkv", "gray") > 0
    assert masks.shape == frames.shape[:3]
    return Result(out, masks, json.loads((out / "report.json").read_text()), events)
