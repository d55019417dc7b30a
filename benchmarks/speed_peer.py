"""What the speed benchmark compares with: `speed_peer.py METHOD INPUT OUT`.

`mog2` and `subsense` are the plain scripts that people write.
This file also runs in the peers' own environment, so it imports nothing from the project.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

SHADOW = 127


def frames(footage: Path) -> Iterator[np.ndarray]:
    if footage.is_dir():
        for path in sorted(footage.iterdir()):
            image = cv2.imread(str(path))
            assert image is not None, path
            yield image
    else:
        capture = cv2.VideoCapture(str(footage))
        while (result := capture.read())[0]:
            yield result[1]


def mog2(footage: Path) -> Iterator[np.ndarray]:
    subtractor = cv2.createBackgroundSubtractorMOG2()
    for frame in frames(footage):
        _, mask = cv2.threshold(subtractor.apply(frame), SHADOW, 255, cv2.THRESH_BINARY)
        yield cv2.medianBlur(mask, 5)


def subsense(footage: Path) -> Iterator[np.ndarray]:
    import pybgs  # type: ignore[import-not-found]

    yield from map(pybgs.SuBSENSE().apply, frames(footage))


if __name__ == "__main__":
    method, footage, out = sys.argv[1:]
    Path(out).mkdir()
    masks = {"mog2": mog2, "subsense": subsense}[method](Path(footage))
    for number, mask in enumerate(masks):
        cv2.imwrite(f"{out}/bin{number:06d}.png", mask)
