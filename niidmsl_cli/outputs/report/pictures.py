"""Pictures as data URLs, so that the page is one file."""

import base64

import cv2
import numpy as np

from niidmsl_cli.imaging.resample import resize
from niidmsl_cli.outputs.backdrops import size_within

JPEG_QUALITY = 78


def reduced(image: np.ndarray, side: int) -> np.ndarray:
    return resize(image, *size_within(image.shape, side))


def jpeg_url(image: np.ndarray) -> str:
    return _encoded(image, "jpeg", [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])


def png_url(image: np.ndarray) -> str:
    return _encoded(image, "png", [])


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _encoded(image: np.ndarray, kind: str, options: list[int]) -> str:
    if image.ndim == 3 and image.shape[2] > 1:
        image = cv2.cvtColor(
            image, cv2.COLOR_RGB2BGR if image.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
        )
    return data_url(cv2.imencode(f".{kind}", image, options)[1].tobytes(), kind)
