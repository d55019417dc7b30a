"""Draw the README's picture: `python -m sample_videos.picture RESULTS OUT`, after `make demo`."""

import sys
from pathlib import Path

import cv2
import numpy as np

from niidmsl_cli.media.images.stills import write_image
from niidmsl_cli.media.opening import open_source

SAMPLES = Path(__file__).parent
FRAMES = {"cam1": 60, "cam3": 200}
GAP = 4


def panel(video: Path, index: int, label: str) -> np.ndarray:
    with open_source(video) as source:
        (frame,) = source.read([index])
        image = np.broadcast_to(frame.pixels(), (*frame.pixels().shape[:2], 3)).copy()
    image[:22, : 9 * len(label) + 12] //= 4
    cv2.putText(image, label, (6, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255,) * 3, 1, cv2.LINE_AA)
    return np.pad(image, ((0, GAP), (0, GAP), (0, 0)), constant_values=255)


if __name__ == "__main__":
    results, out = map(Path, sys.argv[1:])
    rows = [
        [
            panel(SAMPLES / f"{camera}.mp4", index, camera),
            panel(results / camera / "background.mp4", index, "background"),
            panel(results / camera / "foreground.mp4", index, "foreground"),
        ]
        for camera, index in FRAMES.items()
    ]
    write_image(out, np.vstack([np.hstack(row) for row in rows])[:-GAP, :-GAP])
