"""Ordinary footage: boxes found, false objects, F where there is truth, and contact sheets."""

import csv
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks.accuracy_tables import markdown
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.pipeline.job import Job
from niidmsl_cli.pipeline.run import run_job
from niidmsl_cli.pipeline.streaming import CameraRun
from niidmsl_cli.scene.types import Separation
from training.scenes import NEVER_SCORED

# A box is found if this share of it is in the mask.
FOUND_SHARE = 0.25
EMPTY = ("surf", "rain_yard")
# Their truth is numbered from 1.
FROM_ONE = ("windy_tree", "ClosePerson_RGB")
# All the weights saw these, so they appear in the pictures alone.
NEVER_SCORED_NAMES = {Path(name).stem for name in NEVER_SCORED}
SHEET_FRAMES, TILE_SIZE = 4, (480, 300)


@dataclass(frozen=True)
class Outcome:
    name: str
    f_measure: float | None
    box_recall: float | None
    objects: float  # in the average frame
    share: float  # of the pixels that are in the mask
    events: int
    pictures: list[np.ndarray]


def ordinary_clips(data: Path) -> list[Path]:
    extras = ("extra/peopleInShade", "extra/ClosePerson_RGB")
    real = sorted(path for path in data.glob("real/*") if path.suffix in (".mp4", ".avi"))
    paths = [*real, *(data / name for name in extras), *sorted(data.glob("reports/*.mp4"))]
    return [path for path in paths if path.exists()]


class _Tally:
    """A sink for a camera's separations."""

    def __init__(self, boxes: Path) -> None:
        self.found: list[bool] = []
        self.objects: list[int] = []
        self.shares: list[float] = []
        self.pictures: list[np.ndarray] = []
        self._boxes = defaultdict(list)
        self._shown: set[int] = set()
        for row in csv.DictReader(boxes.read_text().splitlines() if boxes.exists() else ()):
            self._boxes[int(row["frame"])].append(
                [int(row[k]) for k in ("x", "y", "width", "height")]
            )

    def watch(self, run: CameraRun) -> None:
        camera = run.camera
        numbers = camera.truth.numbers if camera.truth else camera.source.numbers[camera.selected]
        numbers = np.array(sorted(self._boxes)) if self._boxes else numbers
        self._shown = set(numbers[spread(len(numbers), SHEET_FRAMES + 2)][1:-1].tolist())
        run.sinks["tally"] = self

    def add(self, result: Separation) -> None:
        boxes, coarse = self._boxes.get(result.frame.number, []), result.coarse_mask
        self.objects.append(cv2.connectedComponents(coarse)[0] - 1)
        self.shares.append(cv2.countNonZero(coarse) / coarse.size)
        parts = (result.mask[max(y, 0) : y + h, max(x, 0) : x + w] for x, y, w, h in boxes)
        found = [np.mean(part > 0) >= FOUND_SHARE for part in parts]
        self.found += found
        if result.frame.number in self._shown:
            missed = [box for box, is_found in zip(boxes, found, strict=True) if not is_found]
            self.pictures.append(_picture(result, missed))

    def close(self) -> None:
        pass


def measure(footage: Path, settings: Settings) -> Outcome:
    name = footage.stem
    truths = [footage.with_name(f"{name}_truth{end}") for end in ("", ".mkv")]
    truths = [path for path in (*truths, footage / "groundtruth") if path.exists()]
    settings = settings.updated({"write": "none", "first_frame": int(name in FROM_ONE)})
    tally = _Tally(footage.with_name(f"{name}_boxes.csv"))
    with tempfile.TemporaryDirectory() as out:
        job = Job((footage,), Path(out), settings, tuple(truths))
        (camera,) = run_job(job, watch=tally.watch).report["cameras"]
    return Outcome(
        name,
        camera["scores"]["f_measure"] if truths else None,
        float(np.mean(tally.found)) if tally.found else None,
        float(np.mean(tally.objects)),
        float(np.mean(tally.shares)),
        camera["events"],
        tally.pictures,
    )


def object_table(outcomes: Sequence[Outcome]) -> str:
    def cell(value: float | None, form: str) -> str:
        return "" if value is None else format(value, form)

    rows = [["Clip", "F", "Box recall", "False objects a frame", "False pixels", "Events"]]
    for one in outcomes:
        objects, share = (one.objects, one.share) if one.name in EMPTY else (None, None)
        cells = cell(one.f_measure, ".3f"), cell(one.box_recall, ".2f"), cell(objects, ".2f")
        if one.name not in NEVER_SCORED_NAMES:
            rows.append([one.name, *cells, cell(share, ".3%"), str(one.events)])
    return markdown(rows)


def write_sheet(outcomes: Sequence[Outcome], path: Path) -> None:
    """A row for each clip. The mask is magenta, and boxes that were missed are yellow."""
    width, height = TILE_SIZE
    sheet = np.zeros((height * len(outcomes), width * SHEET_FRAMES, 3), np.uint8)
    for row, outcome in enumerate(outcomes):
        for column, picture in enumerate(outcome.pictures):
            sheet[row * height :, column * width :][: len(picture), : picture.shape[1]] = picture
        cv2.putText(sheet, outcome.name, (4, row * height + 18), 0, 0.6, (255, 255, 0), 2)
    cv2.imwrite(str(path), sheet[..., ::-1])


def _picture(result: Separation, missed: Sequence[Sequence[int]]) -> np.ndarray:
    mask = result.mask > 0
    image = np.broadcast_to(result.frame.pixels(), (*mask.shape, 3)).copy()
    image[mask] = image[mask] // 2 + np.uint8([127, 0, 127])
    scale = min(np.divide(TILE_SIZE, mask.shape[::-1]))
    for box in missed:
        cv2.rectangle(image, box, (255, 255, 0), round(0.5 + 1 / scale))
    size = [int(side * scale) for side in mask.shape[::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
