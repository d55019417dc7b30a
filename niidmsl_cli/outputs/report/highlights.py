"""What the page shows of one camera, collected in bounded memory while its frames stream by."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import cv2
import numpy as np

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.outputs.components import Component, split
from niidmsl_cli.outputs.peaks import Peaks
from niidmsl_cli.outputs.report.pictures import jpeg_url, png_url, reduced
from niidmsl_cli.scene.components import view_channels
from niidmsl_cli.scene.multiview.channels import sensors_of
from niidmsl_cli.scene.types import Separation
from niidmsl_cli.scoring import Counts, Truth, paint_errors
lazy from niidmsl_cli.solver import Mixture

# Together these bound the size of the page and the time spent on it.
SNAPSHOTS = 24
TIMELINE_POINTS = 500
HISTOGRAM_FRAMES = 12
WORST_FRAMES = 4
TIE_BREAK = 1e-12  # of a wrong pixel, among frames with the same F-measure or none
PICTURE_SIDE = 480
COMPONENT_MAP_SIDE = 360

RESIDUAL_LEVELS = np.arange(-255, 256)


@dataclass(frozen=True)
class Snapshot:
    """The pictures are data URLs."""

    number: int
    time: float
    frame: str
    background: str
    mask: str


@dataclass(frozen=True)
class Mistake:
    number: int
    counts: Counts
    frame: str
    errors: str


@dataclass(frozen=True)
class Exhibit:
    """The frame with the most foreground, and a data URL for each component of its noise."""

    number: int
    noise: dict[str, Mixture]
    maps: list[tuple[Component, str]]
    histograms: dict[str, np.ndarray]  # by view: how often its scene has each of RESIDUAL_LEVELS


class Shown(Protocol):
    """What the page needs of `Highlights`, except to show mistakes."""

    format: Format
    start_time: float
    end_time: float

    @property
    def exhibit(self) -> Exhibit | None: ...

    def snapshots(self, most: int) -> list[Snapshot]: ...

    def activity(self) -> tuple[np.ndarray, np.ndarray]: ...


class Highlights:
    """`frames` is the number of frames to come, or None if it is not known."""

    def __init__(self, format: Format, factor: int, frames: int | None) -> None:
        self.format = format
        self._factor = factor
        self.start_time = math.inf
        self.end_time = -math.inf
        self.busiest: Separation | None = None
        self._most = -1.0
        self._snapshots = Peaks(SNAPSHOTS, frames, self._snapshot)
        self._histograms = Peaks(HISTOGRAM_FRAMES, frames, self._histogram)
        self._activity: Peaks[float, float] = Peaks(TIMELINE_POINTS, frames, lambda time: time)
        # One candidate per stretch, so that the worst frames are not all of one moment.
        self._worst: Peaks[tuple[Separation, Counts], tuple[Separation, Counts]] = Peaks(
            2 * WORST_FRAMES, None, lambda scored: scored
        )

    def add(self, separation: Separation) -> None:
        time = separation.frame.time
        self.start_time, self.end_time = min(self.start_time, time), max(self.end_time, time)
        share = cv2.countNonZero(separation.coarse_mask) / separation.coarse_mask.size
        if share > self._most:
            self._most, self.busiest = share, separation
        self._snapshots.offer(share, separation)
        self._activity.offer(share, time)
        self._histograms.offer(0, separation)  # whatever it shows, or the tails would swell

    def add_scored(self, separation: Separation, counts: Counts) -> None:
        shortfall = 0 if counts.f_measure is None else 1 - counts.f_measure
        self._worst.offer(shortfall + counts.errors * TIE_BREAK, (separation, counts))

    def close(self) -> None:
        self._snapshots.finish()
        self._histograms.finish()

    def snapshots(self, most: int) -> list[Snapshot]:
        """The frame with the most foreground in each stretch of the footage."""
        winners = self._snapshots.finish()
        step = math.ceil(len(winners) / most)
        groups = (winners[start : start + step] for start in range(0, len(winners), step))
        return [max(group, key=lambda winner: winner[0])[1] for group in groups]

    def scored_snapshots(self) -> list[tuple[float, Snapshot]]:
        """Each with the share of its frame that is foreground."""
        return self._snapshots.finish()

    def activity(self) -> tuple[np.ndarray, np.ndarray]:
        """Times, and the share of the frame that is foreground then."""
        shares, times = np.transpose(self._activity.finish())
        return times, shares

    @cached_property
    def exhibit(self) -> Exhibit | None:
        """Once the frames have ended."""
        if not (busiest := self.busiest):
            return None
        maps = [(one, jpeg_url(_thinned(grey))) for one, grey in split(busiest, self.format)]
        own = [counts for _, (scene, counts) in self._histograms.finish() if scene == busiest.scene]
        total = np.sum(own or [self._histogram(busiest)[1]], axis=0)
        histograms = dict(zip(busiest.noise, total, strict=True))
        return Exhibit(busiest.frame.number, busiest.noise, maps, histograms)

    def mistakes(self, truth: Truth) -> list[Mistake]:
        """The frames with the lowest F-measure, worst first."""
        candidates = sorted(self._worst.finish(), key=lambda candidate: -candidate[0])
        return [
            Mistake(
                separation.frame.number,
                counts,
                jpeg_url(_small(self._pixels(separation))),
                png_url(
                    _small(paint_errors(separation.mask, *truth.labels(separation.frame.number)))
                ),
            )
            for _, (separation, counts) in candidates[:WORST_FRAMES]
            if counts.errors
        ]

    def _snapshot(self, separation: Separation) -> Snapshot:
        pixels = self._pixels(separation)
        background = cv2.subtract(pixels, cv2.merge(list(separation.difference())), dtype=cv2.CV_8U)
        mask = cv2.threshold(_small(separation.mask), 0, 255, cv2.THRESH_BINARY)[1]
        frame = separation.frame
        return Snapshot(
            frame.number,
            frame.time,
            jpeg_url(_small(pixels)),
            jpeg_url(_small(background)),
            png_url(mask),
        )

    def _histogram(self, separation: Separation) -> tuple[int | None, list[np.ndarray]]:
        counts = []
        for sensor in sensors_of(separation):
            difference = np.nan_to_num(_thinned(sensor.difference()))
            bins = (difference.clip(-255, 255) + 255.5).astype(np.intp)
            counts += [
                np.bincount(bins[channels].ravel(), minlength=len(RESIDUAL_LEVELS))
                for channels in view_channels(sensor).values()
            ]
        return separation.scene, counts

    def _pixels(self, separation: Separation) -> np.ndarray:
        return separation.frame.shown(self._factor)


def _thinned(difference: np.ndarray) -> np.ndarray:
    """Every few pixels of a large residual. Averaging them would narrow the noise."""
    step = math.ceil(max(difference.shape[-2:]) / COMPONENT_MAP_SIDE)
    return difference[..., ::step, ::step]


def _small(image: np.ndarray) -> np.ndarray:
    return reduced(image, PICTURE_SIDE)
