"""One camera's results, from its finished parts."""

import json
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.events.answer import Answer
from niidmsl_cli.events.types import Event
from niidmsl_cli.index.reader import Index
from niidmsl_cli.index.writer import IndexWriter
from niidmsl_cli.media.images.stills import write_image
from niidmsl_cli.media.selection import TIME_TOLERANCE
from niidmsl_cli.options.output_files import OUTPUT_FILES
from niidmsl_cli.outputs.clips import clip_name
from niidmsl_cli.outputs.report.summary import CameraReport
from niidmsl_cli.parts.crew import Crew
from niidmsl_cli.parts.finishing import LOSSES_FILE, Cutting
from niidmsl_cli.parts.glimpses import (
    EXHIBIT_FILE,
    GLIMPSES_FILE,
    JoinedHighlights,
)
from niidmsl_cli.parts.notes import NOTES_FILE, SCENES_FILE, STILL_FILE, Notes, read_scenes
from niidmsl_cli.parts.plan import Share
from niidmsl_cli.parts.shelf import Keeper, Piece, Shelf
from niidmsl_cli.parts.stitching.keepsakes import KEEPSAKES_FILE, Watcher, read_keepsakes
from niidmsl_cli.parts.stitching.stitcher import Stitcher
from niidmsl_cli.parts.videos import Videos
from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.pipeline.job import INDEX_FILE, JOB_FILES
from niidmsl_cli.pipeline.run import write_videos
from niidmsl_cli.pipeline.streaming import input_details, missing_objects, open_writer
from niidmsl_cli.runtime.progress import Progress
from niidmsl_cli.scene.engine.timeline import Timeline
from niidmsl_cli.scene.methods import working_factor
from niidmsl_cli.scene.storage.archive import load_model
from niidmsl_cli.scene.types import CameraModel

# The busiest parts give the maps of components. One more is kept, in case it is done again.
MAPPED_PARTS = 3


class JoinedCamera:
    """Call `replay`, and then `join` with the answer that the stitched records give."""

    def __init__(
        self, camera: Camera, parts: Sequence[tuple[Share, Piece]], results: Path, keeper: Keeper
    ) -> None:
        self._camera, self._keeper, self._folder = camera, keeper, results / camera.name
        self._shares, self._pieces = [share for share, _ in parts], [piece for _, piece in parts]
        self._notes = [Notes.load(self._kept(piece, NOTES_FILE)) for piece in self._pieces]
        self._frames = sum(notes.frames for notes in self._notes)
        self._period = float(1 / camera.format.rate)
        watcher = Watcher(camera.source, working_factor(camera.format, camera.settings))
        self._stitcher = Stitcher(self._period, camera.settings.objects, watcher)
        self._timeline = Timeline()
        self._videos = Videos(camera, self._pieces, self._notes, results, keeper)
        self._answer: Answer | None = None
        self._highlights: JoinedHighlights | None = None

    def replay(self, index: IndexWriter, shelf: Shelf, progress: Progress) -> None:
        """Stitch the parts' records into the job's index."""
        camera, stitcher = self._camera, self._stitcher
        if not self._frames:
            raise InputError(f"{camera.footage.label}: no selected frame can be decoded")
        writer = open_writer(index, camera)
        for share, piece, notes in zip(self._shares, self._pieces, self._notes, strict=True):
            progress(f"Joining {camera.name}", share.own.start, len(camera.selected))
            stored = Index(self._keeper.keep(piece, INDEX_FILE)).cameras
            (own,) = (one for one in stored if one.name == writer.name)
            first = int(camera.source.numbers[camera.selected[share.own.start]])
            pictures = read_scenes(self._kept(piece, SCENES_FILE))
            keepsakes = read_keepsakes(self._kept(piece, KEEPSAKES_FILE))
            self._videos.begin_part(shelf)
            for record in stitcher.add(
                own.records(), first, own.changes_after(), pictures, keepsakes
            ):
                writer.add(record)
                self._videos.add(record)
            for in_part, number in stitcher.scenes.unmoved().items():
                if jpeg := own.backdrop(in_part):
                    writer.add_backdrop(number, jpeg)
            for start, end, scene in notes.stretches:
                for frame in start, end:
                    self._timeline.add(frame, stitcher.scenes.numbers.get(scene or 0))
        writer.finish(stitcher.close())

    def join(self, answer: Answer, crew: Crew, progress: Progress) -> None:
        camera, wanted, self._answer = self._camera, self._camera.settings.write, answer
        self._kept(self._pieces[-1], STILL_FILE)
        self._show_busiest()
        if "background" in wanted:
            self._folder.mkdir(exist_ok=True)
            write_image(self._folder / OUTPUT_FILES["background"].files[1], self._still)
        if "clips" in wanted:
            self._cut_clips(answer.events, crew)
        self._videos.join(self._shares[0].camera, crew, progress)
        write_videos(camera, answer, {"synopsis"}, self._folder.parent, progress)
        camera.source.adopt_damage([number for one in self._notes for number in one.damaged])

    @property
    def warnings(self) -> list[str]:
        camera = self._camera
        return [
            *camera.warnings,
            *(str(warning) for notes in self._notes for warning in notes.warnings),
            *self._timeline.warnings(camera.name, camera.settings.aligned),
            *missing_objects(camera, self._stitcher.tracks.count),
        ]

    def model(self) -> CameraModel:
        return load_model(self._kept(self._pieces[-1], JOB_FILES["model"])).cameras[0]

    def summary(self) -> CameraReport:
        camera, stretches = self._camera, self._timeline.stretches
        assert self._answer
        return CameraReport(
            camera.name,
            self._frames,
            camera.format,
            self._answer.events,
            self._answer,
            None,
            self._highlights,
            input_details(camera, stretches[0].first_frame, stretches[-1].last_frame),
            camera.offset,
            camera.footage.clock,
            stretches,
        )

    @cached_property
    def _still(self) -> np.ndarray:
        stored = np.frombuffer(self._kept(self._pieces[-1], STILL_FILE).read_bytes(), np.uint8)
        still = cv2.imdecode(stored, cv2.IMREAD_COLOR_RGB)
        if still is None or still.shape[:2] != self._camera.format.shape:
            raise ValueError("the background has another size")
        return still

    def _kept(self, piece: Piece, name: str) -> Path:
        """One of this camera's files, which a later run will need again."""
        return self._keeper.keep(piece, f"{self._camera.name}/{name}")

    def _has(self, piece: Piece, name: str) -> bool:
        return f"{self._camera.name}/{name}" in piece.files

    def _show_busiest(self) -> None:
        camera = self._camera
        shown = [pair for pair in zip(self._pieces, self._notes, strict=True) if pair[1].frames]
        exhibits, maps = list[Path](), 0
        for piece, _ in sorted(shown, key=lambda pair: -pair[1].busiest_share):
            if self._has(piece, EXHIBIT_FILE) and len(exhibits) < 2:
                exhibits.append(self._kept(piece, EXHIBIT_FILE))
            pattern = f"*/{OUTPUT_FILES['components'].files[0]}"
            names = [name for name in self._videos.names(piece) if Path(name).full_match(pattern)]
            for name in names if maps <= MAPPED_PARTS else ():
                self._keeper.keep(piece, name, is_shown=maps < MAPPED_PARTS)
            maps += bool(names)
        if exhibits:
            self._highlights = JoinedHighlights(camera.format, self._frames, exhibits[0])
            for piece, notes in shown:
                times = notes.start_time, notes.end_time
                self._highlights.add(self._kept(piece, GLIMPSES_FILE), notes.frames, *times)

    def _cut_clips(self, events: Sequence[Event], crew: Crew) -> None:
        """Each part has those of the events that start in it."""
        camera, place = self._camera, OUTPUT_FILES["clips"].place
        starts = camera.source.numbers[camera.selected[[one.own.start for one in self._shares]]]
        by_part = groupby(events, lambda event: starts.searchsorted(event.start_frame, "right"))
        steps = [Cutting(self._shares[0].camera, tuple(own)) for _, own in by_part]
        (self._folder / place).mkdir(parents=True, exist_ok=True)
        for step, piece in zip(steps, crew.get("Clips", steps), strict=True):
            for event in step.events:
                if self._has(piece, name := f"{place}/{clip_name(event)}"):
                    self._keeper.keep(piece, f"{camera.name}/{name}", is_shown=True)
                    start = event.start_time - camera.settings.before - TIME_TOLERANCE
                    first = camera.source.times.searchsorted(start)
                    event.clip, event.clip_start = name, float(camera.source.times[first])
            if LOSSES_FILE in piece.files:
                camera.losses += json.loads(self._keeper.keep(piece, LOSSES_FILE).read_bytes())
