"""`speed_loop.py FOOTAGE`: the processor time of `Subtractor.apply` beside `MOG2.apply`."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from benchmarks.speed_peer import frames
from niidmsl_cli import Subtractor

# By this frame, the fits with which a new scene begins are over.
SETTLED = 300


def milliseconds(apply: Callable[[np.ndarray], object], footage: Path) -> dict[str, float]:
    """For each frame, with the refits on their own thread but without the decoding."""
    totals, reading, ended = [time.process_time()], 0.0, time.thread_time()
    for image in frames(footage):
        reading += time.thread_time() - ended
        apply(image)
        ended = time.thread_time()
        totals.append(time.process_time() - reading)
    each = 1000 * np.diff(totals)
    return {"all": each.mean(), "settled": each[SETTLED:].mean()}


if __name__ == "__main__":
    footage = Path(sys.argv[1])
    result = {
        "height": len(next(frames(footage))),
        "Subtractor": milliseconds(Subtractor(bgr=True).apply, footage),
        "MOG2": milliseconds(cv2.createBackgroundSubtractorMOG2().apply, footage),
    }
    print(json.dumps(result))
