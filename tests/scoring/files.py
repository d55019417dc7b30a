"""Small masks on disk."""

import av
import cv2
import numpy as np

WIDTH, HEIGHT = 32, 24


def bar(number, value=255):
    """A mask that tells its frame number: a 4-row bar that is `number % 20 + 1` pixels long."""
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[4:8, : number % 20 + 1] = value
    return mask


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())
    return path


def save_bars(folder, pattern, numbers):
    for number in numbers:
        save(folder / pattern.format(number), bar(number))
    return folder


def save_video(path, masks):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", 25, pix_fmt="gray", width=WIDTH, height=HEIGHT)
        for mask in masks:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(mask, "gray")))
        container.mux(stream.encode())
    return path


def photograph(seed=0):
    return np.random.default_rng(seed).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
