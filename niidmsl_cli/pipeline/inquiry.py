"""A finished run with new settings: the question that they put to each of its cameras."""

from collections.abc import Generator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from niidmsl_cli.errors import InputError, UsageError
from niidmsl_cli.events.answer import Question
from niidmsl_cli.events.layout import Layout, check_bin, check_layout, parse_layout, read_layout
from niidmsl_cli.events.selection import Selection
from niidmsl_cli.imaging.frame import Raster
from niidmsl_cli.index.reader import Index, IndexedCamera
from niidmsl_cli.labels.labeller import Labeller
from niidmsl_cli.media.periods import find_period
from niidmsl_cli.media.roi import read_roi
from niidmsl_cli.media.selection import select_frames
from niidmsl_cli.media.source import Source
from niidmsl_cli.options.settings import (
    LABELS,
    QUERY_SETTINGS,
    Settings,
    check_per_camera,
    for_camera,
    option_name,
)
from niidmsl_cli.pipeline.answering import ask
from niidmsl_cli.pipeline.job import INDEX_FILE
from niidmsl_cli.runtime.progress import Progress


class Inquiry:
    """The run's own settings hold, but for those that are `given`, which have been parsed."""

    def __init__(self, run: Path, given: Mapping[str, Any]) -> None:
        if unusable := [name for name in given if name not in QUERY_SETTINGS]:
            raise UsageError(f"{option_name(unusable[0])} needs the footage to be processed again")
        self._index = index = Index(run / INDEX_FILE)
        self.cameras, self._given = index.cameras, given
        applied: dict[str, Any] = {
            "start": None,
            "end": None,
            "roi": (),
            "threads": Settings.threads,
        }
        if given.get("classify") is False:
            applied |= {"classifier": None, "label": LABELS}
        self.settings = settings = replace(index.settings, **applied | dict(given))
        for name, may_be_shared in ("zones", settings.aligned), ("roi", True), ("pixel_size", True):
            values = given.get(name, ())
            check_per_camera(option_name(name), values, len(self.cameras), may_be_shared)
        self.warnings: list[str] = []
        if (given.get("min_area") or np.inf) < (least := index.settings.min_area or 0):
            self.warnings.append(f"the run had --min-area {least}, so it recorded nothing smaller")
        self._layouts = {camera: self._layout(camera) for camera in self.cameras}
        check_bin(list(self._layouts.values()), settings)
        self._selections = {camera: self._selection(camera) for camera in self.cameras}

    def question(self, camera: IndexedCamera, progress: Progress) -> Question:
        selection, labels = self._selections[camera], {}
        if self.settings.detector:
            stored = camera.labels(selection.first, selection.last)
            if self.settings.detector == self._index.settings.detector:
                labels = {track: label for track, label in stored.items() if label in LABELS}
            labels |= self._labeller.labels(camera, sorted(stored.keys() - labels), progress)
        return ask(camera, self.settings, self._layouts[camera], labels, selection)

    @cached_property
    def _labeller(self) -> Labeller:
        assert self.settings.detector
        return Labeller(self.settings.detector, self.settings.threads)

    def _layout(self, camera: IndexedCamera) -> Layout:
        if path := for_camera(self._given.get("zones", ()), camera.number - 1):
            layout = read_layout(path, camera.format.scale)
        else:
            with self._index.checking():
                layout = parse_layout(camera.zones or "{}", camera.format.scale)
        self.warnings += check_layout(camera.name, layout, camera.format, self.settings)
        return layout

    def _selection(self, camera: IndexedCamera) -> Selection:
        settings, region = self.settings, for_camera(self.settings.roi, camera.number - 1)
        is_larger = (settings.min_area or 0) > (self._index.settings.min_area or 0)
        selection = Selection(
            least_area=(settings.min_area or 0) * is_larger,
            roi=read_roi(region, camera.format) if region else None,
        )
        if not camera.is_finished:
            self.warnings.append(f"{camera.name}: the run is still going, or was killed")
        if settings.start is None and settings.end is None:
            return selection
        footage = _Remembered(camera)
        start, end, notes = find_period(footage, settings.start, settings.end, camera.offset)
        self.warnings += notes
        chosen = select_frames(footage, start, end, 1, camera.offset)
        first, last = footage.numbers[chosen[[0, -1]]].tolist()
        return replace(selection, first=first, last=last)


class _Remembered(Source):
    """The frames that a run processed, without their pixels."""

    def __init__(self, camera: IndexedCamera) -> None:
        super().__init__(camera.name, camera.name)
        self.clock, (self.numbers, self.times) = camera.clock, camera.moments()
        if not len(self.numbers):
            raise InputError(f"{camera.name}: the run has stored no frames")

    def _rasters(self, indices: np.ndarray) -> Generator[tuple[int, Raster]]:
        yield from ()
