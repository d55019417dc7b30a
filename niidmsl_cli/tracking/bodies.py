"""Animals without their tails and tethers, whose swinging would move the centroid."""

import cv2
import numpy as np

from niidmsl_cli.imaging.runs import LABEL, ROW, START, find_runs, painted
from niidmsl_cli.tracking.regions import AREA, box_of, find_regions

THIN_SHARE = 0.4  # of a region's greatest thickness
LEAST_RADIUS = 1.5  # pixels; a body that is thinner than this allows is left whole


def bodies(runs: np.ndarray, most: int) -> np.ndarray:
    """The runs of so many of the largest regions, less their thin parts."""
    runs, regions = find_regions(runs)
    kept = []
    for label in (-regions[:, AREA]).argsort(kind="stable")[:most].tolist():
        x, y, width, height = box_of(regions[label].tolist())
        corner = np.array([y - 1, x - 1, x - 1, 0], np.int32)
        mask = painted(runs[runs[:, LABEL] == label] - corner, (height + 2, width + 2))
        depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
        if (radius := THIN_SHARE * float(depth.max())) >= LEAST_RADIUS:
            from_core = cv2.distanceTransform((depth <= radius).view(np.uint8), cv2.DIST_L2, 3)
            mask[from_core > radius + 1] = 0
        kept.append(find_runs(mask) + corner)
    runs = np.concatenate(kept)
    return runs[np.lexsort((runs[:, START], runs[:, ROW]))]
