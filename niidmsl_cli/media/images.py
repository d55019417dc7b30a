"""Sources that are a sequence of images: a folder of them, or an array."""

from abc import abstractmethod
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.format import Format
from niidmsl_cli.media.frame import Interleaved, Raster
from niidmsl_cli.media.listing import VIDEO_SUFFIXES, is_truth_name, list_files, order_series
from niidmsl_cli.media.source import Source
from niidmsl_cli.media.stills import as_samples, looks_like_footage, read_image

# Numbers spread wider than this, per image, are clock readings or the like and not a count.
SPARSEST_COUNT = 1.5


class ImageSequence(Source):
    """Grey or RGB images without timestamps."""

    _sample_type: np.dtype | None = None

    @abstractmethod
    def _image(self, index: int) -> np.ndarray:
        """One image in the form `as_samples` gives; raises InputError if it is unreadable."""

    def _open(self, numbers: np.ndarray, fps: float | None, scale: float) -> None:
        rate = self._given_or_assumed_rate(fps)
        self.numbers = numbers
        self.times = _ticks(numbers) / float(rate)
        first = self._first_raster()
        # A folder may start with grey files and go on in colour, so the probes always decide.
        self._settle_format(Format(*first.size, rate=rate), first, scale)

    def _rasters(self, indices: np.ndarray) -> Generator[tuple[int, Raster], None, None]:
        for index in indices.tolist():
            try:
                image = self._image(index)
            except InputError as error:
                self._failure = self._failure or str(error)
                self._note_damage(index)
                continue
            if self._sample_type is None:
                self._sample_type = image.dtype
            if image.dtype != self._sample_type:
                raise InputError(
                    f"{self.label}: frame {self.numbers[index]} is {image.dtype} but the first is "
                    f"{self._sample_type}; convert the frames to one bit depth"
                )
            yield index, Interleaved(image)


class ImageFolder(ImageSequence):
    """The largest of a folder's `image_groups`."""

    def __init__(
        self,
        name: str,
        folder: Path,
        groups: list[list[str]],
        fps: float | None,
        first_frame: int,
        scale: float,
    ) -> None:
        super().__init__(name, str(folder))
        names = _frames_among(folder, groups)
        self._series = order_series(folder, names)
        others = [other for group in groups if group is not names for other in group]
        others += list_files(folder, VIDEO_SUFFIXES)
        if others := [other for other in others if not is_truth_name(other)]:
            self._warn(
                "others",
                f"read the {len(names)} images named like {names[0]} "
                f"and left out {len(others)} others, such as {others[0]}",
            )
        if self._series.numbers is None:
            self._warn(
                "numbers", f"no number in the names counts frames; counted from {first_frame}"
            )
            self._open(first_frame + np.arange(len(names)), fps, scale)
        else:
            self._open(np.array(self._series.numbers, np.int64), fps, scale)

    def place_of(self, number: int, time: float) -> tuple[str, float]:
        return self._series.names[np.searchsorted(self.numbers, number)], 0.0

    def _image(self, index: int) -> np.ndarray:
        return read_image(self._series.folder / self._series.names[index])


class ArraySource(ImageSequence):
    """Frames in memory: (frames, height, width) or (frames, height, width, channels)."""

    def __init__(
        self, frames: np.ndarray, fps: float | None, first_frame: int, scale: float
    ) -> None:
        super().__init__("array", "array")
        is_image = frames.ndim == 3 or (frames.ndim == 4 and frames.shape[3] <= 4)
        if not is_image or frames.size == 0 or frames.dtype.kind not in "buif":
            raise InputError(
                "footage must be a numeric array (frames, height, width) or "
                f"(frames, height, width, channels), not {frames.dtype} {frames.shape}"
            )
        self._frames = frames
        self._open(first_frame + np.arange(len(frames)), fps, scale)

    def _image(self, index: int) -> np.ndarray:
        return as_samples(self._frames[index])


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
