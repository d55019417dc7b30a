"""Label frames of ordinary footage with pretrained models, as truth to train on.

DETR finds people, vehicles and animals, and SAM outlines them. Those that move are objects. What
adjoins them and only darkens is their shadow, what has not changed is background, and the rest
is left unknown, because the models miss things.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from torchvision.ops import nms
from transformers import DetrForObjectDetection, Sam2Model

from niidmsl_cli.imaging.morphology import dilated, eroded, label_means
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.media.opening import open_source
from training.device import DEVICE, FLOAT
from training.scenes import DATA, LABELS, MODEL_LABELLED, labels_folder

DETECTOR, SEGMENTER = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"
MOVABLE = {"person", "bicycle", "car", "motorcycle", "bus", "truck", "dog", "cat", "bird"}
MOVABLE |= {"backpack", "handbag", "suitcase", "umbrella"}
LEAST_SCORE = 0.6
# The longer side, in pixels, at which each model is shown a picture.
DETECTOR_SIDE, SEGMENTER_SIDE = 640, 1024
MEDIAN_FRAMES = 41
# In grey levels: a pixel this far from the median has changed, and one half as far may have.
CHANGE = 16
# The values of CDnet's truth.
BACKGROUND, UNKNOWN, OBJECT = 0, 170, 255


class Labeller:
    def __init__(self) -> None:
        self._detector = DetrForObjectDetection.from_pretrained(DETECTOR, dtype=FLOAT).to(DEVICE)
        self._segmenter = Sam2Model.from_pretrained(SEGMENTER, dtype=FLOAT).to(DEVICE)
        names = self._detector.config.id2label
        self._classes = [number for number, name in names.items() if name in MOVABLE]

    def labels(self, frame: np.ndarray, median: np.ndarray) -> np.ndarray:
        change = cv2.blur(cv2.absdiff(frame, median).max(axis=2), (3, 3))
        has_changed = change > CHANGE
        boxes = self._boxes(frame, has_changed)
        objects, doubtful = np.zeros((2, *change.shape), bool)
        for outline in self._outlines(frame, boxes):
            moved = has_changed[outline].mean() if outline.any() else 0
            (objects if moved > 0.5 else doubtful)[outline & (moved > 0.15)] = True
        shadows = _shadows(frame, median, objects, change > CHANGE / 2)
        near = dilated(objects, 2) > 0
        unexplained = dilated(eroded(has_changed & ~near & ~shadows), 5) > 0
        result = np.full(change.shape, BACKGROUND, np.uint8)
        result[((change > CHANGE * 0.75) & ~shadows) | unexplained | doubtful] = UNKNOWN
        result[dilated(objects) > 0] = UNKNOWN
        result[objects] = OBJECT
        return result

    def _boxes(self, frame: np.ndarray, has_changed: np.ndarray) -> torch.Tensor:
        """From the whole frame, and from half-size tiles in which something moves."""
        height, width = has_changed.shape
        tiles = [(0, 0, width, height)]
        tiles += [
            (x * width // 4, y * height // 4, width // 2, height // 2) for x, y in np.ndindex(3, 3)
        ]
        found, scores = [], []
        for left, top, across, down in tiles:
            part = np.s_[top : top + down, left : left + across]
            if found and eroded(has_changed[part]).mean() < 0.002:
                continue
            scale = DETECTOR_SIDE / max(across, down)
            output = self._detector(self._input(cv2.resize(frame[part], None, fx=scale, fy=scale)))
            score = output.logits[0].float().cpu().softmax(-1)[:, self._classes].sum(-1)
            middle, size = output.pred_boxes[0].float().cpu().split(2, dim=1)
            corners = torch.cat([middle - size / 2, middle + size / 2], dim=1)
            is_whole = ((corners > 0.01) & (corners < 0.99)).all(dim=1) | (not found)
            kept = (score > LEAST_SCORE) & is_whole
            found.append(
                corners[kept] * torch.tensor([across, down] * 2) + torch.tensor([left, top] * 2)
            )
            scores.append(score[kept])
        boxes = torch.cat(found)
        boxes = boxes[nms(boxes, torch.cat(scores), 0.5)]
        corners = boxes.clamp(min=0).round().int().tolist()
        return boxes[[has_changed[b : d + 1, a : c + 1].mean() > 0.1 for a, b, c, d in corners]]

    def _outlines(self, frame: np.ndarray, boxes: torch.Tensor) -> list[np.ndarray]:
        if not len(boxes):
            return []
        size = frame.shape[1::-1]
        output = self._segmenter(
            pixel_values=self._input(cv2.resize(frame, (SEGMENTER_SIDE, SEGMENTER_SIDE))),
            input_boxes=(boxes * SEGMENTER_SIDE / torch.tensor(size * 2))[None].to(DEVICE),
            multimask_output=False,
        )
        return [
            cv2.resize(one, size) > 0 for one in output.pred_masks[0, :, 0].float().cpu().numpy()
        ]

    def _input(self, image: np.ndarray) -> torch.Tensor:
        """Both models expect ImageNet's statistics."""
        scaled = (image / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        return torch.from_numpy(scaled).permute(2, 0, 1)[None].to(DEVICE, FLOAT)


def _shadows(
    frame: np.ndarray, median: np.ndarray, objects: np.ndarray, has_changed: np.ndarray
) -> np.ndarray:
    """Patches that touch an object, and are darker in every channel by about the same share."""
    ratios = cv2.blur((frame + np.float32(8)) / (median + np.float32(8)), (3, 3))
    darkens = (ratios.max(axis=2) < 1) & (np.ptp(ratios, axis=2) < 0.2) & has_changed & ~objects
    count, patches = cv2.connectedComponents(darkens.view(np.uint8))
    touches = label_means(patches, count, dilated(objects, 3)) > 0
    return touches[patches] & darkens


def label_clip(labeller: Labeller, footage: Path, count: int, folder: Path) -> None:
    """The frames are the most changed of each of `count` stretches."""
    with open_source(footage) as source:
        frames = {
            frame.number: np.broadcast_to(frame.pixels(), (*source.format.shape, 3)).copy()
            for frame in source.read(spread(len(source.numbers), max(MEDIAN_FRAMES, 3 * count)))
        }
    some = list(frames.values())[:: max(len(frames) // MEDIAN_FRAMES, 1)]
    median = np.median(some, axis=0).astype(np.uint8)
    draft = folder.with_suffix(".partial")
    draft.mkdir(parents=True, exist_ok=True)
    for stretch in np.array_split(list(frames), count):
        number = max(stretch, key=lambda n: (cv2.absdiff(frames[n], median) > 2 * CHANGE).sum())
        cv2.imwrite(str(draft / f"gt{number:06}.png"), labeller.labels(frames[number], median))
    draft.rename(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("clips", nargs="*", default=list(MODEL_LABELLED), help="by default, all")
    options = parser.parse_args()
    labeller = Labeller()
    for name in options.clips:
        count = MODEL_LABELLED[name]
        if not labels_folder(name).exists():
            print(f"Labelling {count} frames of {name} into {LABELS}", flush=True)
            with torch.inference_mode():
                label_clip(labeller, options.data / name, count, labels_folder(name))


if __name__ == "__main__":
    main()
