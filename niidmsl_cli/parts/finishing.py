"""The work on a part that needs the whole job's numbers: its clips and its overlay."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.events.types import Event
from niidmsl_cli.media.selection import TIME_TOLERANCE
from niidmsl_cli.media.write.clips import cut_clip
from niidmsl_cli.media.write.joining import Span, read_packets
from niidmsl_cli.options.output_files import OUTPUT_FILES
from niidmsl_cli.outputs.clips import EventClips, clip_name
from niidmsl_cli.outputs.overlay import OverlayVideo
from niidmsl_cli.parts.identity import digest
from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.pipeline.run import OpenJob
from niidmsl_cli.runtime.progress import Progress
from niidmsl_cli.tracking.records import Box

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
        camera, losses = opened.cameras[self.camera], list[str]()
        place = folder / camera.name / OUTPUT_FILES["clips"].place
        clips = EventClips(place, partial(cut_clip, camera.source), camera.settings, losses)
        for done, event in enumerate(self.events):
            progress("Clips", done, len(self.events))
            clips.write(event)
        clips.close()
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
        with (
            closing(OverlayVideo(path, camera.format)) as overlay,
            closing(camera.source.read(camera.source.numbers.searchsorted(numbers))) as frames,
            closing(read_packets([self.masks])) as masks,
        ):
            numbered = zip(numbers, masks, strict=True)
            for done, frame in enumerate(frames):  # damage may cost a frame that was read before
                progress("Overlay", done, len(numbers))
                number, (packet, _) = next(pair for pair in numbered if pair[0] == frame.number)
                mask = cv2.imdecode(np.frombuffer(bytes(packet), np.uint8), cv2.IMREAD_GRAYSCALE)
                if mask is None or mask.shape != camera.format.shape:
                    raise InputError(f"{self.masks.path}: is damaged")
                rows = boxes[slice(*boxes[:, 0].searchsorted([number, number + 1]))].tolist()
                overlay.draw(frame, mask, [(track, Box(*box)) for _, track, *box in rows])
