"""Choose and read the frames that the model is learnt from."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from niidmsl_cli import media, scene
from niidmsl_cli.errors import InputError, UsageError
from niidmsl_cli.media import ABSENT, Format, Picture, Source
from niidmsl_cli.media.listing import is_still
from niidmsl_cli.pipeline.blackout import blackouts
from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.pipeline.lanes import SECONDS_BETWEEN_TICKS
from niidmsl_cli.pipeline.memory import require_memory
from niidmsl_cli.progress import Progress
from niidmsl_cli.scene.types import CameraSample
from niidmsl_cli.settings import Settings

EMPTY_SCENE_FRAMES = 32
# Full-size frames kept of a camera that is analysed at a smaller size.
MOST_PICTURES, MOST_PICTURE_BYTES = 24, 200e6
# The frames as read, and one copy of them in float32.
BYTES_PER_VALUE = 6


def read_samples(
    cameras: Sequence[Camera], settings: Settings, progress: Progress, meanwhile: Callable[[], None]
) -> list[CameraSample]:
    """Read on other threads while `meanwhile` runs on this one."""
    formats = [camera.format for camera in cameras]
    factors = [scene.working_factor(format, settings) for format in formats]
    clocks = [camera.clock for camera in cameras]
    instants = media.align_cameras(clocks, sum(map(len, clocks))).shape[1]
    positions = media.align_cameras(clocks, scene.sample_size(formats, settings, instants))
    _check_memory(positions.shape[1], formats, factors)

    readers, empties = [], {}
    for camera, factor, chosen in zip(cameras, factors, positions, strict=True):
        if len(camera.selected) < 2 and not camera.background:
            raise UsageError(
                f"{camera.footage.label}: only one frame is selected and a background needs at "
                "least two; check --start, --end and --step"
            )
        if np.all(chosen == ABSENT):
            raise UsageError(
                f"{camera.footage.label}: is not seen at any of the {len(chosen)} instants to "
                "learn from; raise --fit-frames or check --offset"
            )
        indices = np.where(chosen == ABSENT, ABSENT, camera.selected[chosen])
        readers.append(_Reader(camera.source, indices, factor))
        if camera.background:
            source = _open_empty_scene(camera.background, camera)
            spread = np.linspace(0, len(source.numbers) - 1, EMPTY_SCENE_FRAMES).astype(np.int64)
            empties[camera.name] = _Reader(source, np.unique(spread), factor)
    _read_all([*readers, *empties.values()], settings.threads, progress, meanwhile)

    if len(cameras) > 1 or not settings.paper:  # the published method fits every frame
        for reader in readers:
            reader.drop_blackouts()
    seen = np.any([reader.present for reader in readers], axis=0)
    samples = []
    for camera, reader in zip(cameras, readers, strict=True):
        sample = replace(reader.sample(camera.name, seen), format=camera.format, roi=camera.roi)
        if empty := empties.get(camera.name):
            sample.empty = _in_colours_of(camera.format, empty.sample(camera.name, empty.present))
            empty.source.close()
        samples.append(sample)
    return samples


def _check_memory(columns: int, formats: Sequence[Format], factors: Sequence[int]) -> None:
    values = sum(
        format.width * format.height * format.channels / factor**2
        for format, factor in zip(formats, factors, strict=True)
    )
    require_memory(
        columns * values * BYTES_PER_VALUE,
        f"learning from {columns:,} frames",
        "learn from fewer with --fit-frames, or from smaller ones with --scale",
    )


def _open_empty_scene(path: Path, camera: Camera) -> Source:
    wanted = camera.footage.format
    footage = media.read_image(path)[None] if is_still(path) else path
    source = media.open_source(footage, scale=camera.settings.scale)
    found = source.format
    if (found.width, found.height) != (wanted.width, wanted.height):
        raise InputError(
            f"{path}: the empty scene is {found.width}x{found.height} but {camera.name} is "
            f"{wanted.width}x{wanted.height}; give --background footage of the same camera"
        )
    if (found.levels == media.format.EIGHT_BIT) != (wanted.levels == media.format.EIGHT_BIT):
        raise InputError(f"{path}: the empty scene must have the bit depth of {camera.name}")
    source.format = replace(found, channels=wanted.channels, levels=wanted.levels)
    return source


def _in_colours_of(format: Format, sample: CameraSample) -> CameraSample:
    """Planes compare with the camera's only if they have its matrix and range."""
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
        self._pixels = np.empty(0)  # its type is known from the first frame
        self._allocating = threading.Lock()
        self._pictures: dict[int, Picture] = {}
        picture_bytes = 1.5 * source.format.width * source.format.height
        count = min(MOST_PICTURES, int(MOST_PICTURE_BYTES / picture_bytes), len(self.columns))
        spread = np.linspace(0, len(self.columns) - 1, count if factor > 1 else 0)
        self._pictured = set(self.columns[spread.round().astype(np.int64)].tolist())

    def read(self, columns: np.ndarray, stop: threading.Event) -> None:
        indices = self._indices[columns]
        column_of = dict(zip(self.source.numbers[indices].tolist(), columns.tolist(), strict=True))
        with closing(self.source.read(indices)) as frames:
            for frame in frames:
                if stop.is_set():
                    return
                column, pixels = column_of[frame.number], frame.pixels(self._factor)
                with self._allocating:
                    if not self._pixels.size:
                        self._pixels = np.zeros((len(self.present), *pixels.shape), pixels.dtype)
                self._pixels[column] = pixels
                self.present[column] = True
                if column in self._pictured:
                    picture = frame.picture()
                    planes = (picture.y, picture.u, picture.v)
                    self._pictures[column] = Picture(*(plane.copy() for plane in planes))

    def drop_blackouts(self) -> None:
        self.present &= ~blackouts(self._pixels, self.source.format)

    def sample(self, name: str, keep: np.ndarray) -> CameraSample:
        """The columns where `keep` is true."""
        # An absent column borrows the number and time of a neighbour, so that both ascend.
        everywhere = np.arange(len(keep))
        indices = np.interp(everywhere, self.columns, self._indices[self.columns]).astype(np.int64)
        new_column = np.cumsum(keep) - 1
        return CameraSample(
            name,
            self.source.format,
            self._factor,
            self.source.numbers[indices[keep]],
            self.source.times[indices[keep]],
            self._pixels if keep.all() else self._pixels[keep],
            self.present[keep],
            {
                int(new_column[column]): self._pictures[column]
                for column in sorted(self._pictures)
                if self.present[column]
            },
        )


def _read_all(
    readers: Sequence[_Reader], threads: int, progress: Progress, meanwhile: Callable[[], None]
) -> None:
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
