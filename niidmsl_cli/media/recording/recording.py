"""One video file, or a camera's consecutive files, as one source."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from fractions import Fraction
from functools import partial
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.frame import Raster
from niidmsl_cli.media.recording.placement import Placed, lay_out
from niidmsl_cli.media.source import Source
from niidmsl_cli.media.video.file import VideoFile
from niidmsl_cli.media.video.timeline import longest_gap

# Warnings of one kind that are spelt out. Recording on motion leaves thousands of gaps.
MOST_LISTED = 20


class Excerpt(NamedTuple):
    """Some frames of one file."""

    placed: Placed
    frames: np.ndarray  # Indices in the file.
    base: int  # The index in the recording that the file's frame 0 would have.
    all_times: np.ndarray  # The recording's.

    @property
    def file(self) -> VideoFile:
        return self.placed.file

    @property
    def times(self) -> np.ndarray:
        return self.file_times(self.frames)

    def file_times(self, frames: np.ndarray) -> np.ndarray:
        return self.all_times[self.base + frames.astype(np.int64)]


class Recording(Source):
    """Frames are numbered through all the files, and only the file being read is open."""

    def __init__(
        self,
        name: str,
        label: str,
        paths: Sequence[Path],
        *,
        fps: float | None = None,
        first_frame: int = 0,
        scale: float = 1.0,
        threads: int = 1,
        start_clock: datetime | None = None,
        time_pattern: str | None = None,
        left_out: str | None = None,
    ) -> None:
        super().__init__(name, label)
        if left_out:
            self._warn("subfolders", left_out)
        self.decoder_threads = threads
        self._is_one_file = len(paths) == 1
        self._folder = os.path.commonpath([path.absolute().parent for path in paths])
        self._unreadable: dict[Path, str] = {}
        self._first_read: VideoFile | None = None
        files, after_loss = self._index(paths, scale, threads)
        rate = self._time(files, fps)
        self._layout = layout = lay_out(files, after_loss, start_clock, time_pattern)
        self.clock = layout.clock
        self.damaged = self.is_incomplete = bool(self._unreadable)
        counts = [one.file.timeline.frames - one.skipped for one in layout.files]
        self._bounds = np.cumsum([0, *counts])
        self.numbers = np.arange(first_frame, first_frame + self._bounds[-1])
        self.times = np.empty(len(self.numbers))
        for placed, first, end in zip(layout.files, self._bounds, self._bounds[1:], strict=False):
            self.times[first:end] = placed.start + placed.file.times[placed.skipped :]
            self._report_container(placed, first - placed.skipped)
            placed.file.forget_times()
        raster = self._first_raster()
        assert self._first_read and self._first_read.converter
        rate = layout.rate or rate
        self._settle_format(replace(self._first_read.converter.format, rate=rate), raster, scale)

    @property
    def warnings(self) -> list[str]:
        layout = self._layout
        troubles = [
            f"{one.file.path}: {text}" for one in layout.files for text in one.file.notes.values()
        ]
        return [
            *self._listed(list(self._unreadable.values()), "files were left out"),
            *(f"{self.label}: {note}" for note in layout.notes),
            *self._listed([f"{self.label}: {gap}" for gap in layout.gaps], "gaps"),
            *self._listed([f"{self.label}: {one}" for one in layout.overlaps], "overlaps"),
            *self._listed(troubles, "warnings about single files"),
            *super().warnings,
        ]

    def place_of(self, number: int, time: float) -> tuple[str, float]:
        index = np.searchsorted(self._bounds, number - self.numbers[0], side="right") - 1
        placed = self._layout.files[index]
        return str(placed.file.path.absolute().relative_to(self._folder)), time - placed.start

    def keyframes(self, end: int) -> np.ndarray:
        found = [np.zeros(0, np.int64)]
        for placed, first in zip(
            self._layout.files, self._bounds[self._bounds < end], strict=False
        ):
            timeline = placed.file.timeline
            frames = timeline.frame_of_packet[timeline.keyframes] - placed.skipped
            found.append(first + frames[(frames >= 0) & (first + frames < end)])
        return np.sort(np.concatenate(found))

    def excerpts(self, indices: np.ndarray) -> Iterator[Excerpt]:
        """These frames, file by file."""
        cuts = np.searchsorted(indices, self._bounds)
        for position in np.flatnonzero(np.diff(cuts)).tolist():
            placed = self._layout.files[position]
            base = int(self._bounds[position]) - placed.skipped
            yield Excerpt(
                placed, indices[cuts[position] : cuts[position + 1]] - base, base, self.times
            )

    def _index(
        self, paths: Sequence[Path], scale: float, threads: int
    ) -> tuple[list[VideoFile], set[VideoFile]]:
        """The readable files, and those of them that come next after an unreadable one."""
        files: list[VideoFile] = []
        after_loss = set()
        for previous, path in zip([None, *paths], paths, strict=False):
            try:
                files.append(VideoFile(path, scale, threads))
            except InputError as error:
                self._leave_out(path, error)
                continue
            if previous in self._unreadable:
                after_loss.add(files[-1])
        if not files:
            first = self._unreadable[paths[0]].removesuffix("; left out")
            raise InputError(f"{self.label}: none of the {len(paths)} files can be read; {first}")
        return files, after_loss

    def _leave_out(self, path: Path, error: InputError) -> None:
        if self._is_one_file:
            raise error
        self._unreadable[path] = f"{error}; left out"

    def _time(self, files: Sequence[VideoFile], fps: float | None) -> Fraction:
        """Give times to the files that need them, and return the usual rate."""
        rates = [file.timeline.rate for file in files if file.timeline.rate]
        usual = median_low(rates) if rates and fps is None else self._given_or_assumed_rate(fps)
        for file in files:
            if fps is not None or not file.timeline.rate:
                file.set_rate(usual)
                if rates and fps is None and file.timeline.frames > 1:
                    file.notes["rate"] = f"no timestamps; assumed {float(usual):g} frames/s"
        return usual

    def _report_container(self, placed: Placed, base: int) -> None:
        file, timeline = placed.file, placed.file.timeline
        if count := timeline.undecodable_start:
            file.notes["start"] = f"left out {count} frames that come before the first keyframe"
        lost = timeline.spoilt
        if timeline.is_broken:
            self.damaged = self.is_incomplete = True
            times, stored = placed.start + file.times, timeline.stored
            lost = np.union1d(lost, np.setdiff1d(np.arange(len(times)), stored))
            last = self.numbers[base + len(times) - 1]
            missing = f"anything after frame {last} ({times[-1]:.2f} s)"
            if gap := longest_gap(times[stored]):
                missing = f"frames between {gap[0]:.2f} s and {gap[1]:.2f} s, or {missing}"
            file.notes["container"] = f"the file is cut short or damaged; missing: {missing}"
        for index in lost.tolist():
            self._note_file_damage(placed, base, index)

    def _note_file_damage(self, placed: Placed, base: int, index: int) -> None:
        placed.file.is_damaged = True
        if index >= placed.skipped:
            self._note_damage(base + index)
            if not self._is_one_file:
                placed.file.notes.setdefault("container", "has damaged frames")

    def _rasters(self, indices: np.ndarray) -> Generator[tuple[int, Raster]]:
        for placed, wanted, base, _ in self.excerpts(indices):
            file, note_damage = placed.file, partial(self._note_file_damage, placed, base)
            colours = self._first_read.converter if self._first_read else None
            try:
                with closing(file.rasters(wanted, note_damage, colours)) as rasters:
                    for index, raster in rasters:
                        self._first_read = self._first_read or file
                        yield base + index, raster
            except InputError as error:  # a recorder deletes its oldest files as it goes
                self._leave_out(file.path, error)
                for index in wanted.tolist():
                    self._note_damage(base + index)
            finally:
                self.damaged |= file.is_damaged

    def _note_size(self, number: int, time: float, change: str) -> None:
        if self._is_one_file:
            super()._note_size(number, time, change)
        elif change not in self._warnings:
            self._warn(change, f"in {self.place_of(number, time)[0]}, {change}")

    def _listed(self, lines: list[str], what: str) -> list[str]:
        more = len(lines) - MOST_LISTED
        return [*lines[:MOST_LISTED], f"{self.label}: {more} more {what}"] if more > 0 else lines
