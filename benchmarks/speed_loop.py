"""`speed_loop.py VIDEO WIDTH HEIGHT`: the processor time of `Subtractor.apply` beside MOG2's."""

import itertools
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from benchmarks.speed_peer import frames
from niidmsl_cli import Subtractor

MOST_FRAMES = 1700


def milliseconds(apply: Callable[[np.ndarray], object], footage: Path, size: list[int]) -> float:
    """For each frame, with the refits on their own thread but without the decoding."""
    reading, count, started = 0.0, 0, time.process_time()
    images = itertools.islice(frames(footage), MOST_FRAMES)
    while True:
        before = time.thread_time()
        if (image := next(images, None)) is None:
            return 1000 * (time.process_time() - started - reading) / count
        image = cv2.resize(image, size)
        reading, count = reading + time.thread_time() - before, count + 1
        apply(image)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    footage, size = Path(sys.argv[1]), list(map(int, sys.argv[2:]))
    methods = {"Subtractor": Subtractor(bgr=True), "MOG2": cv2.createBackgroundSubtractorMOG2()}
    print(
        json.dumps({name: milliseconds(one.apply, footage, size) for name, one in methods.items()})
    )
