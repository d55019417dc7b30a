"""A camera's named zones and lines, and the file that gives them."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from niidmsl_cli.errors import InputError, UsageError
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.media.roi import FARTHEST_CORNER, scaled_corners
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.options.values import did_you_mean

MOST_SHAPES, MOST_CORNERS = 2000, 1000  # the largest plates have 1,536 wells
MOST_FILE_BYTES = 20_000_000
# An object has left a line or a zone behind once it is this many times its size away.
CLEARANCE = 0.5
_KEYS = ("zones", "lines", "scenes")
_EXAMPLE = '{"zones": {"gate": [[x, y], [x, y], [x, y]]}, "lines": {"door": [[x, y], [x, y]]}}'


@dataclass(frozen=True, eq=False)
class Shape:
    name: str
    points: np.ndarray  # (n, 2), in the pixels of the masks
    scenes: tuple[int, ...]  # in which it applies; all of them if there are none

    def applies(self, scenes: np.ndarray | int) -> np.ndarray | bool:
        return np.isin(scenes, self.scenes) if self.scenes else True

    def depths(self, places: np.ndarray) -> np.ndarray:
        """How far each x + iy lies inside a zone; negative outside it."""
        outline = self.points.astype(np.float32)
        points = zip(places.real.tolist(), places.imag.tolist(), strict=True)
        return np.array([cv2.pointPolygonTest(outline, point, True) for point in points])


@dataclass(frozen=True)
class Layout:
    zones: list[Shape] = field(default_factory=list)
    lines: list[Shape] = field(default_factory=list)
    text: str | None = None  # as JSON, in the input's pixels

    def __bool__(self) -> bool:
        return bool(self.zones or self.lines)

    def unseen(self, width: int, height: int) -> list[str]:
        """The names of those that lie wholly beside a frame of this size."""
        return [
            one.name
            for one in (*self.zones, *self.lines)
            if (one.points.min(axis=0) >= (width, height)).any() or min(one.points.max(axis=0)) < -1
        ]


def check_layout(name: str, layout: Layout, format: Format, settings: Settings) -> list[str]:
    """Warnings."""
    if settings.bin and settings.bin < 1 / format.rate - 1e-6:
        raise UsageError(f"--bin is shorter than the {float(1 / format.rate):g}s between frames")
    beside = ", ".join(layout.unseen(format.width, format.height))
    return [f"{name}: these zones or lines lie outside the frame: {beside}"] if beside else []


def check_bin(layouts: Sequence[Layout], settings: Settings) -> None:
    if (settings.bin or settings.zones) and not any(layouts):
        raise UsageError("there is nothing to count; give --zones a file with a zone or a line")


def read_layout(path: Path, scale: float) -> Layout:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    if len(content) > MOST_FILE_BYTES:
        raise InputError(f"{path}: is too large to be a file of zones")
    try:
        return parse_layout(content, scale)
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON in UTF-8 or UTF-16: {error}") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def parse_layout(text: str | bytes, scale: float) -> Layout:
    content = json.loads(text, object_pairs_hook=_without_repeats)
    if not isinstance(content, dict) or "polygons" in content:
        raise ValueError(f"expected named zones and lines, such as {_EXAMPLE}")
    for key, named in content.items():
        if key not in _KEYS:
            raise ValueError(f"unknown key '{key}'; {did_you_mean(key, _KEYS)}")
        if not isinstance(named, dict):
            raise ValueError(f"the {key} need names, as in {_EXAMPLE}")
    zones, lines, scenes = (content.get(key, {}) for key in _KEYS)
    if len(zones) + len(lines) > MOST_SHAPES:
        raise ValueError(f"the limit is {MOST_SHAPES:,} zones and lines")
    if not all(name.strip() for name in zones | lines):
        raise ValueError("a zone or a line has an empty name")
    for name, numbers in scenes.items():
        if name not in zones | lines:
            raise ValueError(
                f"scenes: no zone or line '{name}'; {did_you_mean(name, zones | lines)}"
            )
        if not (isinstance(numbers, list) and all(type(one) is int for one in numbers)):
            raise ValueError(f"scenes: '{name}' needs a list of scenes' numbers, such as [1, 3]")
    corners = {name: _zone(name, points) for name, points in zones.items()}
    ends = {name: _line(name, points) for name, points in lines.items()}
    if (every := [*corners.values(), *ends.values()]) and np.abs(np.vstack(every)).max() <= 1:
        raise ValueError("give the points in pixels, not as fractions of the frame")

    def shapes(named: dict[str, np.ndarray]) -> list[Shape]:
        return [
            Shape(name, scaled_corners(points, scale), tuple(scenes.get(name, ())))
            for name, points in named.items()
        ]

    return Layout(shapes(corners), shapes(ends), json.dumps(content))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the name '{name}' is given {count} times")
    return dict(pairs)


def _zone(name: str, given: Any) -> np.ndarray:
    corners = _points(given)
    if not 3 <= len(corners) <= MOST_CORNERS:
        raise ValueError(f"zone '{name}': expected 3 to {MOST_CORNERS:,} [x, y] corners in pixels")
    if np.linalg.matrix_rank(corners - corners[0]) < 2:
        raise ValueError(f"zone '{name}': its corners enclose nothing")
    return corners


def _line(name: str, given: Any) -> np.ndarray:
    ends = _points(given)
    if len(ends) != 2 or np.array_equal(*ends):
        raise ValueError(f"line '{name}': expected two different [x, y] points in pixels")
    return ends


def _points(given: Any) -> np.ndarray:
    """None at all, unless every one is sound."""
    try:
        points = np.array(given, float)
    except ValueError, TypeError, OverflowError:
        return np.empty(0)
    is_sound = points.shape[1:] == (2,) and (np.abs(points) < FARTHEST_CORNER).all()
    return points if is_sound else np.empty(0)
