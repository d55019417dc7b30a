"""Pictures as data URLs, so that the page is one file."""

import base64
import math

import cv2
import numpy as np

JPEG_QUALITY = 78


def reduced(image: np.ndarray, side: int) -> np.ndarray:
    height, width = image.shape[:2]
    scale = side / max(height, width)
    if scale >= 1:
        return image
    size = (math.ceil(width * scale), math.ceil(height * scale))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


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
