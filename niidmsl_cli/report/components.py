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
from niidmsl_cli.scene.types import CameraModel, Separation

if TYPE_CHECKING:  # importing the solver is slow
    from niidmsl_cli.solver import Mixture

# Maps are written for the busiest of these parts of the footage, never for two neighbours.
STRETCHES = 6
# White is the most that a component claims of any residual within this many of its standard
# deviations. On one common scale, all maps but the widest would look black.
WHITE_DEVIATIONS = 2
# Maps are looked up by |residual|, in steps this much finer than a grey level.
STEPS_PER_LEVEL = 16
LABEL_WIDTH, LABEL_HEIGHT = 240, 20


def input_units(mixture: "Mixture", format: Format) -> "Mixture":
    """A mixture on the 0-255 display scale, in the units of the footage."""
    low, high = format.levels
    return replace(mixture, variances=mixture.variances * ((high - low) / 255) ** 2)


def view_channels(model: CameraModel) -> dict[str, slice]:
    """The channels of a camera that make up each of its views."""
    if len(model.noise) == 1:
        return dict.fromkeys(model.noise, slice(None))
    return {view: slice(channel, channel + 1) for channel, view in enumerate(model.noise)}


@dataclass(frozen=True)
class Component:
    view: str
    stem: str  # of its files
    weight: float
    variance: float  # in the input's units
    shared: int
    channels: slice
    brightness: np.ndarray  # of its map, by step of |residual|


class Splitter:
    """Gives each component the part of the residual for which it is responsible."""

    def __init__(self, format: Format, model: CameraModel) -> None:
        self.components: list[Component] = []
        sizes = np.arange(255 * STEPS_PER_LEVEL + 1) / STEPS_PER_LEVEL
        for view, channels in view_channels(model).items():
            mixture = model.noise[view]
            parts = mixture.responsibilities(sizes) * sizes[:, None]
            typical = sizes[:, None] <= WHITE_DEVIATIONS * np.sqrt(mixture.variances)
            white = parts.max(axis=0, where=typical, initial=np.finfo(np.float32).tiny)
            brightness = np.minimum(255 * parts / white, 255).round().astype(np.uint8)
            prefix = f"{view}_" if len(model.noise) > 1 else ""
            self.components += [
                Component(
                    view,
                    f"{prefix}component{index + 1}",
                    float(mixture.weights[index]),
                    float(variance),
                    int(mixture.shared[index]),
                    channels,
                    brightness[:, index].copy(),
                )
                for index, variance in enumerate(input_units(mixture, format).variances)
            ]

    def split(self, difference: np.ndarray) -> Iterator[tuple[Component, np.ndarray]]:
        """A grey map (h, w) per component, from frame - background (channels, h, w)."""
        steps = (np.fmin(np.abs(difference), 255) * STEPS_PER_LEVEL + 0.5).astype(np.intp)
        for component in self.components:
            yield component, component.brightness.take(steps[component.channels]).max(axis=0)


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

    def __init__(
        self, folder: Path, format: Format, model: CameraModel, frames: int | None
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._splitter = Splitter(format, model)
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
            for component, grey in self._splitter.split(separation.difference()):
                name = f"frame{separation.frame.number:06}_{component.stem}.png"
                write_image(self._folder / name, labelled(component, grey))


class ComponentVideos:
    """Writes one video of maps per component."""

    def __init__(self, folder: Path, format: Format, model: CameraModel) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._format = format
        self._splitter = Splitter(format, model)
        self._videos: dict[str, VideoWriter] = {}
        self._open = ExitStack()

    def add(self, separation: Separation) -> None:
        for component, grey in self._splitter.split(separation.difference()):
            picture = labelled(component, grey)
            if component.stem not in self._videos:
                format = replace(self._format, width=picture.shape[1], height=picture.shape[0])
                video = VideoWriter(self._folder / f"{component.stem}.mp4", format)
                self._videos[component.stem] = video
                self._open.callback(video.close)
            self._videos[component.stem].write(self._format.picture(picture), separation.frame.time)

    def close(self) -> None:
        self._open.close()
