"""The part of a frame's work that needs no other frame's, so that any thread may do it."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from niidmsl_cli.masks import decision, flicker
from niidmsl_cli.masks.small_objects import add_small_objects
from niidmsl_cli.runtime.deferred import Deferred
from niidmsl_cli.scene.engine.background import Sighting
from niidmsl_cli.scene.engine.setup import ViewSetup


@dataclass(frozen=True)
class Segmentation:
    """At working size, in the scene's coordinates."""

    probability: np.ndarray
    mask: np.ndarray  # with any raindrops still in it
    clutter: int


def segment(
    seen: Sighting,
    probability: Callable[[], np.ndarray],
    references: tuple[Deferred[np.ndarray], Deferred[np.ndarray]] | None,
    factor: int,
) -> Segmentation:
    """`references` are those of `Background.small_object_references`."""
    chances = probability()
    mask = decision.mask_of(chances)
    if references:
        known, limits = references
        contrast = cv2.absdiff(seen.frame.half_luma(), known())
        mask = add_small_objects(mask, seen.evidence, contrast, limits(), factor)
    return Segmentation(chances, mask, flicker.clutter(mask, seen.evidence))


def final_mask(
    seen: Sighting,
    segmentation: Deferred[Segmentation],
    previous: Deferred[Segmentation] | None,
    earlier_clutter: float,
    setup: ViewSetup,
) -> np.ndarray:
    """Without raindrops, and within the region of interest."""
    mask = segmentation().mask
    if previous and max(earlier_clutter, segmentation().clutter) >= flicker.RAIN_CLUTTER:
        mask = flicker.without_drops(mask, previous().mask, seen.evidence)
    return mask if setup.region is None else mask & setup.region
