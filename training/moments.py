"""What the engine really shows the network: frames beside its own backgrounds and noise."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.frame import Frame, Interleaved
from niidmsl_cli.imaging.morphology import dilated, eroded, label_means
from niidmsl_cli.imaging.planes import largest_difference
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.masks.noise import PlaceNoise
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.runtime.progress import silent
from niidmsl_cli.scene import methods
from niidmsl_cli.scene.engine.background import Sighting
from niidmsl_cli.scene.engine.separator import ViewSeparator
from niidmsl_cli.scene.multiview.separators import CameraSeparator
from niidmsl_cli.scene.types import CameraSample

BACKGROUND, OBJECT, UNKNOWN = 0, 1, 2
# An object of which less than this share stands out from the noise lies in the background.
LEAST_SHOWN = 0.3


@dataclass(frozen=True)
class Moment:
    """Pictures are (h, w, 3) uint8 or float16, in the scene's coordinates."""

    frame: np.ndarray
    background: np.ndarray
    past: tuple[np.ndarray, np.ndarray]
    sway: np.ndarray
    noise: PlaceNoise
    labels: np.ndarray
    decoys: np.ndarray  # (n, 2): some places that differ strongly but show no object


class _Watched(ViewSeparator):
    seen: Sighting | None = None

    def observe(self, frame: Frame) -> Sighting | None:
        self.seen = super().observe(frame)
        return self.seen


def moments(
    pixels: np.ndarray, labels: Mapping[int, np.ndarray], settings: Settings
) -> Iterator[Moment]:
    """Run the engine over frames (n, h, w, channels), of which some have labels."""
    count, height, width, channels = pixels.shape
    format = Format(width, height, channels)
    if settings.online:
        model = methods.unlearnt("", format, settings)
    else:
        some = spread(count, methods.sample_size(settings, count))
        sample = CameraSample("", format, 1, some, pixels[some], np.ones(len(some), bool))
        (model,) = methods.learn([sample], settings, silent)
    view = _Watched(model, format, settings, None, math.inf)
    separator = CameraSeparator([view], settings)
    for index in range(max(labels) + 1):
        result = separator.separate(Frame(index, index / 25, Interleaved(pixels[index]), format))
        if index in labels and view.seen and result.scene == 1:
            yield _moment(view.seen, labels[index])


def _moment(seen: Sighting, labels: np.ndarray) -> Moment:
    evidence, flags = seen.evidence, cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
    size = labels.shape[::-1]
    labels = cv2.warpAffine(labels, seen.pose.matrix[:2], size, flags=flags, borderValue=UNKNOWN)
    count, blobs = cv2.connectedComponents((labels == OBJECT).view(np.uint8))
    is_shown = (
        largest_difference(evidence.frame, evidence.background) > 2 * evidence.noise.deviation
    )
    is_absorbed = label_means(blobs, count, is_shown) < LEAST_SHOWN
    labels[is_absorbed[blobs] & (blobs > 0)] = UNKNOWN
    # Deep inside a ghost, nothing tells it from an object at rest.
    is_still = np.abs(cv2.blur(evidence.residual - evidence.past.earlier, (5, 5))) < 5
    is_ghost = (evidence.outliers() > 0) & is_still & (labels == BACKGROUND)
    labels[dilated(eroded(is_ghost, 7), 3) > 0] = UNKNOWN
    is_decoy = (cv2.blur(evidence.significance, (3, 3)) > 2) & (dilated(labels, 2) == BACKGROUND)
    return Moment(
        evidence.frame.transpose(1, 2, 0).round().astype(np.uint8, order="C"),
        evidence.background.transpose(1, 2, 0).astype(np.float16, order="C"),
        (evidence.past.previous.astype(np.float16), evidence.past.earlier.astype(np.float16)),
        evidence.past.sway,
        evidence.noise,
        labels,
        np.argwhere(is_decoy[::3, ::3]) * 3,
    )
