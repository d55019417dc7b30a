"""Tell an object from the ghost of one: an object brings the edges along its outline with it."""

import cv2
import numpy as np

from niidmsl_cli.jit import kernel
from niidmsl_cli.masks.morphology import eroded

# Slopes below this, in grey levels a pixel, are no evidence; nor is a very short outline.
FLAT_SLOPE, SHORT_OUTLINE = 2.0, 30.0
# Blobs thicker than this, in area over outline, need more proof: a mistake there costs more.
THICKNESS = 8.0


def edges(planes: np.ndarray) -> np.ndarray:
    """The mean slope of the planes, in grey levels a pixel."""
    slopes = (cv2.magnitude(cv2.Sobel(p, -1, 1, 0), cv2.Sobel(p, -1, 0, 1)) for p in planes)
    return np.asarray(sum(slopes) / (8 * len(planes)))


def ghost_scores(
    blobs: np.ndarray, frame_edges: np.ndarray, background_edges: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """For each pixel, its blob's score: from -1 (an object) to 1 (a ghost); 0 outside blobs.

    A blob whose mean `prior` is negative has its score lowered by that.
    """
    count, labels = cv2.connectedComponents(blobs)
    inside = eroded(blobs, 2)
    return _vote(labels, count, inside, frame_edges, background_edges, prior)


@kernel
def _vote(
    labels: np.ndarray,
    count: int,
    inside: np.ndarray,
    frame_edges: np.ndarray,
    background_edges: np.ndarray,
    prior: np.ndarray,
) -> np.ndarray:
    area, length, lean = np.zeros(count), np.zeros(count), np.zeros(count)
    in_frame, in_background = np.zeros(count), np.zeros(count)
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            if label:
                area[label] += 1
                lean[label] += prior[y, x]
                if not inside[y, x]:
                    length[label] += 1
                    in_frame[label] += frame_edges[y, x]
                    in_background[label] += background_edges[y, x]
    verdicts = np.zeros(count, np.float32)
    for blob in range(1, count):
        total = in_background[blob] + in_frame[blob] + FLAT_SLOPE * length[blob] + SHORT_OUTLINE
        caution = 1 + area[blob] / (length[blob] + 1) / THICKNESS
        verdicts[blob] = (in_background[blob] - in_frame[blob]) / total
        verdicts[blob] += min(lean[blob] / area[blob], 0.0) * caution
    scores = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            scores[y, x] = verdicts[labels[y, x]]
    return scores
