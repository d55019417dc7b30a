"""The work on a part that needs the whole job's numbers: its clips and its overlay."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from niidmsl_cli.events.types import Event
from niidmsl_cli.media.selection import TIME_TOLERANCE
from niidmsl_cli.media.write.joining import Span
from niidmsl_cli.options.output_files import OUTPUT_FILES
from niidmsl_cli.outputs.clips import clip_name, cut_clips
from niidmsl_cli.outputs.overlay import draw_overlay
from niidmsl_cli.outputs.replay import Replay
from niidmsl_cli.parts.identity import digest
from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.pipeline.run import OpenJob
from niidmsl_cli.runtime.progress import Progress

LOSSES_FILE = "losses.json"


@dataclass(frozen=True)
class Cutting:
    camera: int
    events: tuple[Event, ...]

    @property
    def frames(self) -> int:
        return len(self.events)

    def key(self, cameras: Sequence[Camera]) -> str:
        camera = cameras[self.camera]
        before, after = camera.settings.before, camera.settings.after
        times = [(one.start_time - before, one.end_time + after) for one in self.events]
        reach = camera.source.times.searchsorted(np.add(times, [-TIME_TOLERANCE, TIME_TOLERANCE]))
        return digest(camera.name, list(map(clip_name, self.events)), times, reach)

    def do(self, opened: OpenJob, folder: Path, progress: Progress) -> None:
        camera = opened.cameras[self.camera]
        place = folder / camera.name / OUTPUT_FILES["clips"].place
        losses = cut_clips(place, camera.source, self.events, camera.settings, progress)
        if losses:
            (folder / LOSSES_FILE).write_text(json.dumps(losses), encoding="utf-8")


@dataclass(frozen=True)
class Drawing:
    """`table` has the `numbers` of the frames, and `boxes`: rows of frame, track and box."""

    camera: int
    masks: Span
    table: Path
    content: str  # a digest of the masks and the table

    @property
    def frames(self) -> int:
        return self.masks.frames

    def key(self, cameras: Sequence[Camera]) -> str:
        return self.content

    def do(self, opened: OpenJob, folder: Path, progress: Progress) -> None:
        camera = opened.cameras[self.camera]
        with np.load(self.table, allow_pickle=False) as table:
            numbers, boxes = table["numbers"], table["boxes"]
        path = folder / camera.name / OUTPUT_FILES["overlay"].place
        replay = Replay(camera.source, numbers, self.masks)
        draw_overlay(path, camera.format, replay, numbers, boxes.tolist(), progress)
