"""The footage with the objects outlined."""

from pathlib import Path

import cv2
import numpy as np

from niidmsl_cli.imaging.format import Format, Picture
from niidmsl_cli.media.write.video import VideoWriter
from niidmsl_cli.scene.types import Separation

OUTLINE_COLOUR = (0, 255, 64)
# Outlines are drawn in steps of two pixels, the size of a colour sample: one step per this
# many rows of the frame.
ROWS_PER_OUTLINE_STEP = 540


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
