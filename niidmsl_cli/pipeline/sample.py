"""Read the frames that the model is learnt from."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.channels import with_levels
from niidmsl_cli.imaging.format import EIGHT_BIT, Format, Picture
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.media.images.stills import read_image
from niidmsl_cli.media.listing import is_still
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.media.selection import ABSENT
from niidmsl_cli.media.source import Source
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.pipeline.sample_choice import choose_sample
from niidmsl_cli.runtime.memory import require_memory
from niidmsl_cli.runtime.progress import Progress, silent
from niidmsl_cli.runtime.stages import SECONDS_BETWEEN_TICKS
from niidmsl_cli.scene import methods
from niidmsl_cli.scene.types import CameraModel, CameraSample
lazy from niidmsl_cli.imaging.planes import to_planes
lazy from niidmsl_cli.scene.recognition import Thumbnail, Verdict, compare, is_card

EMPTY_SCENE_FRAMES = 32
# Full-size frames kept of a camera that is analysed at a smaller size.
MOST_PICTURES, MOST_PICTURE_BYTES = 24, 200e6
# Frames outside the selection are compared with this many inside it.
SCENE_EXAMPLES = 8
# A source is read in at most this many stretches at once, since each has a decoder of its own.
MOST_STRETCHES = 3
# The frames as read, and one copy of them in float32.
BYTES_PER_VALUE = 6


def read_samples(
    cameras: Sequence[Camera], settings: Settings, progress: Progress, meanwhile: Callable[[], None]
) -> list[CameraSample]:
    """Read on other threads while `meanwhile` runs on this one."""
    formats = [camera.format for camera in cameras]
    factors = [methods.working_factor(format, settings) for format in formats]
    positions, is_selected = choose_sample(cameras, settings)
    _check_memory(positions.shape[1], formats, factors)

    readers, empties = [], {}
    with ExitStack() as reading:
        for camera, factor, indices in zip(cameras, factors, positions, strict=True):
            readers.append(_Reader(camera.source, indices, factor))
            if not is_selected.all():  # damage outside the selection costs no result
                reading.enter_context(camera.source.unreported())
            if camera.background:
                empties[camera.name] = _empty_reader(camera.background, camera)
        _read_all([*readers, *empties.values()], settings.threads, progress, meanwhile)

    if not is_selected.all():
        for reader in readers:
            reader.drop_other_scenes(is_selected)
    if len(cameras) > 1:
        for camera, reader in zip(cameras, readers, strict=True):
            if (count := reader.drop_blank_frames()) and settings.paper:  # it has no scenes to tell
                camera.notes.append(f"{camera.name}: {count} black or blank frames were not fitted")
    seen = np.any([reader.present for reader in readers], axis=0)
    samples = []
    for camera, reader in zip(cameras, readers, strict=True):
        sample = replace(reader.sample(camera.name, seen), format=camera.format, roi=camera.roi)
        if empty := empties.get(camera.name):
            sample.empty = _empty_sample(empty, camera)
        samples.append(sample)
    return samples


def past_only_model(camera: Camera) -> CameraModel:
    """What is known before a camera's first frame: nothing, or the scene of --background."""
    if not camera.background:
        return methods.unlearnt(camera.name, camera.format, camera.settings)
    reader = _empty_reader(camera.background, camera)
    _read_all([reader], camera.settings.threads, silent, lambda: None)
    sample = replace(_empty_sample(reader, camera), roi=camera.roi)
    return methods.learn([sample], camera.settings, silent)[0]


def _check_memory(columns: int, formats: Sequence[Format], factors: Sequence[int]) -> None:
    values = sum(
        sensor.width * sensor.height * sensor.channels / factor**2
        for format, factor in zip(formats, factors, strict=True)
        for sensor in format.sensors
    )
    require_memory(
        columns * values * BYTES_PER_VALUE,
        f"learning from {columns:,} frames",
        "learn from fewer with --fit-frames, or from smaller ones with --scale",
    )


def _empty_reader(path: Path, camera: Camera) -> _Reader:
    wanted = camera.footage.format
    footage = read_image(path)[None] if is_still(path) else path
    source = open_source(footage, scale=wanted.scale, plane=camera.settings.plane)
    found = source.format
    if (found.width, found.height) != (wanted.width, wanted.height):
        raise InputError(
            f"{path}: the empty scene is {found.width}x{found.height} but {camera.name} is "
            f"{wanted.width}x{wanted.height}; give --background footage of the same camera"
        )
    if len(found.views) != len(wanted.views):
        raise InputError(f"{path}: the empty scene must have the channels of {camera.name}")
    if camera.is_live and source.measured and source.measured == camera.footage.measured:
        # A stream's first frame may be dark, and the empty scene is not.
        wanted = camera.footage.format = with_levels(wanted, [one.levels for one in found.sensors])
    pairs = zip(found.sensors, wanted.sensors, strict=True)
    if any((one.levels == EIGHT_BIT) != (other.levels == EIGHT_BIT) for one, other in pairs):
        raise InputError(f"{path}: the empty scene must have the bit depth of {camera.name}")
    levels = [sensor.levels for sensor in wanted.sensors]
    source.format = with_levels(replace(found, channels=wanted.channels), levels)
    factor = methods.working_factor(camera.format, camera.settings)
    return _Reader(source, spread(len(source.numbers), EMPTY_SCENE_FRAMES), factor)


def _empty_sample(reader: _Reader, camera: Camera) -> CameraSample:
    sample, format = reader.sample(camera.name, reader.present), camera.format
    reader.source.close()
    # Planes compare with the camera's only if they have its matrix and range.
    if np.array_equal(format.to_yuv, sample.format.to_yuv):
        return sample
    pictures = {key: format.picture(sample.format.rgb(one)) for key, one in sample.pictures.items()}
    return replace(sample, format=format, pictures=pictures)


class _Reader:
    """Fills one source's columns. Several threads may each read a stretch of them."""

    def __init__(self, source: Source, indices: np.ndarray, factor: int) -> None:
        self.source = source
        self.columns = np.flatnonzero(indices != ABSENT)
        self.present = np.zeros(len(indices), bool)
        self._indices = indices
        self._factor = factor
        sensors = source.format.sensors
        self._pixels: list[np.ndarray] = [np.empty(0)] * len(sensors)  # typed by the first frame
        self._allocating = threading.Lock()
        self._pictures: list[dict[int, Picture]] = [{} for _ in sensors]
        picture_bytes = 1.5 * source.format.width * source.format.height * len(sensors)
        count = min(MOST_PICTURES, int(MOST_PICTURE_BYTES / picture_bytes)) if factor > 1 else 0
        self._pictured = set(self.columns[spread(len(self.columns), count)].tolist())

    def read(self, columns: np.ndarray, stop: threading.Event) -> None:
        indices = self._indices[columns]
        column_of = dict(zip(self.source.numbers[indices].tolist(), columns.tolist(), strict=True))
        with closing(self.source.read(indices)) as frames:
            for frame in frames:
                if stop.is_set():
                    return
                column = column_of[frame.number]
                for index, sensor in enumerate(frame.sensors):
                    self._keep(index, column, sensor)
                self.present[column] = True

    def _keep(self, sensor: int, column: int, frame: Frame) -> None:
        pixels = frame.pixels(self._factor)
        with self._allocating:
            if not self._pixels[sensor].size:
                self._pixels[sensor] = np.zeros((len(self.present), *pixels.shape), pixels.dtype)
        self._pixels[sensor][column] = pixels
        if column in self._pictured:
            picture = frame.picture()
            planes = (picture.y, picture.u, picture.v)
            self._pictures[sensor][column] = Picture(*(plane.copy() for plane in planes))

    def drop_other_scenes(self, is_selected: np.ndarray) -> None:
        """Frames outside the selection count only if they show a view and a light within it."""
        if not len(inside := np.flatnonzero(self.present & is_selected)):
            return
        for format, frames in zip(self.source.format.sensors, self._pixels, strict=True):
            examples = inside[spread(len(inside), SCENE_EXAMPLES)]
            known = [Thumbnail(to_planes(frames[column], format)) for column in examples]
            for column in np.flatnonzero(self.present & ~is_selected):
                seen = Thumbnail(to_planes(frames[column], format))
                self.present[column] = any(
                    compare(one, seen).verdict is Verdict.SAME for one in known
                )

    def drop_blank_frames(self) -> int:
        """One camera's lost signal must not pull the coefficients that all of them share."""
        sensors = zip(self.source.format.sensors, self._pixels, strict=True)
        blank = np.all([[is_card(f.display(one)) for one in frames] for f, frames in sensors], 0)
        count = np.count_nonzero(blank & self.present)
        if 2 * count >= np.count_nonzero(self.present):  # that is what this camera shows
            return 0
        self.present &= ~blank
        return int(count)

    def sample(self, name: str, keep: np.ndarray) -> CameraSample:
        """The columns where `keep` is true."""
        # An absent column borrows the number of a neighbour, so that the numbers ascend.
        everywhere = np.arange(len(keep))
        indices = np.interp(everywhere, self.columns, self._indices[self.columns]).astype(np.int64)
        new_column = np.cumsum(keep) - 1
        format = self.source.format
        views = [
            CameraSample(
                name,
                sensor,
                self._factor,
                self.source.numbers[indices[keep]],
                pixels if keep.all() else pixels[keep],
                self.present[keep],
                {int(new_column[n]): pictures[n] for n in sorted(pictures) if self.present[n]},
            )
            for sensor, pixels, pictures in zip(
                format.sensors, self._pixels, self._pictures, strict=True
            )
        ]
        if not format.views:
            return views[0]
        return replace(views[0], format=format, pixels=np.empty(0), pictures={}, views=views)


def _read_all(
    readers: Sequence[_Reader], threads: int, progress: Progress, meanwhile: Callable[[], None]
) -> None:
    threads = min(threads, MOST_STRETCHES * len(readers))
    stretches = threads // math.gcd(threads, len(readers))  # equal work for every thread
    total = sum(len(reader.columns) for reader in readers)
    stop = threading.Event()
    progress("Reading the sample", 0, total)
    with ThreadPoolExecutor(threads) as pool:
        try:
            pending = {
                pool.submit(reader.read, columns, stop)
                for reader in readers
                for columns in np.array_split(reader.columns, stretches)
                if len(columns)
            }
            meanwhile()
            while pending:
                done, pending = wait(pending, SECONDS_BETWEEN_TICKS, FIRST_EXCEPTION)
                for stretch in done:
                    stretch.result()
                progress("Reading the sample", sum(int(r.present.sum()) for r in readers), total)
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    for reader in readers:
        if not reader.present.any():
            raise InputError(
                f"{reader.source.label}: none of the frames to learn from can be decoded"
            )
