"""Contact sheets of each sequence's worst frames: frame, background, mask and errors."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from niidmsl_cli.media.images.stills import write_image
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.media.source import Source
from niidmsl_cli.scoring import Counts, Scorer, open_truth, paint_errors
from niidmsl_cli.scoring.layouts import open_masks

TILE_WIDTH = 240
CAPTION_HEIGHT = 22
FRAMES_PER_SEQUENCE = 2
# Neighbouring frames show the same mistake, so the chosen ones lie this share of the truth apart.
LEAST_SPACING = 0.15


def write_sheets(summary: Mapping[str, Any], out: Path) -> Iterator[Path]:
    """One sheet for each category, with a row for each sequence. Red is false, blue missed."""
    rows = defaultdict(list)
    for job in summary["jobs"]:
        if job["cameras"] and job["truths"]:
            rows[job["category"]].append(_row(job, Path(job["folder"])))
    for category, strips in rows.items():
        width = max(strip.shape[1] for strip in strips)
        padded = [np.pad(strip, ((0, 0), (0, width - strip.shape[1]), (0, 0))) for strip in strips]
        path = out / f"worst-{category}.png"
        write_image(path, np.vstack(padded))
        yield path


def _row(job: Mapping[str, Any], folder: Path) -> np.ndarray:
    [camera] = job["cameras"]
    scale = json.loads((folder / "report.json").read_bytes())["settings"]["scale"]
    masks = open_masks(folder / camera["name"] / "masks")
    size = camera["width"], camera["height"]
    panels = []
    with (
        open_source(job["inputs"][0], scale=scale) as footage,
        open_source(folder / camera["name"] / "background.mp4") as background,
        open_truth(Path(job["truths"][0]), footage.numbers, *size, scale=scale) as truth,
    ):
        scorer = Scorer(truth)
        for number in masks.numbers:
            if number in truth:
                scorer.update(number, masks.read(number))
        for number in _worst(scorer.per_frame):
            mask, counts = masks.read(number), scorer.per_frame[number]
            images = (
                _picture(footage, int(footage.numbers.searchsorted(number))),
                _picture(background, masks.numbers.index(number)),
                cv2.cvtColor(mask, cv2.COLOR_GRAY2RGB),
                paint_errors(mask, *truth.labels(number)),
            )
            caption = f"{job['name']}, frame {number}: {counts.fp} false, {counts.fn} missed"
            panels.append(_panel(images, size, caption))
    return np.hstack(panels) if panels else np.zeros((1, 1, 3), np.uint8)


def _worst(per_frame: Mapping[int, Counts]) -> list[int]:
    spacing = LEAST_SPACING * (max(per_frame, default=0) - min(per_frame, default=0))
    chosen: list[int] = []
    for number in sorted(per_frame, key=lambda number: -per_frame[number].errors):
        if all(abs(number - other) >= spacing for other in chosen):
            chosen.append(number)
    return chosen[:FRAMES_PER_SEQUENCE]


def _picture(source: Source, index: int) -> np.ndarray:
    [frame] = source.read([index])
    return source.format.rgb(frame.picture())


def _panel(images: tuple[np.ndarray, ...], size: tuple[int, int], caption: str) -> np.ndarray:
    tile = TILE_WIDTH, round(TILE_WIDTH * size[1] / size[0])
    tiles = [cv2.resize(image, tile, interpolation=cv2.INTER_AREA) for image in images]
    margins = ((CAPTION_HEIGHT, 0), (0, 4), (0, 0))
    panel = np.hstack([np.pad(each, margins, constant_values=40) for each in tiles])
    font, white = cv2.FONT_HERSHEY_SIMPLEX, (255, 255, 255)
    return cv2.putText(panel, caption, (4, CAPTION_HEIGHT - 6), font, 0.5, white, 1, cv2.LINE_AA)
