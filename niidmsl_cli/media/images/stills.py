"""Reading and writing single images."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from niidmsl_cli.errors import InputError, OutputError
from niidmsl_cli.imaging.frame import as_samples
from niidmsl_cli.media.limits import check_stored_size
lazy from niidmsl_cli.media.images.tiff import read_still

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
JPEG_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def read_image(path: Path) -> np.ndarray:
    """Upright grey or RGB (height, width, 1 or 3) at full depth, without alpha."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    if data.startswith(TIFF_SIGNATURES):
        return as_samples(read_still(data, str(path)))
    try:
        check_stored_size(str(path), *_claimed_size(data))
        flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
        # libpng would print its own complaint about a file that is cut short.
        is_cut = data.startswith(PNG_SIGNATURE) and data.rfind(b"IEND") < 0
        image = None if is_cut else cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error, struct.error:
        image = None
    if image is None:
        raise InputError(f"{path}: is damaged or not an image")
    image = as_samples(image)
    return image if image.shape[2] == 1 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB, image)


def looks_like_footage(values: np.ndarray) -> bool:
    """A mask is made of flat regions, whatever its labels; a photograph's values are spread."""
    counts = np.unique_counts(values).counts
    return 2 * int(np.sort(counts)[-3:].sum()) < values.size


def _claimed_size(data: bytes) -> tuple[int, int]:
    """Width and height from a PNG, JPEG or BMP header. OpenCV's own limit covers other formats."""
    if data.startswith(PNG_SIGNATURE):
        return struct.unpack_from(">II", data, 16)
    if data.startswith(b"BM"):
        oldest_header = data[14:15] == b"\x0c"
        width, height = struct.unpack_from("<HH" if oldest_header else "<ii", data, 18)
        return width, abs(height)
    if data.startswith(b"\xff\xd8"):
        position = 2
        while data[position : position + 1] == b"\xff":
            marker, length, _, height, width = struct.unpack_from(">BHBHH", data, position + 1)
            if marker in JPEG_FRAME_MARKERS:
                return width, height
            position += 1 if marker == 0xFF else 2 + length
    return 0, 0


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failed write, such as to a full disk, into one line."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error


def write_image(path: Path, image: np.ndarray) -> None:
    """Write grey or RGB in the format that the suffix names."""
    if image.ndim == 3 and image.shape[2] == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    with writing(path):
        path.write_bytes(cv2.imencode(path.suffix, image)[1].data)
