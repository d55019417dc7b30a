"""A pretrained detector from `transformers`, asked about one object in one small picture."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
lazy import torch
lazy import transformers

from niidmsl_cli.errors import InputError, UsageError
from niidmsl_cli.tracking.records import Box

_RIDDEN = {"bicycle", "motorcycle", "motorbike"}
# The names of COCO, Pascal VOC and MegaDetector.
CLASSES = {
    "person": {"person", "pedestrian"},
    "vehicle": {"vehicle", "car", "van", "truck", "bus", "train", "boat", "airplane", *_RIDDEN},
    "animal": {
        *("animal", "bird", "cat", "dog", "horse", "sheep", "cow"),
        *("elephant", "bear", "zebra", "giraffe"),
    },
}
SIDE = 224  # twice a crop's; more finds no more, and takes longer
LEAST_OVERLAP = 0.25  # of a detection with the object, whose box may hold its shadow too
RIDING_SCORE = 0.5  # of a two-wheeler within the box, for the person on it to be a vehicle
_LIBRARIES = ("torch", "torchvision", "timm", "transformers")


class Detector:
    def __init__(self, name: str, threads: int) -> None:
        if not all(map(find_spec, _LIBRARIES)):
            raise UsageError('--classify needs the `classify` extra: pip install ".[classify]"')
        if Path(name).is_file() or (not Path(name).is_dir() and name.startswith((".", "/"))):
            raise InputError(f"--classifier {name}: no such folder")
        self._threads = threads
        try:
            with _hushed():
                auto = transformers.AutoModelForObjectDetection, transformers.AutoImageProcessor
                self._model, self._processor = (
                    one.from_pretrained(name, trust_remote_code=False) for one in auto
                )
        except Exception as error:  # the hub's client and each format have errors of their own
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"--classifier {name}: cannot be loaded: {cause}") from error
        self._names = {n: one.lower() for n, one in self._model.config.id2label.items()}
        if set().union(*CLASSES.values()).isdisjoint(self._names.values()):
            raise InputError(f"--classifier {name}: has no class of person, vehicle or animal")

    def scores(self, rgb: np.ndarray, box: Box) -> dict[str, float]:
        """For each label, the surest detection at this box, which is in per cent of the picture."""
        height, width = np.rint(np.multiply(rgb.shape[:2], SIDE / max(rgb.shape[:2]))).astype(int)
        size = {"height": max(int(height), 32), "width": max(int(width), 32)}
        with _threads(self._threads), torch.inference_mode():
            inputs = self._processor(images=rgb, size=size, return_tensors="pt")
            outputs = self._model(**inputs)
            (found,) = self._processor.post_process_object_detection(outputs, 0.1, [(100, 100)])
        scores, is_ridden = dict.fromkeys(CLASSES, 0.0), False
        for score, number, (left, top, right, bottom) in zip(
            *(found[key].tolist() for key in ("scores", "labels", "boxes")), strict=True
        ):
            name, place = self._names.get(number), Box(left, top, right - left, bottom - top)
            shared, area = place.share_of(box) * box.width * box.height, place.width * place.height
            is_ridden |= name in _RIDDEN and score > RIDING_SCORE and shared > area / 2
            if shared > LEAST_OVERLAP * (area + box.width * box.height - shared):
                scores |= {one: max(scores[one], score) for one in CLASSES if name in CLASSES[one]}
        if is_ridden:
            scores |= {"person": 0.0, "vehicle": max(scores["person"], scores["vehicle"])}
        return scores


@contextmanager
def _hushed() -> Iterator[None]:
    """Loading prints a table of unused weights and a progress bar, which tell users nothing."""
    log = transformers.logging
    level, has_bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity(logging.ERROR)
    log.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.set_verbosity(level)
        if has_bars:
            log.enable_progress_bar()


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
