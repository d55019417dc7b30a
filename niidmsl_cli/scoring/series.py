"""Numbered masks, kept as image files or as the frames of one file."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from pathlib import Path

import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.media.images.stills import read_image
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.media.source import describe_runs
from niidmsl_cli.scoring.labels import CDNET_SHADOW, grey

# Decoding this many frames to reach the wanted one costs about as much as seeking to it.
_MOST_FRAMES_TO_SKIP = 32


class MaskSeries(ABC):
    def __init__(self, path: Path, numbers: list[int]) -> None:
        self.numbers = numbers  # ascending
        self._path = path
        self._failures: dict[int, InputError] = {}

    def read(self, number: int) -> np.ndarray | None:
        """The mask's values as stored, of shape (height, width); None if it is damaged."""
        try:
            return self._read(number)
        except InputError as error:
            self._failures[number] = InputError(str(error))  # without the frames that it holds
            return None

    def first_readable(self, numbers: list[int]) -> tuple[int, np.ndarray]:
        for number in numbers:
            if (values := self.read(number)) is not None:
                return number, values
        raise self._failures[numbers[0]]

    @property
    def damage(self) -> list[str]:
        """What is known to be lost, as warnings. Grows while reading."""
        if not (lost := sorted(self._failures)):
            return []
        share = f"{len(lost)} of {len(self.numbers)} masks"
        return [f"{self._path}: {share} are damaged and not scored: {describe_runs(lost)}"]

    @abstractmethod
    def _read(self, number: int) -> np.ndarray: ...

    @abstractmethod
    def describe(self, number: int) -> str:
        """Where the mask is, for a message."""

    @abstractmethod
    def close(self) -> None: ...


class MaskFiles(MaskSeries):
    def __init__(self, folder: Path, names: dict[int, str]) -> None:
        super().__init__(folder, sorted(names))
        self._names = names

    def _read(self, number: int) -> np.ndarray:
        return read_mask(self._path / self._names[number])

    def describe(self, number: int) -> str:
        return str(self._path / self._names[number])

    def close(self) -> None:
        pass


class MaskVideo(MaskSeries):
    """A video or a TIFF stack. Any order of reading works; ascending order is the fast one."""

    def __init__(self, path: Path, first_frame: int, step: int) -> None:
        self._source = open_source(path)
        if self._source.format.views:
            self._source.close()
            raise InputError(f"{path}: has several channels; save the one with the masks alone")
        super().__init__(path, (first_frame + step * self._source.numbers).tolist())
        self._first_frame, self._step = first_frame, step
        self._frames = self._frames_from(0)
        self._position = -1
        self._latest: Frame | None = None  # past the position, if the frame there is lost
        self._has_white = False

    @property
    def damage(self) -> list[str]:
        if not self._source.is_incomplete:
            return super().damage
        missing = f"any masks after frame {self.numbers[-1]} are missing"
        return [f"{self._path}: the file is cut short or damaged; {missing}", *super().damage]

    def _read(self, number: int) -> np.ndarray:
        wanted = (number - self._first_frame) // self._step
        if not 0 <= wanted - self._position <= _MOST_FRAMES_TO_SKIP:
            self._frames.close()
            self._frames, self._latest = self._frames_from(wanted), None
        self._position = wanted
        if self._latest is None or self._latest.number < wanted:
            self._latest = next((frame for frame in self._frames if frame.number >= wanted), None)
        if self._latest is None or self._latest.number > wanted or self._source.is_damaged(wanted):
            raise InputError(f"{self.describe(number)}: the frame is damaged")
        values = grey(self._latest.pixels(1))
        peak = values.max()
        self._has_white |= peak > 127
        # Lossy video leaves faint traces in empty frames, which could pass for a mask of 0 and 1.
        return np.zeros_like(values) if self._has_white and peak < CDNET_SHADOW else values

    def describe(self, number: int) -> str:
        return f"{self._path}, frame {number}"

    def close(self) -> None:
        self._frames.close()
        self._source.close()

    def _frames_from(self, number: int) -> Generator[Frame]:
        return self._source.read(np.flatnonzero(self._source.numbers >= number))


def read_mask(path: Path) -> np.ndarray:
    return grey(read_image(path))
