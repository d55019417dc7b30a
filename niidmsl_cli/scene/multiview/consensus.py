"""Several views' verdict on each object, by how far they have confirmed each other so far.

Pooling all views everywhere would let a blind one vote against what the others see. So views are
pooled only on the objects that several of them find. An object that one view finds alone has its
odds multiplied by the share of that view's objects that go unconfirmed: a small share where the
others see well, which removes shadows and reflections, and all of them where the others are blind.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial, reduce

import cv2
import numpy as np

from niidmsl_cli.imaging.morphology import dilated
from niidmsl_cli.masks import decision
from niidmsl_cli.masks.evidence import Evidence
from niidmsl_cli.masks.network.unet import load_network
from niidmsl_cli.options.settings import Settings

# A view finds an object if it marks this share of what the view that marks most of it does.
WITNESS_SHARE = 0.5
# However well the views agree, an object that one of them is this sure of stands.
SURE = 0.95
# A view's record goes back about this many of the frames in which it found something.
REMEMBERED_DETECTIONS = 100

_LOG_ODDS = np.log((np.arange(256) + 0.5) / (255.5 - np.arange(256)))


class Consensus:
    def __init__(self, settings: Settings) -> None:
        self._decision = load_network(settings.weights), settings.sensitivity
        # For each view, the area of its objects that went unconfirmed, and that were confirmed.
        self._areas: dict[int, np.ndarray] = defaultdict(partial(np.zeros, 2))

    def pooled(self, views: Sequence[Evidence]) -> np.ndarray:
        """The network's own verdict on these views. Any thread may ask for it."""
        return decision.probability(views, *self._decision)

    def probability(self, views: Mapping[int, Evidence]) -> np.ndarray:
        """uint8 (h, w) from the views that have a picture, each always under the same key."""
        own = [self.pooled([view]) for view in views.values()]
        if len(own) == 1:
            return own[0]
        masks, surest = [one > 127 for one in own], reduce(cv2.max, own)
        finding = [view for view, mask in zip(views.values(), masks, strict=True) if mask.any()]
        pooled = finding if len(finding) > 1 else list(views.values())
        result = self.pooled(pooled)
        if not finding:
            return result

        count, labels = cv2.connectedComponents(dilated(decision.mask_of(cv2.max(surest, result))))
        objects = labels.astype(np.intp)
        areas = np.array([np.bincount(objects[mask], minlength=count) for mask in masks])
        finds = areas > WITNESS_SHARE * areas.max(axis=0)
        is_alone, is_rejected = finds.sum(axis=0) == 1, np.zeros(count, bool)
        for key, probability, mask, area, found in zip(
            views, own, masks, areas, finds, strict=True
        ):
            if found.any():
                odds = np.bincount(
                    objects[mask], _LOG_ODDS.take(probability[mask].astype(int)), count
                )
                chances = self._judge(key, area[found], odds[found], is_alone[found])
                is_rejected[found] |= chances < 0.5
        # Pooling wears away the parts that only one view shows, so the surest has an equal say.
        is_shared = (finds.sum(axis=0) > 1)[objects]
        np.copyto(result, cv2.addWeighted(result, 0.5, surest, 0.5, 0), where=is_shared)
        np.copyto(result, surest, where=is_alone[objects])
        return np.minimum(result, 127, out=result, where=is_rejected[objects])

    def _judge(
        self, view: int, areas: np.ndarray, log_odds: np.ndarray, is_alone: np.ndarray
    ) -> np.ndarray:
        """The chance that each of a view's objects is real, from the sum of its pixels' odds."""
        record = self._areas[view]
        unconfirmed = max(record[0] / record.sum(), (1 - SURE) / SURE) if record.any() else 1
        odds = np.exp(log_odds / areas) * unconfirmed
        chances = np.where(is_alone, odds / (1 + odds), 1)
        real = areas * chances
        record += real[is_alone].sum(), real[~is_alone].sum()
        record *= 1 - 1 / REMEMBERED_DETECTIONS
        return chances
