"""A small picture of an object and its surroundings."""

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
    side = max(round(CONTEXT * max(box.width, box.height)), LEAST_CROP_SIDE)
    # In the chroma planes' pixels, which are twice as large.
    rows = _around(box.y + box.height / 2, side, format.height)
    columns = _around(box.x + box.width / 2, side, format.width)
    luma = picture.y[2 * rows.start : 2 * rows.stop, 2 * columns.start : 2 * columns.stop]
    rgb = format.rgb(Picture(luma, picture.u[rows, columns], picture.v[rows, columns]))
    shape = np.array([rgb.shape[1] * float(format.pixel_aspect), rgb.shape[0]])
    width, height = np.ceil(shape * min(1, SIDE / shape.max())).astype(int).tolist()
    small = cv2.cvtColor(resize(rgb, width, height), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", small, JPEG_OPTIONS)[1].tobytes()


def _around(centre: float, side: int, limit: int) -> slice:
    start = max(0, min(round(centre - side / 2), limit - side))
    return slice(start // 2, (min(start + side, limit) + 1) // 2)
