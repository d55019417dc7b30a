"""Where the objects are: boxes as a table, outlines as a video."""

from pathlib import Path

import cv2
import numpy as np

from niidmsl_cli.media import Format, Picture, VideoWriter
from niidmsl_cli.report.events import least_area
from niidmsl_cli.report.text import CsvFile
from niidmsl_cli.scene.types import Separation
from niidmsl_cli.settings import Settings

BOX_COLUMNS = ("frame", "time", "object", "x", "y", "width", "height", "area", "cx", "cy")
OUTLINE_COLOUR = (0, 255, 64)
# Outlines are drawn in steps of two pixels, the size of a colour sample: one step per this
# many rows of the frame.
ROWS_PER_OUTLINE_STEP = 540


class BoxWriter:
    """Writes one row per connected region per frame, largest first."""

    def __init__(self, path: Path, format: Format, settings: Settings) -> None:
        self._least_area = least_area(format, settings)
        self._table = CsvFile(path, BOX_COLUMNS)

    def add(self, separation: Separation) -> None:
        left, top, width, height = cv2.boundingRect(separation.mask)
        if not width:
            return
        crop = separation.mask[top : top + height, left : left + width]
        _, _, boxes, centres = cv2.connectedComponentsWithStats(crop, connectivity=8)
        boxes[:, :2] += (left, top)
        centres = (centres + np.array((left, top))).round(2)
        areas = boxes[:, cv2.CC_STAT_AREA]
        regions = 1 + np.flatnonzero(areas[1:] >= self._least_area)  # region 0 is the background
        frame = separation.frame
        for number, region in enumerate(sorted(regions, key=lambda region: -areas[region]), 1):
            self._table.write(
                (frame.number, round(frame.time, 3), number, *boxes[region], *centres[region])
            )

    def close(self) -> None:
        self._table.close()


class OverlayVideo:
    """Writes the footage with a line around each object."""

    def __init__(self, path: Path, format: Format) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._colour = format.picture(np.full((2, 2, 3), OUTLINE_COLOUR, np.uint8))
        steps = max(1, round(min(format.width, format.height) / ROWS_PER_OUTLINE_STEP))
        self._brush = np.ones((2 * steps + 1, 2 * steps + 1), np.uint8)
        self._video = VideoWriter(path, format)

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
