"""Open a job's inputs, and check all that can be checked before the work starts."""

from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from niidmsl_cli.errors import InputError, UsageError
from niidmsl_cli.events.layout import Layout, check_bin, check_layout, read_layout
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.media.opening import open_source, open_stream
from niidmsl_cli.media.periods import Period, find_period
from niidmsl_cli.media.roi import read_roi
from niidmsl_cli.media.selection import PAIRING_REACH, select_frames, within
from niidmsl_cli.media.source import Footage, Source
from niidmsl_cli.media.time.clock import seconds_between
from niidmsl_cli.options.output_files import ZONE_FILES
from niidmsl_cli.options.settings import Settings, for_camera
from niidmsl_cli.pipeline.job import INDEX_FILE, JOB_FILES, REPORT_FILE, Input, Job
from niidmsl_cli.scoring import Truth, open_truth

# Frames this many usual periods apart have at least one missing between them.
DROPOUT_PERIODS = 1.75
# In seconds. Video files store their rate as a ratio of small integers.
LONGEST_PERIOD = 1_000_000
# Each of a decoder's threads holds frames, and FFmpeg gains little from more than these.
MOST_DECODER_THREADS = 6


@dataclass
class Camera:
    name: str
    footage: Footage
    settings: Settings
    offset: float
    roi: np.ndarray | None
    background: Path | None
    period: Period = field(default_factory=Period)  # --start and --end, without times of day
    # Positions in a stored source; a live stream has none.
    selected: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    only_scored: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    # For a part of a long job: the positions to learn from, and how many of the selected frames
    # only lead up to the part's own.
    studied: np.ndarray | None = None
    run_in: int = 0
    truth: Truth | None = None
    layout: Layout = field(default_factory=Layout)
    inputs: tuple[Path, ...] = ()  # none for a stream or an array
    notes: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)  # results that could not be written

    @property
    def is_live(self) -> bool:
        return not isinstance(self.footage, Source)

    @property
    def source(self) -> Source:
        assert isinstance(self.footage, Source)
        return self.footage

    @property
    def format(self) -> Format:
        """Of the selected frames."""
        rate = (self.footage.format.rate / self.settings.step).limit_denominator(LONGEST_PERIOD)
        return replace(self.footage.format, rate=rate or Fraction(1, LONGEST_PERIOD))

    @property
    def length(self) -> int | None:
        return None if self.is_live else len(self.selected) - self.run_in

    @property
    def clock(self) -> np.ndarray:
        """The selected frames' times on the clock that the cameras share."""
        return self.source.times[self.selected] + self.offset

    @property
    def is_damaged(self) -> bool:
        return bool(
            self.footage.damaged or self.losses or (self.truth is not None and self.truth.damaged)
        )

    @property
    def warnings(self) -> list[str]:
        losses = [f"{self.footage.label}: {loss}" for loss in self.losses]
        of_truth = self.truth.warnings if self.truth else ()
        return [*self.footage.warnings, *self.notes, *losses, *of_truth]

    def frames(self) -> Generator[Frame]:
        """The selected frames, and among them those that are only scored."""
        if not self.is_live:
            yield from self.source.read(np.append(self.selected, self.only_scored))
            return
        settings, period, count = self.settings, self.period, 0
        for frame in self.footage.frames():  # type: ignore[attr-defined]
            if not within(frame.number, frame.time + self.offset, None, period.end):
                return
            if within(frame.number, frame.time + self.offset, period.start, None):
                if count % settings.step == 0:
                    yield frame
                count += 1


def new_camera(footage: Footage, settings: Settings, index: int = 0, offset: float = 0.0) -> Camera:
    """With the per-camera settings of this index, and no frames selected yet."""
    roi = for_camera(settings.roi, index)
    return Camera(
        footage.name,
        footage,
        settings,
        offset,
        read_roi(roi, footage.format) if roi else None,
        for_camera(settings.background, index),
    )


def _decoder_threads(cores: int) -> int:
    """One more than the cores, as FFmpeg has it, since they often wait for each other's frames."""
    return min(cores + 1, MOST_DECODER_THREADS) if cores > 1 else 1


def open_cameras(job: Job, settings: Settings, resources: ExitStack) -> list[Camera]:
    cameras = []
    decoders = _decoder_threads(settings.threads // len(job.inputs))
    footages = [
        resources.enter_context(open_footage(given, settings, index, decoders))
        for index, given in enumerate(job.inputs)
    ]
    offsets = settings.offset or _offsets_by_clock(footages)
    for index, footage in enumerate(footages):
        camera = new_camera(footage, settings, index, offsets[index])
        given = job.inputs[index]
        camera.inputs = (
            (given,) if isinstance(given, Path) else given if isinstance(given, tuple) else ()
        )
        if path := for_camera(settings.zones, index):
            camera.layout = read_layout(path, camera.format.scale)
        camera.notes += check_layout(camera.name, camera.layout, camera.format, settings)
        camera.period = find_period(footage, settings.start, settings.end, camera.offset)
        camera.notes += camera.period.notes
        if isinstance(footage, Source):
            if len(footage.numbers) < 2:
                raise InputError(
                    f"{footage.label}: has only one frame; a background needs at least two"
                )
            camera.selected = select_frames(
                footage, camera.period.start, camera.period.end, settings.step, camera.offset
            )
        if job.truths:
            _attach_truth(camera, job.truths[index], resources)
        cameras.append(camera)
    check_bin([camera.layout for camera in cameras], settings)
    names = unique_names([camera.name for camera in cameras], job.inputs)
    for camera, name in zip(cameras, names, strict=True):
        camera.name = name
    if len(cameras) > 1 and job.model is None and not any(c.is_live for c in cameras):
        _note_missing_stretches(cameras)
    return cameras


def _offsets_by_clock(footages: Sequence[Footage]) -> list[float]:
    """All zero, unless the stored cameras have times of day to trust that overlap."""
    clocked = [
        (start, footage.times[-1])
        for footage in footages
        if isinstance(footage, Source) and not footage.clock.is_from_tags
        if (start := footage.clock.start)
    ]
    if len(clocked) == len(footages):
        starts = [seconds_between(clocked[0][0], start) for start, _ in clocked]
        if max(starts) < min(np.add(starts, [length for _, length in clocked])):
            return [start - min(starts) for start in starts]
    return [0.0] * len(footages)


def unique_names(names: Sequence[str], inputs: Sequence[Input]) -> list[str]:
    """Folder names that differ even where case is ignored: cam1/video.avi gives cam1_video."""
    uses = Counter(name.casefold() for name in names)
    taken = {REPORT_FILE, INDEX_FILE, *JOB_FILES.values(), *ZONE_FILES}
    inputs = [given[0] if isinstance(given, tuple) else given for given in inputs]
    unique = []
    for name, given in zip(names, inputs, strict=True):
        if uses[name.casefold()] > 1 and isinstance(given, Path):
            folders = [other.absolute().parent for other in inputs if isinstance(other, Path)]
            owners = (folder.name for folder in given.absolute().parents)
            owner = next((owner for owner in owners if owner not in (name, "..", "")), None)
            if owner and folders.count(given.absolute().parent) < len(folders):
                name = f"{owner}_{name}"
        name = candidate = name.lstrip(".") or "camera"
        number = 1
        while candidate.casefold() in taken:
            number += 1
            candidate = f"{name}_{number}"
        taken.add(candidate.casefold())
        unique.append(candidate)
    return unique


def open_footage(given: Input, settings: Settings, index: int, decoders: int = 1) -> Footage:
    fps, start_clock = for_camera(settings.fps, index), for_camera(settings.start_clock, index)
    first_frame, scale = settings.first_frame, settings.scale or 1
    if isinstance(given, str):
        return open_stream(
            given,
            timeout=settings.timeout,
            reconnect=settings.reconnect,
            tls_verify=settings.tls_verify,
            fps=fps,
            first_frame=first_frame,
            scale=scale,
            start_clock=start_clock,
            is_spooled="clips" in settings.write,
        )
    return open_source(
        given,
        fps=fps,
        first_frame=first_frame,
        scale=scale,
        threads=decoders,
        plane=settings.plane,
        time_pattern=for_camera(settings.time_pattern, index),
        start_clock=start_clock,
    )


def _attach_truth(camera: Camera, path: Path, resources: ExitStack) -> None:
    source, settings = camera.source, camera.settings
    truth = open_truth(
        path,
        source.numbers,
        source.format.width,
        source.format.height,
        scale=source.format.scale,
        roi=camera.roi,
        first_frame=settings.first_frame,
    )
    camera.truth = resources.enter_context(truth)
    in_range = select_frames(source, camera.period.start, camera.period.end, 1, camera.offset)
    annotated = in_range[np.isin(source.numbers[in_range], truth.numbers)]
    if not len(annotated):
        raise UsageError(
            f"{path}: the annotated frames ({truth.numbers[0]} to {truth.numbers[-1]}) all lie "
            "outside --start and --end; widen them or leave out --truth"
        )
    camera.only_scored = np.setdiff1d(annotated, camera.selected)


def _note_missing_stretches(cameras: Sequence[Camera]) -> None:
    first = max(camera.clock[0] for camera in cameras)
    last = min(camera.clock[-1] for camera in cameras)
    slack = max(float(1 / camera.format.rate) for camera in cameras) * PAIRING_REACH
    for camera in cameras:
        clock = camera.clock
        if alone := np.count_nonzero((clock < first - slack) | (clock > last + slack)):
            camera.notes.append(
                f"{camera.name}: {alone} of {len(clock)} frames lie outside the time that all "
                "cameras cover; they are processed too (--offset and --fps align cameras)"
            )
        times = camera.source.times + camera.offset
        gaps = np.diff(times)
        is_dropout = gaps > DROPOUT_PERIODS * np.median(gaps)
        dropouts = np.flatnonzero(is_dropout & (times[1:] > clock[0]) & (times[:-1] < clock[-1]))
        if len(dropouts):
            longest = dropouts[gaps[dropouts].argmax()]
            others = f", the longest of {len(dropouts)}" if len(dropouts) > 1 else ""
            camera.notes.append(
                f"{camera.name}: dropout with no frames between {times[longest]:.2f} s and "
                f"{times[longest + 1]:.2f} s{others}"
            )
