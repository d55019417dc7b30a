"""Sources that are a sequence of images: a folder of them, or an array."""

from abc import abstractmethod
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import reduce
from itertools import chain, count
from pathlib import Path

import numpy as np
lazy import tifffile

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.channels import (
    Channels,
    are_sensors,
    channel_names,
    has_channels_last,
    split,
)
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.frame import Interleaved, Raster, as_samples
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.media.images.exposures import (
    exposure_clock,
    exposure_clocks,
    exposure_rate,
    exposure_times,
)
from niidmsl_cli.media.images.hyperstack import (
    UNSTATED,
    Description,
    Plane,
    chosen_planes,
    describe,
)
from niidmsl_cli.media.images.stills import looks_like_footage, read_image
from niidmsl_cli.media.listing import (
    TIFF_SUFFIXES,
    VIDEO_SUFFIXES,
    is_truth_name,
    list_files,
    order_series,
    split_channels,
    split_planes,
)
from niidmsl_cli.media.source import LEVEL_PROBES, Source

# Numbers spread wider than this, per image, are clock readings or the like and not a count.
SPARSEST_COUNT = 1.5


class ImageSequence(Source):
    """Images that are grey, RGB, or a grey one for each of several channels."""

    _sample_types: str | None = None

    @abstractmethod
    def _images(self, index: int) -> list[np.ndarray]:
        """A frame's image or channels as `as_samples` gives them; InputError if unreadable."""

    def _open(
        self,
        numbers: np.ndarray,
        fps: float | None,
        scale: float,
        stated: Description = UNSTATED,
        times: np.ndarray | None = None,
    ) -> None:
        rate = self._given_or_assumed_rate(fps or stated.rate)
        self.numbers = numbers
        self.times = _ticks(numbers) / float(rate) if times is None else times
        first = self._first_raster()
        # A folder may start with grey files and go on in colour, so the probes always decide.
        stored = Format(*first.size, rate=rate, pixel_size=stated.pixel_size)
        self._settle_format(stored, first, scale)
        if (sensors := len(first.sensors)) > 1:
            names = stated.names if len(stated.names) == sensors else [None] * sensors
            self._set_channels(channel_names(names), self._probes(LEVEL_PROBES))

    def _rasters(self, indices: np.ndarray) -> Generator[tuple[int, Raster]]:
        for index in indices.tolist():
            try:
                images = self._images(index)
            except InputError as error:
                self._failure = self._failure or str(error)
                self._note_damage(index)
                continue
            types = ", ".join(str(image.dtype) for image in images)
            self._sample_types = self._sample_types or types
            if types != self._sample_types:
                raise InputError(
                    f"{self.label}: frame {self.numbers[index]} is {types} but the first is "
                    f"{self._sample_types}; convert the frames to one bit depth"
                )
            if len(images) > 1:
                self._require_one_size(index, images)
            yield index, Channels.of(images) if len(images) > 1 else Interleaved(images[0])

    def _require_one_size(self, index: int, images: list[np.ndarray]) -> None:
        if len({image.shape[:2] for image in images}) > 1:
            raise InputError(
                f"{self.label}: the channels or planes of frame {self.numbers[index]} differ in "
                "size; give each camera's images a folder of their own"
            )

    def _projected(self, index: int, planes: list[np.ndarray]) -> np.ndarray:
        self._require_one_size(index, planes)
        return reduce(np.maximum, planes)


class ImageFolder(ImageSequence):
    """A folder's channels, if its names number any; otherwise the largest of its `image_groups`."""

    def __init__(
        self,
        name: str,
        folder: Path,
        groups: list[list[str]],
        fps: float | None,
        first_frame: int,
        scale: float,
        plane: Plane = None,
        *,
        start_clock: datetime | None = None,
        time_pattern: str | None = None,
        left_out: str | None = None,
    ) -> None:
        super().__init__(name, str(folder))
        if left_out:
            self._warn("subfolders", left_out)
        self._folder = folder
        channels = split_channels(groups) or {"": _frames_among(folder, groups)}
        self._note_others(groups, list(channels.values()))
        # For each channel and each of its chosen planes, the files by frame number.
        self._files: list[list[dict[int, str]]] = []
        for names in channels.values():
            planes = split_planes(names)
            chosen = chosen_planes(self.label, len(planes), plane)
            self._files.append([self._numbered(planes[n], first_frame) for n in chosen])
        numbers = sorted({n for planes in self._files for files in planes for n in files})
        files = self._files[0][0]
        stated = replace(_description(folder / next(iter(files.values()))), names=list(channels))
        paths = [folder / files[number] for number in numbers if number in files]
        clocks = exposure_clocks(paths, time_pattern) if len(paths) == len(numbers) else []
        times = exposure_times(clocks) if clocks and not fps else None
        if times is not None:
            fps = exposure_rate(times)
        self._open(np.array(numbers, np.int64), fps, scale, stated, times)
        if clocks:
            self.clock = exposure_clock(clocks, self.times, start_clock)
        elif start_clock:
            self.clock.set(0.0, start_clock)
        if missing := [path for path, clock in zip(paths, clocks, strict=False) if not clock]:
            self._warn("times", f"{len(missing)} images state no time, such as {missing[0].name}")

    def place_of(self, number: int, time: float) -> tuple[str, float]:
        return self._files[0][0][number], 0.0

    def _note_others(self, groups: list[list[str]], channels: list[list[str]]) -> None:
        read = set(chain.from_iterable(channels))
        others = [other for group in groups for other in group if other not in read]
        others += list_files(self._folder, VIDEO_SUFFIXES)
        if others := [other for other in others if not is_truth_name(other)]:
            self._warn(
                "others",
                f"read the {len(read)} images named like {channels[0][0]} "
                f"and left out {len(others)} others, such as {others[0]}",
            )

    def _numbered(self, names: list[str], first_frame: int) -> dict[int, str]:
        series = order_series(self._folder, names)
        if series.numbers is None:
            self._warn(
                "numbers", f"no number in the names counts frames; counted from {first_frame}"
            )
        return dict(zip(series.numbers or count(first_frame), series.names, strict=False))

    def _images(self, index: int) -> list[np.ndarray]:
        number = int(self.numbers[index])
        if any(number not in files for planes in self._files for files in planes):
            raise InputError(f"{self.label}: frame {number} lacks one of its channels or planes")
        return [
            self._projected(index, [read_image(self._folder / files[number]) for files in planes])
            for planes in self._files
        ]


class ArraySource(ImageSequence):
    """Frames in memory: (frames, height, width) or (frames, height, width, channels)."""

    def __init__(
        self, frames: np.ndarray, fps: float | None, first_frame: int, scale: float
    ) -> None:
        super().__init__("array", "array")
        is_image = frames.ndim == 3 or (frames.ndim == 4 and has_channels_last(frames.shape))
        if not is_image or frames.size == 0 or frames.dtype.kind not in "buif":
            raise InputError(
                "footage must be a numeric array (frames, height, width) or "
                f"(frames, height, width, channels), not {frames.dtype} {frames.shape}"
            )
        self._frames = frames
        self._is_split = frames.ndim == 4 and are_sensors(frames[spread(len(frames), LEVEL_PROBES)])
        self._open(first_frame + np.arange(len(frames)), fps, scale)

    def _images(self, index: int) -> list[np.ndarray]:
        return split(self._frames[index]) if self._is_split else [as_samples(self._frames[index])]


def _description(path: Path) -> Description:
    if path.suffix.lower() in TIFF_SUFFIXES:
        # Damage raises many kinds; whoever reads the pixels reports it.
        with suppress(Exception), tifffile.TiffFile(path, is_ome=False) as file:
            return describe(file)
    return UNSTATED


def _frames_among(folder: Path, groups: list[list[str]]) -> list[str]:
    """A second series of the same length may be truth under any name, so the pixels decide."""
    rivals = [names for names in groups if len(names) == len(groups[0])]
    for names in rivals if len(rivals) > 1 else ():
        with suppress(InputError):
            if not is_truth_name(names[0]) and looks_like_footage(read_image(folder / names[0])):
                return names
    return groups[0]


def _ticks(numbers: np.ndarray) -> np.ndarray:
    """Each image's time in frame periods: a few missing numbers leave gaps in time."""
    if len(numbers) > 1:
        ticks = (numbers - numbers[0]) / np.diff(numbers).min()
        if ticks[-1] < SPARSEST_COUNT * len(numbers):
            return ticks
    return np.arange(len(numbers), dtype=np.float64)
