"""The pixels of a TIFF page, whether it is a still or part of a stack."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG, TiffPage

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.limits import MAX_STORED_PIXELS, check_stored_size

JPEG_COMPRESSIONS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
PLAIN_COLOURS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
BT601_WEIGHTS = (299, 1000, 587, 1000, 114, 1000)  # Fractions, as TIFF stores them.
# For each value of the orientation tag: whether to transpose, then the steps down and across.
ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


@contextmanager
def decoding_errors(label: str) -> Iterator[None]:
    """tifffile and its codecs raise all kinds of exception on damaged files."""
    try:
        yield
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError(
            f"{label}: this kind of TIFF is not read ({error}); save it as RGB"
        ) from error
    except Exception as error:
        raise InputError(f"{label}: is damaged") from error


def read_still(data: bytes, label: str) -> np.ndarray:
    """The first image that is not a preview."""
    with decoding_errors(label), tifffile.TiffFile(io.BytesIO(data), is_ome=False) as file:
        pages = (page.aspage() for page in file.pages)
        page = next((page for page in pages if not page.is_reduced), file.pages.first)
        check_stored_size(label, page.imagewidth, page.imagelength)
        return read_page(page)


def read_page(page: TiffPage, following: int | None = None) -> np.ndarray:
    """Upright (height, width, samples), grey or RGB first.

    `following` picks one of the plain images that follow the page's own without a description.
    """
    if not 0 < page.size <= 4 * MAX_STORED_PIXELS:
        raise ValueError(f"impossible shape {page.shape}")
    file = page.parent.filehandle
    if following is not None:
        assert page.dtype is not None
        file.seek(page.dataoffsets[0] + following * page.nbytes)
        stored_type = page.parent.byteorder + page.dtype.char
        image = file.read_array(stored_type, page.size).reshape(page.shape)
    else:
        size = os.fstat(file.fileno()).st_size if file.is_file else file.size
        if max(np.add(page.dataoffsets, page.databytecounts)) > size:
            raise ValueError("cut short")  # Newer versions of tifffile would pad it with black.
        image = _subsampled(page) if _has_chroma_blocks(page) else page.asarray(maxworkers=1)
    if "S" in page.axes:
        image = np.moveaxis(image, page.axes.index("S"), -1)
    image = _grey_or_rgb(page, image.reshape(page.imagelength, page.imagewidth, -1))
    transposed, down, across = ORIENTATIONS.get(page.tags.valueof("Orientation"), (False, 1, 1))
    return (image.swapaxes(0, 1) if transposed else image)[::down, ::across]


def _grey_or_rgb(page: TiffPage, image: np.ndarray) -> np.ndarray:
    first = page.parent.pages.first
    # Microscopy programs store their display's look-up table as a palette or as MinIsWhite.
    is_measured = first.is_imagej or first.is_ome
    has_table = page.photometric in (PHOTOMETRIC.PALETTE, PHOTOMETRIC.MINISWHITE)
    if is_measured and has_table and page.bitspersample >= 8:
        return image
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        shift = 8 if page.colormap.max() > 255 else 0  # Some writers store 8-bit colours.
        return (page.colormap.T >> shift).astype(np.uint8)[image[:, :, 0]]
    white = 2 ** int(np.max(page.bitspersample)) - 1 if image.dtype.kind != "f" else 1
    if white < 255 and image.dtype.kind in "bu":
        image, white = (image * (255 / white)).round().astype(np.uint8), 255
    match page.photometric:
        case PHOTOMETRIC.MINISWHITE:
            return ~image if image.dtype.kind == "i" else white - image
        case PHOTOMETRIC.YCBCR if not _is_decoded_to_rgb(page):
            return _from_ycbcr(page, image, white) if image.shape[2] >= 3 else image
        case PHOTOMETRIC.SEPARATED if image.shape[2] >= 4:
            light = white - image.astype(np.float32)
            return _as_stored(light[:, :, :3] * light[:, :, 3:4] / white, image, white)
        case PHOTOMETRIC.CIELAB if image.shape[2] >= 3 and image.dtype.kind == "u":
            chroma = image[:, :, 1:3].astype(f"i{image.itemsize}") * (256 / (white + 1))
            lab = np.dstack([image[:, :, 0] * (100 / white), chroma]).astype(np.float32)
            return _as_stored(cv2.cvtColor(lab, cv2.COLOR_Lab2RGB) * white, image, white)
        case kind if kind not in (*PLAIN_COLOURS, PHOTOMETRIC.YCBCR, PHOTOMETRIC.PALETTE):
            raise NotImplementedError(f"colour space {getattr(kind, 'name', kind)}")
    return image


def _is_decoded_to_rgb(page: TiffPage) -> bool:
    return page.compression in JPEG_COMPRESSIONS and page.planarconfig == PLANARCONFIG.CONTIG


def _has_chroma_blocks(page: TiffPage) -> bool:
    is_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.samplesperpixel == 3
    return is_ycbcr and page.compression not in JPEG_COMPRESSIONS and page.subsampling != (1, 1)


def _subsampled(page: TiffPage) -> np.ndarray:
    """tifffile leaves this undecoded: blocks of luma, each followed by its Cb and Cr."""
    if page.is_tiled or page.planarconfig != PLANARCONFIG.CONTIG or page.bitspersample != 8:
        raise NotImplementedError("subsampled YCbCr in tiles, planes or more than 8 bits")
    if page.predictor != 1:
        raise NotImplementedError("subsampled YCbCr with a predictor")
    across, down = page.subsampling or (2, 2)
    rows, columns = math.ceil(page.imagelength / down), math.ceil(page.imagewidth / across)
    decompress = tifffile.TIFF.DECOMPRESSORS[page.compression]
    strips = page.parent.filehandle.read_segments(page.dataoffsets, page.databytecounts, sort=False)
    data = b"".join(decompress(strip) for strip, _ in strips)
    count = rows * columns * (across * down + 2)
    blocks = np.frombuffer(data, np.uint8, count).reshape(rows, columns, -1)
    luma = blocks[:, :, :-2].reshape(rows, columns, down, across).swapaxes(1, 2)
    chroma = blocks[:, :, -2:].repeat(down, axis=0).repeat(across, axis=1)
    return np.dstack([luma.reshape(chroma.shape[:2]), chroma])[
        : page.imagelength, : page.imagewidth
    ]


def _from_ycbcr(page: TiffPage, image: np.ndarray, white: int) -> np.ndarray:
    """As in section 21 of the TIFF 6.0 specification."""
    middle = (white + 1) // 2
    full_range = (0, 1, white, 1, *(middle, 1, white, 1) * 2)
    zeros, tops = _fractions(page, "ReferenceBlackWhite", full_range).reshape(3, 2).T
    spans = np.array([white, middle - 1, middle - 1], np.float32)
    luma, cb, cr = np.moveaxis((image[:, :, :3] - zeros) * (spans / (tops - zeros)), 2, 0)
    of_red, of_green, of_blue = _fractions(page, "YCbCrCoefficients", BT601_WEIGHTS)
    red, blue = luma + cr * (2 - 2 * of_red), luma + cb * (2 - 2 * of_blue)
    green = (luma - of_red * red - of_blue * blue) / of_green
    return _as_stored(np.dstack([red, green, blue]), image, white)


def _fractions(page: TiffPage, tag: str, default: tuple[int, ...]) -> np.ndarray:
    parts = np.array(page.tags.valueof(tag, default), np.float32)
    return parts[::2] / parts[1::2]


def _as_stored(rgb: np.ndarray, stored: np.ndarray, white: int) -> np.ndarray:
    return rgb if stored.dtype.kind == "f" else rgb.round().clip(0, white).astype(stored.dtype)
