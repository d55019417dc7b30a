"""The residual split by noise component, as in the paper's Fig. 1 and 9."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from pathlib import Path

import cv2
import numpy as np

from niidmsl_cli.imaging.format import Format, Picture
from niidmsl_cli.media.images.stills import write_image
from niidmsl_cli.media.write.video import VideoWriter
from niidmsl_cli.outputs.peaks import Peaks
from niidmsl_cli.outputs.text import significant
from niidmsl_cli.scene.components import responsibilities, view_channels
from niidmsl_cli.scene.multiview.channels import sensors_of
from niidmsl_cli.scene.types import Separation
lazy from niidmsl_cli.solver import Mixture

# Maps are written for the busiest of these parts of the footage, never for two neighbours.
STRETCHES = 6
# White is this many of a component's deviations. On one common scale, all maps but the widest
# would look black.
WHITE_DEVIATIONS = 2
LABEL_WIDTH, LABEL_HEIGHT = 240, 20
PAPER = 48  # the grey behind a label
# The maps are noise at full contrast. They look the same at this quantiser as at the usual one, in
# a third of the space and two thirds of the time.
MAP_QUANTISER = 36


def input_units(mixture: Mixture, format: Format) -> Mixture:
    """A mixture on the 0-255 display scale, in the units of the footage."""
    return replace(mixture, variances=mixture.variances / format.display_gain**2)


@dataclass(frozen=True)
class Component:
    view: str
    number: int  # from 1, as in the report
    stem: str  # of its files
    weight: float
    variance: float  # in the input's units
    shared: int


def split(
    separation: Separation, format: Format, chosen: slice = slice(None)
) -> Iterator[tuple[Component, np.ndarray]]:
    """For each component of the `chosen` views, a grey map (h, w) of its share of the residual."""
    sensors = zip(sensors_of(separation), format.sensors, strict=True)
    views = [(sensor, view, its_format) for sensor, its_format in sensors for view in sensor.noise]
    for view in views[chosen]:
        yield from _split(*view, is_named=len(views) > 1)


def _split(
    separation: Separation, view: str, format: Format, is_named: bool
) -> Iterator[tuple[Component, np.ndarray]]:
    difference, mixture = separation.difference(), separation.noise[view]
    channels = [
        (responsibilities(separation, view, channel, difference), np.abs(difference[channel]))
        for channel in range(len(difference))[view_channels(separation)[view]]
    ]
    prefix = f"{view}_" if is_named else ""
    for index, variance in enumerate(input_units(mixture, format).variances):
        weight, shared = float(mixture.weights[index]), int(mixture.shared[index])
        stem = f"{prefix}component{index + 1}"
        scale = 255 / (WHITE_DEVIATIONS * mixture.variances[index] ** 0.5)
        maps = (
            cv2.convertScaleAbs(shares[index] * sizes, alpha=scale) for shares, sizes in channels
        )
        yield (
            Component(view, index + 1, stem, weight, float(variance), shared),
            reduce(cv2.max, maps),
        )


def labelled(component: Component, grey: np.ndarray) -> np.ndarray:
    """The map above a strip that gives its variance and weight, widened if the text needs it."""
    margin = max(0, LABEL_WIDTH - grey.shape[1])
    picture = cv2.copyMakeBorder(grey, 0, LABEL_HEIGHT, 0, margin, cv2.BORDER_CONSTANT, value=PAPER)
    picture[-LABEL_HEIGHT:, :LABEL_WIDTH] = _label(component.variance, component.weight)
    return picture[..., None]


@lru_cache(maxsize=1024)
def _label(variance: float, weight: float) -> np.ndarray:
    strip = np.full((LABEL_HEIGHT, LABEL_WIDTH), PAPER, np.uint8)
    text = f"variance {significant(variance)}   weight {weight:.1%}"
    cv2.putText(
        strip, text, (5, LABEL_HEIGHT - 6), cv2.FONT_HERSHEY_SIMPLEX, 0.42, 255, 1, cv2.LINE_AA
    )
    return strip


class ComponentMaps:
    """Writes the maps of a few frames that have much foreground and lie apart in time."""

    def __init__(self, folder: Path, format: Format, frames: int | None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._format = format
        self._busiest: Peaks[Separation, dict[str, np.ndarray]] = Peaks(
            STRETCHES, frames, self._maps
        )

    def add(self, separation: Separation) -> None:
        self._busiest.offer(cv2.countNonZero(separation.coarse_mask), separation)

    def close(self) -> None:
        peaks = self._busiest.finish()
        chosen: set[int] = set()
        for stretch in sorted(range(len(peaks)), key=lambda stretch: -peaks[stretch][0]):
            if chosen.isdisjoint((stretch - 1, stretch + 1)):
                chosen.add(stretch)
        for stretch in chosen:
            for name, picture in peaks[stretch][1].items():
                write_image(self._folder / name, picture)

    def _maps(self, separation: Separation) -> dict[str, np.ndarray]:
        """By file name. They take a tenth of the memory that a large frame's separation holds."""
        return {
            f"frame{separation.frame.number:06}_{component.stem}.png": labelled(component, grey)
            for component, grey in split(separation, self._format)
        }


class ComponentVideos:
    """Writes one video of maps for each component of the `chosen` views."""

    def __init__(self, folder: Path, format: Format, chosen: slice = slice(None)) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._format, self._chosen = folder, format, chosen
        self._videos: dict[str, VideoWriter] = {}
        self._open = ExitStack()

    def add(self, separation: Separation) -> None:
        for component, grey in split(separation, self._format, self._chosen):
            picture = labelled(component, grey)[:, :, 0]
            if component.stem not in self._videos:
                height, width = picture.shape
                format = replace(self._format, width=width, height=height, full_range=True)
                video = VideoWriter(
                    self._folder / f"{component.stem}.mp4", format, quantiser=MAP_QUANTISER
                )
                self._videos[component.stem] = video
                self._open.callback(video.close)
            self._videos[component.stem].write(Picture.grey(picture), separation.frame.time)

    def close(self) -> None:
        self._open.close()
