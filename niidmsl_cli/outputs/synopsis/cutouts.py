"""The objects cut out of the footage. They wait in a file, as there may be gigabytes of them."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from typing import IO, NamedTuple

import cv2
import numpy as np

from niidmsl_cli.outputs.replay import Replay
from niidmsl_cli.outputs.synopsis.tubes import BOX, CORNER, FRAME, Tube
from niidmsl_cli.runtime.progress import Progress

MARGIN = 4  # pixels of the synopsis around a box, over which its edge fades
JPEG_OPTIONS = [cv2.IMWRITE_JPEG_QUALITY, 92]


class Cutout(NamedTuple):
    x: int
    y: int
    pixels: np.ndarray  # RGB
    opacity: np.ndarray  # float32
    time: float


class Cutouts:
    """`scale` is the synopsis's size over the masks'."""

    def __init__(self, file: IO[bytes], scale: float) -> None:
        self._file, self._scale = file, scale
        self._places: dict[
            int, np.ndarray
        ] = {}  # by track: each row's x, y, time, offset and sizes

    def cut(self, tubes: Sequence[Tube], replay: Replay, progress: Progress) -> None:
        wanted = defaultdict(list)
        for tube in tubes:
            self._places[tube.path.track] = np.zeros((len(tube.rows), 6))
            for frame in np.unique(tube.rows[:, FRAME]).tolist():
                wanted[frame].append(tube)
        with closing(replay.frames(np.array(sorted(wanted), np.int64))) as frames:
            for done, (frame, mask) in enumerate(frames):
                progress("Synopsis", done, len(wanted))
                rgb = frame.format.rgb(frame.picture())
                for tube in wanted[frame.number]:
                    rows = tube.rows[:, FRAME] == frame.number
                    x, y, *stored = self._store(tube.rows[rows][0], rgb, mask)
                    self._places[tube.path.track][rows] = x, y, frame.time, *stored

    def of(self, tube: Tube, row: int) -> Cutout | None:
        """None if its frame could not be read."""
        x, y, time, offset, *sizes = self._places[tube.path.track][row].tolist()
        if not all(sizes):
            return None
        self._file.seek(int(offset))
        stored = (np.frombuffer(self._file.read(int(size)), np.uint8) for size in sizes)
        pixels, shape = (cv2.imdecode(one, cv2.IMREAD_UNCHANGED) for one in stored)
        assert pixels is not None and shape is not None
        opacity = cv2.blur(cv2.dilate(shape, np.ones((3, 3), np.uint8)), (3, 3)) / np.float32(255)
        return Cutout(int(x), int(y), pixels, opacity, time)

    def _store(self, row: np.ndarray, rgb: np.ndarray, mask: np.ndarray | None) -> tuple[int, ...]:
        margin = round(MARGIN / self._scale)
        x, y, width, height = row[BOX].tolist()
        left, top = (
            int(np.clip(one - margin, 0, side - 1))
            for one, side in zip((x, y), rgb.shape[1::-1], strict=True)
        )
        window = np.s_[
            top : max(y + height + margin, top + 1), left : max(x + width + margin, left + 1)
        ]
        shape = np.zeros(rgb[window].shape[:2], np.uint8)
        cv2.rectangle(shape, (x - left, y - top, width, height), 255, -1)
        if mask is not None:
            shape &= mask[window]
        size = np.ceil(np.multiply(shape.shape[::-1], self._scale)).astype(int).tolist()
        pixels, outline = (
            cv2.resize(one, size, interpolation=cv2.INTER_AREA) for one in (rgb[window], shape)
        )
        offset = self._file.tell()
        encoded = cv2.imencode(".jpg", pixels, JPEG_OPTIONS)[1], cv2.imencode(".png", outline)[1]
        corner = (row[CORNER] + (left - x, top - y)) * self._scale
        return *corner.round(), offset, *(self._file.write(one.tobytes()) for one in encoded)
