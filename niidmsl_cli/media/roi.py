"""Regions of interest, from a rectangle, a mask image or polygons in JSON."""

import json
from pathlib import Path

import cv2
import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.resample import resize
from niidmsl_cli.media.images.stills import looks_like_footage, read_image
from niidmsl_cli.options.values import Rectangle

SUBPIXEL_BITS = 8
FARTHEST_CORNER = 100_000
ASPECT_TOLERANCE = 0.02


def read_roi(region: Path | Rectangle, format: Format) -> np.ndarray:
    """uint8 (height, width): 255 inside the region, 0 outside.

    `region` describes the upright input at its own size, whatever `--scale` is.
    """
    if isinstance(region, Rectangle):
        roi = _from_rectangle(region, format)
    elif region.suffix.lower() == ".json":
        roi = _from_polygons(region, format)
    else:
        roi = _from_image(region, format)
    if not roi.any():
        raise InputError(f"{region}: the region of interest holds no pixel of the frame")
    return roi


def scaled_corners(corners: np.ndarray, scale: float) -> np.ndarray:
    """From the input's pixels to the masks'. Both count from the centre of the first pixel."""
    return (corners + 0.5) * scale - 0.5


def _from_rectangle(box: Rectangle, format: Format) -> np.ndarray:
    edges = box.x, box.y, box.x + box.width, box.y + box.height
    left, top, right, bottom = (round(edge * format.scale) for edge in edges)
    roi = np.zeros((format.height, format.width), np.uint8)
    roi[top:bottom, left:right] = 255
    return roi


def _from_image(path: Path, format: Format) -> np.ndarray:
    brightness = read_image(path).max(axis=2)
    if looks_like_footage(brightness):
        raise InputError(f"{path}: is a picture, not a mask; paint the region white on black")
    height, width = brightness.shape
    inside = (brightness > brightness.max() / 2) * np.uint8(255)
    stretch = (width / height) / (format.width / format.height)
    rounding = 1 / min(format.width, format.height)
    if abs(stretch - 1) > ASPECT_TOLERANCE + rounding and not inside.all():
        raise InputError(
            f"{path}: is {width}x{height}, which is not the shape of the "
            f"{format.width}x{format.height} frames; draw the region on one of them"
        )
    return (resize(inside, format.width, format.height) > 127) * np.uint8(255)


def _from_polygons(path: Path, format: Format) -> np.ndarray:
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid UTF-8 JSON: {error}") from error
    try:
        polygons = _polygons(content)
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise InputError(
            f"{path}: expected a list of polygons, each of three or more [x, y] corners in pixels"
        ) from error
    if all(np.abs(corners).max() <= 1 for corners in polygons):
        raise InputError(f"{path}: give the corners in pixels, not as fractions of the frame")
    roi = np.zeros((format.height, format.width), np.uint8)
    for corners in polygons:
        fixed_point = (
            (scaled_corners(corners, format.scale) * 2**SUBPIXEL_BITS).round().astype(np.int32)
        )
        # One at a time, or overlapping polygons would cancel out.
        cv2.fillPoly(roi, [fixed_point], 255, shift=SUBPIXEL_BITS)
    return roi


def _polygons(content: list | dict) -> list[np.ndarray]:
    """One polygon, a list of them, or that list under the key `polygons`."""
    listed = content["polygons"] if isinstance(content, dict) else content
    is_single = not isinstance(listed[0][0], list)
    polygons = [np.array(corners, np.float64) for corners in ([listed] if is_single else listed)]
    for corners in polygons:
        is_near = np.all(np.abs(corners) < FARTHEST_CORNER)
        if corners.shape[1:] != (2,) or len(corners) < 3 or not is_near:
            raise ValueError("not a polygon")
    return polygons
