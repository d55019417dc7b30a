"""The residual split by noise component, as in the paper's Fig. 1 and 9."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from niidmsl_cli.media import Format, VideoWriter, write_image
from niidmsl_cli.report.peaks import Peaks
from niidmsl_cli.report.text import significant
from niidmsl_cli.scene.channels import sensors_of
from niidmsl_cli.scene.components import responsibilities, view_channels
from niidmsl_cli.scene.types import Separation

if TYPE_CHECKING:  # importing the solver is slow
    from niidmsl_cli.solver import Mixture

# Maps are written for the busiest of these parts of the footage, never for two neighbours.
STRETCHES = 6
# White is this many of a component's deviations. On one common scale, all maps but the widest
# would look black.
WHITE_DEVIATIONS = 2
LABEL_WIDTH, LABEL_HEIGHT = 240, 20


def input_units(mixture: "Mixture", format: Format) -> "Mixture":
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


def split(separation: Separation, format: Format) -> Iterator[tuple[Component, np.ndarray]]:
    """For each component, a grey map (h, w) of the residual for which it is responsible."""
    for sensor, its_format in zip(sensors_of(separation), format.sensors, strict=True):
        yield from _split(sensor, its_format, is_named=len(separation.noise) > 1)


def _split(
    separation: Separation, format: Format, is_named: bool
) -> Iterator[tuple[Component, np.ndarray]]:
    difference, channels = separation.difference(), view_channels(separation)
    for view, chances in responsibilities(separation, difference).items():
        mixture, sizes = separation.noise[view], np.abs(difference[channels[view]])
        prefix = f"{view}_" if is_named else ""
        for index, variance in enumerate(input_units(mixture, format).variances):
            weight, shared = float(mixture.weights[index]), int(mixture.shared[index])
            stem = f"{prefix}component{index + 1}"
            white = WHITE_DEVIATIONS * mixture.variances[index] ** 0.5
            grey = cv2.convertScaleAbs((chances[index] * sizes).max(axis=0), alpha=255 / white)
            yield Component(view, index + 1, stem, weight, float(variance), shared), grey


def labelled(component: Component, grey: np.ndarray) -> np.ndarray:
    """The map above a strip that gives its variance and weight, widened if the text needs it."""
    margin = max(0, LABEL_WIDTH - grey.shape[1])
    picture = cv2.copyMakeBorder(grey, 0, LABEL_HEIGHT, 0, margin, cv2.BORDER_CONSTANT, value=48)
    text = f"variance {significant(component.variance)}   weight {component.weight:.1%}"
    corner = (5, picture.shape[0] - 6)
    cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.42, 255, 1, cv2.LINE_AA)
    return picture[..., None]


class ComponentMaps:
    """Writes the maps of a few frames that have much foreground and lie apart in time."""

    def __init__(self, folder: Path, format: Format, frames: int | None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._format = format
        self._busiest: Peaks[Separation, Separation] = Peaks(
            STRETCHES, frames, lambda separation: separation
        )

    def add(self, separation: Separation) -> None:
        self._busiest.offer(cv2.countNonZero(separation.coarse_mask), separation)

    def close(self) -> None:
        peaks = self._busiest.finish()
        chosen: set[int] = set()
        for stretch in sorted(range(len(peaks)), key=lambda stretch: -peaks[stretch][0]):
            if chosen.isdisjoint((stretch - 1, stretch + 1)):
                chosen.add(stretch)
        for _, separation in (peaks[stretch] for stretch in chosen):
            for component, grey in split(separation, self._format):
                name = f"frame{separation.frame.number:06}_{component.stem}.png"
                write_image(self._folder / name, labelled(component, grey))


class ComponentVideos:
    """Writes one video of maps per component."""

    def __init__(self, folder: Path, format: Format) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._format = format
        self._videos: dict[str, VideoWriter] = {}
        self._open = ExitStack()

    def add(self, separation: Separation) -> None:
        for component, grey in split(separation, self._format):
            picture = labelled(component, grey)
            if component.stem not in self._videos:
                format = replace(self._format, width=picture.shape[1], height=picture.shape[0])
                video = VideoWriter(self._folder / f"{component.stem}.mp4", format)
                self._videos[component.stem] = video
                self._open.callback(video.close)
            self._videos[component.stem].write(self._format.picture(picture), separation.frame.time)

    def close(self) -> None:
        self._open.close()
