"""Runs that were never processed: their indexes hold planted paths."""

import json
from contextlib import closing
from datetime import datetime
from typing import NamedTuple

import cv2
import numpy as np

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.index.writer import CameraWriter, IndexWriter
from niidmsl_cli.media.source import Footage
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.tracking.records import Box, Crop, Record, Sighting

FORMAT = Format(320, 240)
RATE = 25
MIDNIGHT = datetime(2026, 3, 15)
# As large as the crop of a real object.
JPEG = cv2.imencode(".jpg", np.random.default_rng(0).integers(0, 256, (48, 48), np.uint8))[
    1
].tobytes()


class Walk(NamedTuple):
    stops: list  # (frame, x, y) of its centroid, between which it moves steadily
    side: int = 20
    label: str | None = None

    def sightings(self, track, time_of):
        frames, *axes = np.transpose(self.stops)
        numbers = np.arange(frames[0], frames[-1] + 1, dtype=int)
        xs, ys = (np.interp(numbers, frames, axis).round(2).tolist() for axis in axes)
        side, half = self.side, self.side // 2
        for frame, x, y in zip(numbers.tolist(), xs, ys, strict=True):
            box = Box(round(x) - half, round(y) - half, side, side)
            yield Sighting(frame, time_of(frame), track, box, side * side, x, y, True)


def records(walks, frames, time_of=lambda frame: frame / RATE, scene_of=lambda frame: 1, late=3):
    """Each walk is believed after `late` frames. They are in the order of their starts."""
    waiting, present = list(enumerate(walks, 1))[::-1], {}
    for frame in range(frames):
        while waiting and waiting[-1][1].stops[0][0] + late <= frame:
            track, walk = waiting.pop()
            present[track] = list(walk.sightings(track, time_of))[::-1]
        seen, ended, crops = [], [], []
        for track, rest in list(present.items()):
            if not rest:
                ended.append(track)
                del present[track]
            elif rest[-1].frame < frame or not late:
                crops += [Crop(track, rank, Box(14, 14, 72, 72), JPEG) for rank in range(3)]
            while rest and rest[-1].frame <= frame:
                seen.append(rest.pop())
        yield Record(
            frame, time_of(frame), scene_of(frame), sightings=seen, ended=ended, crops=crops
        )._replace(open_frames=late)


def store(folder, records, labels=None, start=None, format=FORMAT, backdrop=None, **settings):
    """Returns the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    footage = Footage("gate", "gate.mp4")
    if start:
        footage.clock.set(0.0, start)
    settings = Settings(classify=bool(labels), **settings)
    with closing(IndexWriter(folder / "index.sqlite", settings)) as index:
        camera = CameraWriter(index, "gate", footage, format)
        for record in records:
            camera.add(record)
        if backdrop is not None:
            camera.add_backdrop(1, cv2.imencode(".jpg", backdrop)[1].tobytes())
        camera.finish()
        index.add_labels(1, labels or {})
    return folder


def plant(folder, walks, frames, **options):
    timing = {name: options.pop(name) for name in ("time_of", "scene_of") if name in options}
    labels = {track: walk.label for track, walk in enumerate(walks, 1) if walk.label}
    return store(folder, records(walks, frames, **timing), labels, **options)


def box(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def write_zones(path, **content):
    path.write_text(json.dumps(content), encoding="utf-8")
    return path
