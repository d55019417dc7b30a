"""What all stored footage has in common, whatever holds it."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from fractions import Fraction
from typing import Self

import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.channels import with_levels
from niidmsl_cli.imaging.following import LevelFollower
from niidmsl_cli.imaging.format import DEFAULT_RATE, Format
from niidmsl_cli.imaging.frame import Frame, Planar, Raster
from niidmsl_cli.imaging.levels import find_levels
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.media.limits import scaled_size
from niidmsl_cli.media.time.clock import Clock

# Frames looked at before calling footage grey, and for the levels of deep footage.
COLOUR_PROBES = 48
LEVEL_PROBES = 12


class Footage:
    """A stored source or a live stream."""

    format: Format
    decoder_threads = 1

    def __init__(self, name: str, label: str) -> None:
        self.name = name  # For the camera's output folder.
        self.label = label  # For messages: the path as given, or a URL without its secrets.
        self.damaged = False
        self.is_timed = True  # False if its rate is only assumed.
        self.clock = Clock()
        self._warnings: dict[str, str] = {}
        self._stored_size = (0, 0)
        self.measured: set[int] = set()  # The sensors whose levels only their values can tell.
        self._followers: dict[int, LevelFollower] = {}

    @property
    def warnings(self) -> list[str]:
        """What the user should know, one line for each kind of trouble. Grows while reading."""
        return list(self._warnings.values())

    def place_of(self, number: int, time: float) -> tuple[str, float] | tuple[None, None]:
        """The name of the file that holds a frame, and the frame's time within that file."""
        return None, None

    def follow_levels(self, are_known: bool) -> None:
        """From now on, change the format's levels when the frames show that they are wrong."""
        sensors = self.format.sensors
        self._followers = {n: LevelFollower(sensors[n].levels, are_known) for n in self.measured}

    def close(self) -> None:
        """Release whatever is held open between reads."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _warn(self, kind: str, message: str) -> None:
        self._warnings[kind] = f"{self.label}: {message}"

    def _given_or_assumed_rate(self, fps: float | None) -> Fraction:
        if fps is not None:
            return Fraction(fps).limit_denominator(100_000) or Fraction(1, 100_000)
        self.is_timed = False
        self._warn("rate", f"no timestamps; assumed {DEFAULT_RATE} frames/s (set it with --fps)")
        return DEFAULT_RATE

    def _scaled(self, stored: Format, scale: float) -> Format:
        self._stored_size = stored.width, stored.height
        width, height = scaled_size(self.label, stored.width, stored.height, scale)
        size = stored.pixel_size
        size = size and (size[0] * (stored.width / width), size[1] * (stored.height / height))
        return replace(stored, width=width, height=height, scale=scale, pixel_size=size)

    def _set_channels(self, names: Sequence[str], probes: Iterable[Raster]) -> None:
        """Make each channel a view with levels of its own."""
        grey, views = replace(self.format, channels=1), {}
        by_channel = zip(*(raster.sensors for raster in probes), strict=True)
        for name, planes in zip(names, by_channel, strict=True):
            images = (plane.pixels(grey, 1) for plane in planes)
            views[name] = replace(grey, levels=find_levels(images)) if planes[0].is_deep else grey
            self.measured |= {len(views) - 1} if planes[0].is_deep else set()
        self.format = replace(self.format, channels=3, views=views)

    def _set_levels(self, first: Raster, probes: Iterable[Raster]) -> None:
        if not first.is_deep:
            return
        if isinstance(first, Planar) and self.format.channels == 3 and first.bits < 16:
            # Colour video from a camera, whose standard says what black and white are.
            levels = 0.0, 2.0**first.bits - 1
        else:
            levels = find_levels(raster.pixels(self.format, 1) for raster in probes)
            self.measured = {0}
        self.format = replace(self.format, levels=levels)

    def _frame(self, number: int, time: float, raster: Raster, is_frozen: bool = False) -> Frame:
        if raster.size != self._stored_size:
            first, other = ("{}x{}".format(*size) for size in (self._stored_size, raster.size))
            change = f"the frame size changes to {other}; rescaled to the first, {first}"
            self._note_size(number, time, change)
        if raster.size != (self.format.width, self.format.height):
            raster = raster.resized(self.format.width, self.format.height)
        if self._followers:
            self._follow(raster, is_frozen)
        return Frame(number, time, raster, self.format)

    def _follow(self, raster: Raster, is_frozen: bool) -> None:
        sensors = self.format.sensors
        levels = [sensor.levels for sensor in sensors]
        for index, follower in self._followers.items():
            image = raster.sensors[index].pixels(sensors[index], 1)
            levels[index] = follower.follow(image, is_frozen)
        if levels != [sensor.levels for sensor in sensors]:
            self.format = with_levels(self.format, levels)

    def _note_size(self, number: int, time: float, change: str) -> None:
        self._warn("size", change)


class Source(Footage, ABC):
    """Footage that can be read in any selection, any number of times, also from several threads."""

    numbers: np.ndarray  # int64, ascending
    times: np.ndarray  # float64 seconds from the first frame, ascending

    def __init__(self, name: str, label: str) -> None:
        super().__init__(name, label)
        self.is_incomplete = False  # Frames may be missing that `numbers` does not have.
        self._damaged_numbers: set[int] = set()
        self._failure: str | None = None  # Why the first unreadable frame is so, if known.

    def read(self, indices: Iterable[int] | np.ndarray) -> Generator[Frame]:
        """The frames at ascending positions in `numbers`, leaving out those that are lost."""
        wanted = indices if isinstance(indices, np.ndarray) else np.fromiter(indices, np.int64)
        if np.any(wanted[1:] <= wanted[:-1]):
            wanted = np.unique(wanted)
        with closing(self._rasters(wanted)) as rasters:
            for index, raster in rasters:
                yield self._frame(int(self.numbers[index]), float(self.times[index]), raster)

    @contextmanager
    def unreported(self) -> Iterator[None]:
        """What is wrong with the frames read meanwhile is forgotten, until they are read again."""
        known = self.damaged, set(self._damaged_numbers), dict(self._warnings)
        yield
        self.damaged, self._damaged_numbers, self._warnings = known

    def keyframes(self, end: int) -> np.ndarray:
        """The positions before `end` that decoding can start from, if it cannot start anywhere."""
        return np.zeros(0, np.int64)

    @abstractmethod
    def _rasters(self, indices: np.ndarray) -> Generator[tuple[int, Raster]]:
        """Decode the frames at these positions, calling `_note_damage` for each bad one."""

    def _first_raster(self) -> Raster:
        with closing(self._rasters(np.arange(len(self.numbers)))) as rasters:
            for _, raster in rasters:
                return raster
        raise InputError(self._failure or f"{self.label}: is damaged; no frame can be decoded")

    def _settle_format(self, stored: Format, first: Raster, scale: float) -> None:
        """Complete the format with what only the pixels can tell."""
        self.format = self._scaled(stored, scale)
        if stored.channels == 3 and not first.has_colour():
            probes = self._probes(COLOUR_PROBES)
            if not any(raster.has_colour() for raster in probes):
                self.format = replace(self.format, channels=1)
        self._set_levels(first, self._probes(LEVEL_PROBES))

    def _probes(self, count: int) -> Generator[Raster]:
        found = False
        for _, raster in self._rasters(spread(len(self.numbers), count)):
            found = True
            yield raster
        if not found:
            yield self._first_raster()

    def is_damaged(self, number: int) -> bool:
        """Whether a frame that has been read was lost or patched up."""
        return number in self._damaged_numbers

    def troubles(self, first: int, last: int) -> tuple[list[int], list[str]]:
        """The damaged frames between these numbers, and the warnings that do not count those."""
        numbers = sorted(number for number in self._damaged_numbers if first <= number <= last)
        return numbers, self.warnings[: -1 if self._damaged_numbers else None]

    def adopt_damage(self, numbers: Sequence[int]) -> None:
        """Another process has found these frames damaged."""
        self.damaged |= bool(numbers)
        self._damaged_numbers.update(numbers)

    def _note_damage(self, index: int) -> None:
        self.damaged = True
        self._damaged_numbers.add(int(self.numbers[index]))

    @property
    def warnings(self) -> list[str]:
        numbers = sorted(self._damaged_numbers)
        if not numbers:
            return super().warnings
        damage = f"{len(numbers)} of {len(self.numbers)} frames are damaged or unreadable"
        return [*super().warnings, f"{self.label}: {damage}: {describe_runs(numbers)}"]


def describe_runs(numbers: list[int], most: int = 5) -> str:
    """Such as `3, 7-9`."""
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    texts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs[:most]]
    return ", ".join(texts) + (" and more" if len(runs) > most else "")
