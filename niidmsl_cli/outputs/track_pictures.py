"""tracks.png: the paths on their scene."""

from collections import Counter, defaultdict
from heapq import nlargest
from pathlib import Path

import cv2
import numpy as np

from niidmsl_cli.events.answer import Answer
from niidmsl_cli.events.paths import Trajectory
from niidmsl_cli.media.images.stills import write_image
from niidmsl_cli.outputs.backdrops import read_backdrop

ROWS_PER_LINE_WIDTH = 400
SUBPIXEL_BITS = 4
MOST_PATHS = 400  # the longest; more would only paint the picture over
TOLERANCE = 0.25  # of a line's width


def write_track_pictures(path: Path, answer: Answer) -> None:
    """The commonest scene has `path`. Any other with a path to show has its number added."""
    shown, journeys = Counter[int](), defaultdict(list)
    for shot in answer.coverage.shots:
        shown[shot.scene or 1] += shot.frames if shot.scene else 0
    for journey in answer.paths:
        if journey.is_journey:
            journeys[journey.scene].append(journey)
    commonest, format = max(shown, key=shown.__getitem__, default=1), answer.camera.format
    for scene in {commonest, *journeys}:
        picture = read_backdrop(answer.camera, scene, (format.width, format.height))
        for journey in nlargest(MOST_PATHS, journeys[scene], key=lambda one: one.length[0]):
            _draw(picture, journey)
        write_image(
            path if scene == commonest else path.with_stem(f"{path.stem}_scene{scene}"), picture
        )


def _draw(picture: np.ndarray, path: Trajectory) -> None:
    """A line with a dot and the track's number at its end."""
    width = max(1, round(min(picture.shape[:2]) / ROWS_PER_LINE_WIDTH))
    line = (path.corners(TOLERANCE * width) * 2**SUBPIXEL_BITS).round().astype(np.int32)
    cv2.polylines(picture, [line], False, path.colour, width, cv2.LINE_AA, SUBPIXEL_BITS)
    x, y = round(path.place.real), round(path.place.imag)
    cv2.circle(picture, (x, y), 2 * width, path.colour, -1, cv2.LINE_AA)
    label, font = str(path.track), (cv2.FONT_HERSHEY_SIMPLEX, 0.2 + 0.15 * width)
    (across, down), _ = cv2.getTextSize(label, *font, 1)
    corner = min(x + 3 * width, picture.shape[1] - across), max(y - 2 * width, down)
    cv2.putText(picture, label, corner, *font, path.colour, 1, cv2.LINE_AA)
