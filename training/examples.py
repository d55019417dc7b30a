"""Training examples: crops of real and invented clips, with objects and troubles added."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from training.crops import Crop, cut
from training.footage import OBJECT, Clip
from training.objects import add_objects, cutouts
from training.scenery import invented_clip
from training.troubles import TROUBLES, gust


class Examples:
    def __init__(self, random: Generator, real: Sequence[Clip], inventions: int) -> None:
        self._random, self._real = random, real
        self._with_objects = [clip for clip in real if (clip.labels == OBJECT).any()]
        self._cutouts = [found for clip in real if (found := cutouts(clip))]
        self._invented = [invented_clip(random, real, self._cutouts) for _ in range(inventions)]

    def draw(self, views: int) -> tuple[np.ndarray, np.ndarray]:
        """Features (views, FEATURES, SIDE, SIDE), and labels (SIDE, SIDE)."""
        random = self._random
        is_as_filmed = views == 1 and random.random() < 0.45
        crops = [self._crop(is_as_filmed, is_empty=views > 1) for _ in range(views)]
        if not is_as_filmed:
            for crop in crops:
                if random.random() < 0.25 and not crop.labels.any():
                    gust(random, crop)
            add_objects(random, crops, self._cutouts)
        for crop in crops:
            for trouble, chance in TROUBLES:
                if random.random() < chance * (0.4 if is_as_filmed else 1):
                    trouble(random, crop)
        labels = np.max([crop.labels[0] for crop in crops], axis=0)
        labels[np.any([crop.labels[0] == OBJECT for crop in crops], axis=0)] = OBJECT
        return np.stack([crop.features() for crop in crops]), labels

    def _crop(self, is_as_filmed: bool, is_empty: bool) -> Crop:
        random = self._random
        real = self._with_objects if is_as_filmed else self._real
        clips = real if random.random() < 0.5 else self._invented
        return cut(random, clips[random.integers(len(clips))], is_empty)
