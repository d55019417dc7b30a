"""Ground truth, paired with footage by frame number."""

import re
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.images.stills import looks_like_footage
from niidmsl_cli.scoring.labels import binary, cdnet_unscored
from niidmsl_cli.scoring.layouts import (
    ROI_FILE,
    TEMPORAL_ROI_FILE,
    open_masks,
    sidecar,
    truth_subfolder,
)
from niidmsl_cli.scoring.series import MaskSeries, MaskVideo, read_mask

_PIXELS_PER_LABEL = 4

Labels = tuple[np.ndarray, np.ndarray]


class Truth:
    """The annotated frames of one camera, at the size of its masks. See `open_truth`."""

    def __init__(
        self,
        masks: MaskSeries,
        numbers: list[int],
        region: np.ndarray,
        scale: float,
        warnings: list[str],
    ) -> None:
        self.numbers = np.array(numbers, np.int64)
        self._warnings = warnings
        self.convention = "binary"  # "cdnet" once a mask with its labels has been read
        self._masks = masks
        self._annotated = set(numbers)
        self._region = region
        self._scale = scale
        self._latest: tuple[int, Labels | None] | None = None
        self._warned_of_faint_mask = False

    @property
    def warnings(self) -> list[str]:
        return [*self._masks.damage, *self._warnings]

    @property
    def damaged(self) -> bool:
        return bool(self._masks.damage)

    def is_readable(self, number: int) -> bool:
        return self._labels(number) is not None

    def __contains__(self, number: int) -> bool:
        return number in self._annotated

    def __enter__(self) -> Truth:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._masks.close()

    def labels(self, number: int) -> Labels:
        """Boolean images (foreground, scored); the first lies within the second. Read only.

        Nothing is scored in a frame whose mask is damaged.
        """
        return self._labels(number) or (np.zeros_like(self._region),) * 2

    def _labels(self, number: int) -> Labels | None:
        if self._latest is None or self._latest[0] != number:
            self._latest = number, self._interpret(number)
        return self._latest[1]

    def _interpret(self, number: int) -> Labels | None:
        values = self._masks.read(number)
        if values is None:
            return None
        self._check_size(number, values)
        # Labels are told from anti-aliasing by their share of the greys, so before resizing.
        unscored = cdnet_unscored(values)
        foreground = binary(values)
        scored = self._region
        if unscored is not None:
            self.convention = "cdnet"
            scored = scored & ~_resized(unscored, scored.shape)
        elif not self._warned_of_faint_mask and not foreground.any() and _is_faint(values):
            self._warned_of_faint_mask = True
            self._warnings.append(
                f"{self._masks.describe(number)}: the value {values.max()} counts as background; "
                "mark foreground with 255"
            )
        return _resized(foreground, scored.shape) & scored, scored

    def _check_size(self, number: int, values: np.ndarray) -> None:
        wanted = self._region.shape
        sides = zip(values.shape, wanted, strict=True)
        slack = 0 if self._scale == 1 else 1  # for the rounding of a scaled size
        if values.shape == wanted or all(abs(a * self._scale - b) <= slack for a, b in sides):
            return
        scaled = "" if self._scale == 1 else f" after --scale {self._scale:g}"
        raise InputError(
            f"{self._masks.describe(number)}: the truth is {_size(values.shape)} but the frames "
            f"are {_size(wanted)}{scaled}; give truth of the same size as the footage"
        )


def open_truth(
    path: Path,
    numbers: Sequence[int] | np.ndarray,
    width: int,
    height: int,
    *,
    scale: float = 1.0,
    roi: np.ndarray | None = None,
    first_frame: int = 0,
) -> Truth:
    """Open the truth for footage that has these frame numbers, and check that the two fit.

    `width`, `height` and `roi` are as after `scale`. `first_frame` numbers a truth video.
    """
    masks = open_masks(truth_subfolder(path) or path, first_frame)
    try:
        frames = np.asarray(numbers).tolist()
        _check_numbering(path, masks, frames)
        warnings: list[str] = []
        paired = _pair(path, masks.numbers, frames, sidecar(path, TEMPORAL_ROI_FILE), warnings)
        region = _region(sidecar(path, ROI_FILE), (height, width), scale, warnings)
        if roi is not None:
            region &= roi != 0
        ends_early = masks.numbers[-1] == paired[-1] < frames[-1]
        if ends_early and isinstance(masks, MaskVideo) and not masks.damage:
            warnings.append(f"{path}: ends before the footage; scoring frames {_span(paired)}")
        first, example = masks.first_readable(paired)
        if looks_like_footage(example):
            raise InputError(
                f"{masks.describe(first)}: this is a picture, not a mask; "
                "give --truth the folder of ground-truth masks"
            )
        truth = Truth(masks, paired, region, scale, warnings)
        truth.labels(first)
    except BaseException:
        masks.close()
        raise
    return truth


def _check_numbering(path: Path, masks: MaskSeries, frames: list[int]) -> None:
    """Refuse truth that misses the footage, or that would be scored one frame off."""
    annotated, first, last = masks.numbers, frames[0], frames[-1]
    one_ahead = first == 0 < annotated[0] and annotated[-1] == last + 1
    one_behind = first == 1 and annotated == [number - 1 for number in frames]
    if not (one_ahead or one_behind or set(annotated).isdisjoint(frames)):
        return
    suggestion = "1" if one_ahead else annotated[0] if len(annotated) == len(frames) else "N"
    if isinstance(masks, MaskVideo):  # then it is the truth that --first-frame moves
        suggestion = first
    raise InputError(
        f"{path}: the truth is numbered {_span(annotated)} but the frames {_span(frames)}; "
        f"renumber the files, or a video's frames with --first-frame {suggestion}"
    )


def _pair(
    path: Path, annotated: list[int], frames: list[int], limits: Path | None, warnings: list[str]
) -> list[int]:
    """The numbers to score: annotated, in the footage and within temporalROI.txt."""
    first, last = _read_limits(limits) if limits else (annotated[0], annotated[-1])
    wanted = [number for number in annotated if first <= number <= last]
    paired = sorted(set(wanted).intersection(frames))
    if not paired:
        raise InputError(
            f"{limits}: frames {first} to {last} hold no annotated frame of the footage, "
            f"which is numbered {_span(frames)}; correct this file or --first-frame"
        )
    scored = f"scoring the {len(paired):,} in both, numbered {_span(paired)}"
    if len(paired) < len(wanted):
        warnings.append(f"{path}: {len(wanted):,} frames are annotated; {scored}")
    elif first < frames[0] or last > frames[-1]:
        warnings.append(f"{limits}: frames {first} to {last} reach past the footage; {scored}")
    return paired


def _read_limits(path: Path) -> tuple[int, int]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    match = re.fullmatch(r"\s*(\d+)[\s,]+(\d+)\s*", text)
    if not match:
        raise InputError(f"{path}: expected the first and last frame to score, as in '470 1700'")
    return int(match[1]), int(match[2])


def _region(
    path: Path | None, shape: tuple[int, int], scale: float, warnings: list[str]
) -> np.ndarray:
    if path is None:
        return np.ones(shape, bool)
    region = binary(read_mask(path))
    if region.shape != shape and scale == 1 and not region.all():
        warnings.append(f"{path}: stretched from {_size(region.shape)} to {_size(shape)}")
    return _resized(region, shape)


def _is_faint(values: np.ndarray) -> bool:
    """Flat labels, such as class or object numbers, rather than the tail of a blurred outline."""
    marked = int(np.count_nonzero(values))
    return marked > 1 and marked >= _PIXELS_PER_LABEL * (len(np.unique(values)) - 1)


def _resized(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if mask.shape == shape:
        return mask
    nearest = cv2.INTER_NEAREST_EXACT
    return cv2.resize(mask.view(np.uint8), shape[::-1], interpolation=nearest).view(bool)


def _size(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}x{shape[0]}"


def _span(numbers: list[int]) -> str:
    return f"{numbers[0]} to {numbers[-1]}" if len(numbers) > 1 else str(numbers[0])
