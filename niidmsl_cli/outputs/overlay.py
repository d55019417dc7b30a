"""The footage with the objects outlined and numbered."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import cv2
import numpy as np

from niidmsl_cli.imaging.format import Format, Picture
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.media.write.video import VideoWriter
from niidmsl_cli.outputs.replay import Replay
from niidmsl_cli.runtime.progress import Progress
from niidmsl_cli.tracking.hindsight import Labelled
from niidmsl_cli.tracking.records import Box

OUTLINE_COLOUR = (0, 255, 64)
# Outlines are drawn in steps of two pixels, the size of a colour sample: one step per this
# many rows of the frame.
ROWS_PER_OUTLINE_STEP = 540
ROWS_PER_FONT_SCALE, LEAST_FONT_SCALE = 1000, 0.35


def draw_overlay(
    path: Path,
    format: Format,
    replay: Replay,
    numbers: np.ndarray,
    boxes: Iterable[Sequence[int]],
    progress: Progress,
) -> None:
    """Of frames that were processed before. `boxes` has rows of frame, track and box, in order."""
    groups = groupby(boxes, itemgetter(0))
    number, rows = next(groups, (np.inf, ()))
    with closing(OverlayVideo(path, format)) as overlay, closing(replay.frames(numbers)) as frames:
        for done, (frame, mask) in enumerate(frames):
            progress("Overlay", done, len(numbers))
            while number < frame.number:
                number, rows = next(groups, (np.inf, ()))
            objects = [(row[1], Box(*row[2:])) for row in (rows if number == frame.number else ())]
            if mask is None:
                mask = np.zeros(format.shape, np.uint8)
                for _, box in objects:
                    cv2.rectangle(mask, box, 255, -1)
            overlay.draw(frame, mask, objects)


class OverlayVideo:
    """Writes the footage with a line around each region, and each track's number above it."""

    def __init__(self, path: Path, format: Format, *, live: bool = False) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._colour = format.picture(np.full((2, 2, 3), OUTLINE_COLOUR, np.uint8))
        steps = max(1, round(min(format.width, format.height) / ROWS_PER_OUTLINE_STEP))
        self._brush = np.ones((2 * steps + 1, 2 * steps + 1), np.uint8)
        self._video = VideoWriter(path, format, live=live)

    def add(self, labelled: Labelled) -> None:
        separation = labelled.separation
        objects = [(one.track, one.box) for one in labelled.objects.values()]
        self.draw(separation.frame, separation.mask, objects)

    def draw(self, frame: Frame, mask: np.ndarray, objects: Iterable[tuple[int, Box]]) -> None:
        picture = self._outlined(frame.picture(), mask)
        self._number(picture, objects)
        self._video.write(picture, frame.time)

    def close(self) -> None:
        self._video.close()

    def _number(self, picture: Picture, objects: Iterable[tuple[int, Box]]) -> None:
        """Dark on a green tag. A picture that has objects is already a copy."""
        height, width = picture.y.shape
        font = cv2.FONT_HERSHEY_SIMPLEX, max(height / ROWS_PER_FONT_SCALE, LEAST_FONT_SCALE)
        planes, paints = ((one.y, one.u, one.v) for one in (picture, self._colour))
        for track, box in objects:
            (across, down), _ = cv2.getTextSize(str(track), *font, 1)
            # In the chroma planes' pixels, which are twice as large.
            columns, rows = across // 2 + 2, down // 2 + 2
            left = max(min(box.x // 2, width // 2 - columns), 0)
            top = max(box.y // 2 - rows - len(self._brush) // 2, 0)
            for plane, paint, scale in zip(planes, paints, (2, 1, 1), strict=True):
                tag = np.s_[
                    scale * top : scale * (top + rows), scale * left : scale * (left + columns)
                ]
                plane[tag] = paint[0, 0]
            corner = 2 * left + 2, 2 * (top + rows) - 2
            cv2.putText(picture.y, str(track), corner, *font, (0,), 1, cv2.LINE_AA)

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
