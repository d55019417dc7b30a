"""Where the objects are: boxes as a table, outlines as a video."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from niidmsl_cli.media import Format, Picture, VideoWriter
from niidmsl_cli.report.events import least_area
from niidmsl_cli.report.text import CsvFile
from niidmsl_cli.scene.types import Separation
from niidmsl_cli.settings import Settings

OUTLINE_COLOUR = (0, 255, 64)
# Outlines are drawn in steps of two pixels, the size of a colour sample: one step per this
# many rows of the frame.
ROWS_PER_OUTLINE_STEP = 540


class _Region(NamedTuple):
    x: int
    y: int
    width: int
    height: int
    area: int
    cx: float
    cy: float


def _regions(mask: np.ndarray) -> Iterator[_Region]:
    """The 8-connected regions. Tracing them is much faster than labelling a mostly empty frame."""
    outlines, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for index, outline in enumerate(outlines):
        if family[0, index, 3] >= 0:  # it has a parent, so it is the rim of a hole
            continue
        x, y, width, height = cv2.boundingRect(outline)
        box = mask[y : y + height, x : x + width].copy()  # may hold parts of other regions
        cv2.floodFill(box, None, (outline[0, 0] - (x, y)).tolist(), 1, flags=8)
        moments = cv2.moments((box == 1).view(np.uint8))
        area = moments["m00"]
        centre = round(x + moments["m10"] / area, 2), round(y + moments["m01"] / area, 2)
        yield _Region(x, y, width, height, round(area), *centre)


class BoxWriter:
    """Writes one row per connected region per frame, largest first."""

    def __init__(self, path: Path, format: Format, settings: Settings) -> None:
        self._least_area = least_area(format, settings)
        self._table = CsvFile(path, ("frame", "time", "object", *_Region._fields))

    def add(self, separation: Separation) -> None:
        frame = separation.frame
        regions = sorted(_regions(separation.mask), key=lambda region: -region.area)
        for number, region in enumerate(regions, 1):
            if region.area >= self._least_area:
                self._table.write((frame.number, round(frame.time, 3), number, *region))

    def close(self) -> None:
        self._table.close()


class OverlayVideo:
    """Writes the footage with a line around each object."""

    def __init__(self, path: Path, format: Format, *, live: bool = False) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._colour = format.picture(np.full((2, 2, 3), OUTLINE_COLOUR, np.uint8))
        steps = max(1, round(min(format.width, format.height) / ROWS_PER_OUTLINE_STEP))
        self._brush = np.ones((2 * steps + 1, 2 * steps + 1), np.uint8)
        self._video = VideoWriter(path, format, live=live)

    def add(self, separation: Separation) -> None:
        frame = separation.frame
        self._video.write(self._outlined(frame.picture(), separation.mask), frame.time)

    def close(self) -> None:
        self._video.close()

    def _outlined(self, picture: Picture, mask: np.ndarray) -> Picture:
        """The line lies outside the mask, so that it does not hide a small object."""
        if not cv2.hasNonZero(mask):
            return picture
        rows, columns = picture.u.shape
        even = cv2.copyMakeBorder(
            mask, 0, mask.shape[0] % 2, 0, mask.shape[1] % 2, cv2.BORDER_REPLICATE
        )
        inside = cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA)
        inside = cv2.threshold(inside, 0, 255, cv2.THRESH_BINARY)[1]
        line = cv2.subtract(cv2.dilate(inside, self._brush), inside)
        luma_line = cv2.resize(line, even.shape[::-1], interpolation=cv2.INTER_NEAREST)
        return Picture(
            _painted(picture.y, luma_line[: mask.shape[0], : mask.shape[1]], self._colour.y),
            _painted(picture.u, line, self._colour.u),
            _painted(picture.v, line, self._colour.v),
        )


def _painted(plane: np.ndarray, where: np.ndarray, paint: np.ndarray) -> np.ndarray:
    return cv2.copyTo(np.full(plane.shape, paint[0, 0]), where, plane.copy())
