"""A small picture of an object and its surroundings."""

import math

import cv2
import numpy as np

from niidmsl_cli.imaging.format import Format, Picture
from niidmsl_cli.imaging.resample import resize
from niidmsl_cli.tracking.records import Box

SIDE = 112
JPEG_OPTIONS = [cv2.IMWRITE_JPEG_QUALITY, 70, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
CONTEXT = 1.4  # the picture's side over the object's
LEAST_CROP_SIDE = 48  # pixels of the frame, so that a tiny object is seen in its place


def crop(picture: Picture, format: Format, box: Box) -> bytes:
    """JPEG. It is square unless the frame is too narrow for that."""
    rows, columns = _window(format, box)
    luma = picture.y[2 * rows.start : 2 * rows.stop, 2 * columns.start : 2 * columns.stop]
    rgb = format.rgb(Picture(luma, picture.u[rows, columns], picture.v[rows, columns]))
    shape = np.array([rgb.shape[1] * float(format.pixel_aspect), rgb.shape[0]])
    width, height = np.ceil(shape * min(1, SIDE / shape.max())).astype(int).tolist()
    small = cv2.cvtColor(resize(rgb, width, height), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", small, JPEG_OPTIONS)[1].tobytes()


def place_in_crop(format: Format, box: Box) -> Box:
    """In per cent of the picture that `crop` makes of it."""
    rows, columns = _window(format, box)
    across, down = (50 / (one.stop - one.start) for one in (columns, rows))
    x, y = box.x - 2 * columns.start, box.y - 2 * rows.start
    width, height = math.ceil(box.width * across), math.ceil(box.height * down)
    return Box(round(x * across), round(y * down), width, height)


def _window(format: Format, box: Box) -> tuple[slice, slice]:
    """In the chroma planes' pixels, which are twice as large."""
    side = max(round(CONTEXT * max(box.width, box.height)), LEAST_CROP_SIDE)
    rows = _around(box.y + box.height / 2, side, format.height)
    return rows, _around(box.x + box.width / 2, side, format.width)


def _around(centre: float, side: int, limit: int) -> slice:
    start = max(0, min(round(centre - side / 2), limit - side))
    return slice(start // 2, (min(start + side, limit) + 1) // 2)
