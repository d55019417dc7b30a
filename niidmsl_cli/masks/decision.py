"""From the evidence of one or more views to each pixel's probability of being foreground."""

import math
import os
from collections.abc import Sequence
from functools import cache, reduce
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.masks.evidence import CELL, FEATURES, Box, Evidence
from niidmsl_cli.masks.morphology import blobs_of, dilated, label_means

SHIPPED_WEIGHTS = Path(__file__).with_name("network.onnx")
# Cross-validation names other weights here, so that they reach a batch's processes too.
WEIGHTS = Path(os.environ.get("NIIDMSL_WEIGHTS") or SHIPPED_WEIGHTS)
# The network halves its input four times, so it runs on whole tiles of this side.
TILE = 16
# The odds of foreground are multiplied by --sensitivity to this power.
SENSITIVITY_POWER = 3
# The mixture's own odds add up to this many nats to the network's. On held-out footage that keeps
# outlines to the evidence, where the network alone spills onto water and loses dark clothes.
MIXTURE_WEIGHT = 2.5
# A blob is dropped unless its cells have this much evidence on average, where 1 opens a box.
# Past this many pixels, more than a codec's block, it needs only as much in all.
BLOB_EVIDENCE, BLOB_AREA = 1.5, 300

_STEPS_PER_NAT = 16
_PROBABILITIES = (255 / (1 + np.exp((127.5 - np.arange(256)) / _STEPS_PER_NAT))).round().astype("B")


def probability(views: Sequence[Evidence], sensitivity: float = 1.0) -> np.ndarray:
    """uint8 (h, w) from views of the same pixels. It is 0 away from any evidence."""
    height, width = views[0].residual.shape
    result = np.zeros((height, width), np.uint8)
    cells = reduce(np.maximum, (view.cells for view in views)) * np.float32(sensitivity**2)
    middle = 127.5 + _STEPS_PER_NAT * SENSITIVITY_POWER * math.log(sensitivity)
    for box in _boxes(cells > 1):
        top, left, rows, columns = box
        is_inside = top + rows <= height and left + columns <= width
        features = (np.empty if is_inside else np.zeros)((len(views), FEATURES, rows, columns), "f")
        for view, planes in zip(views, features, strict=True):
            view.features(box, planes)
        target = result[top : top + rows, left : left + columns]
        odds = log_odds(features)[: target.shape[0], : target.shape[1]]
        steps = cv2.addWeighted(odds, _STEPS_PER_NAT, odds, 0, middle, dtype=cv2.CV_8U)
        inside = cells[top // CELL : (top + rows) // CELL, left // CELL : (left + columns) // CELL]
        evidence = cv2.resize(inside, None, fx=CELL, fy=CELL, interpolation=cv2.INTER_NEAREST)
        found = _with_evidence(cv2.LUT(steps, _PROBABILITIES), evidence)
        np.maximum(target, found, out=target)
    return result


def mask_of(probability: np.ndarray) -> np.ndarray:
    return cv2.threshold(probability, 127, 255, cv2.THRESH_BINARY)[1]


def suspects(probability: np.ndarray) -> np.ndarray:
    """What to keep out of the background: a missed object spoils it, a false alarm does not."""
    return cv2.threshold(probability, 63, 255, cv2.THRESH_BINARY)[1]


def agreeing(probability: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The nearest probability that is above a half exactly where the mask is on."""
    return np.minimum(np.maximum(probability, mask & 128), mask | 127)


def log_odds(features: np.ndarray) -> np.ndarray:
    """(height, width) from (views, FEATURES, height, width)."""
    decided = _session(WEIGHTS).run(None, {"features": features})[0][0, 0]
    odds = cv2.blur(np.maximum(features[:, 0].max(axis=0), -0.5), (3, 3))
    return cv2.scaleAdd(odds, MIXTURE_WEIGHT, decided)


@cache
def _session(weights: Path) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the program has its own threads
    options.enable_mem_pattern = False  # it would keep a plan for every size of box
    try:
        return onnxruntime.InferenceSession(weights.read_bytes(), options, ["CPUExecutionProvider"])
    except Exception as error:  # the runtime's errors share no narrower class
        raise InputError(f"{weights}: cannot be loaded as the network's weights") from error


def _with_evidence(found: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """A blob with little evidence of its own must not depend on lying in another's box."""
    labels, areas = blobs_of(mask_of(found))
    needed = BLOB_EVIDENCE / np.maximum(areas / BLOB_AREA, 1)
    is_kept = label_means(labels, len(areas), evidence) > needed
    is_kept[0] = True
    return found if is_kept.all() else np.where(is_kept.take(labels), found, np.uint8(127))


def _boxes(cells: np.ndarray) -> list[Box]:
    """Around each group of cells, with a tile of context; one box if that is less work."""
    rows, columns = np.nonzero(cells)
    if not len(rows):
        return []
    per_tile = TILE // CELL
    tiles = np.zeros([-(-side // per_tile) for side in cells.shape], np.uint8)
    tiles[rows // per_tile, columns // per_tile] = 1
    tiles = dilated(tiles)
    groups = cv2.connectedComponentsWithStats(tiles, connectivity=4)[2][1:, :4].tolist()
    whole = cv2.boundingRect(tiles)
    if sum(w * h for _, _, w, h in groups) >= whole[2] * whole[3]:
        groups = [whole]
    return [(y * TILE, x * TILE, h * TILE, w * TILE) for x, y, w, h in groups]
