"""The part of a frame's work that needs no other frame's, so that any thread may do it."""

from collections.abc import Callable

import cv2
import numpy as np

from niidmsl_cli.masks import decision
from niidmsl_cli.masks.small_objects import add_small_objects
from niidmsl_cli.runtime.deferred import Deferred
from niidmsl_cli.scene.engine.background import Sighting
from niidmsl_cli.scene.engine.setup import ViewSetup


def segment(
    seen: Sighting,
    probability: Callable[[], np.ndarray],
    references: tuple[Deferred[np.ndarray], Deferred[np.ndarray]] | None,
    setup: ViewSetup,
) -> np.ndarray:
    """The mask at working size, in the scene's coordinates and within the region of interest.

    `references` are those of `Background.small_object_references`.
    """
    mask = decision.mask_of(probability())
    if references:
        known, limits = references
        contrast = cv2.absdiff(seen.frame.half_luma(), known())
        mask = add_small_objects(mask, seen.evidence, contrast, limits(), setup.factor)
    return mask if setup.region is None else mask & setup.region
