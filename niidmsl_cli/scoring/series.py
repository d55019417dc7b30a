"""Numbered masks, kept as image files or as the frames of one file."""

from collections.abc import Generator
from pathlib import Path
from typing import Protocol

import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.media import Frame, open_source, read_image
from niidmsl_cli.scoring.labels import CDNET_SHADOW, grey

# Decoding this many frames to reach the wanted one costs about as much as seeking to it.
_MOST_FRAMES_TO_SKIP = 32


class MaskSeries(Protocol):
    numbers: list[int]  # ascending

    def read(self, number: int) -> np.ndarray:
        """The mask's values as stored, of shape (height, width)."""

    def describe(self, number: int) -> str:
        """Where the mask is, for a message."""

    def close(self) -> None: ...


class MaskFiles:
    def __init__(self, folder: Path, names: dict[int, str]) -> None:
        self._folder, self._names = folder, names
        self.numbers = sorted(names)

    def read(self, number: int) -> np.ndarray:
        return read_mask(self._folder / self._names[number])

    def describe(self, number: int) -> str:
        return str(self._folder / self._names[number])

    def close(self) -> None:
        pass


class MaskVideo:
    """A video or a TIFF stack. Any order of reading works; ascending order is the fast one."""

    def __init__(self, path: Path, first_frame: int, step: int) -> None:
        self._path = path
        self._source = open_source(path)
        self._first_frame, self._step = first_frame, step
        self.numbers = (first_frame + step * self._source.numbers).tolist()
        self._frames = self._frames_from(0)
        self._position = -1
        self._has_white = False

    def read(self, number: int) -> np.ndarray:
        wanted = (number - self._first_frame) // self._step
        if not 0 < wanted - self._position <= _MOST_FRAMES_TO_SKIP:
            self._frames.close()
            self._frames = self._frames_from(wanted)
        frame = next((frame for frame in self._frames if frame.number >= wanted), None)
        if frame is None or frame.number != wanted:
            raise InputError(f"{self.describe(number)}: the frame is damaged")
        self._position = wanted
        values = grey(frame.pixels(1))
        peak = values.max()
        self._has_white |= peak > 127
        # Lossy video leaves faint traces in empty frames, which could pass for a mask of 0 and 1.
        return np.zeros_like(values) if self._has_white and peak < CDNET_SHADOW else values

    def describe(self, number: int) -> str:
        return f"{self._path}, frame {number}"

    def close(self) -> None:
        self._frames.close()
        self._source.close()

    def _frames_from(self, number: int) -> Generator[Frame, None, None]:
        return self._source.read(np.flatnonzero(self._source.numbers >= number))


def read_mask(path: Path) -> np.ndarray:
    return grey(read_image(path))
