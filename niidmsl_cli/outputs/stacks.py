"""Background, difference and labels in the input's units: for a program, or as OME-TIFF."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.options.output_files import OUTPUT_FILES
from niidmsl_cli.scene.types import Separation
from niidmsl_cli.scene.views import CHANNEL_NAMES
from niidmsl_cli.tracking.hindsight import Labelled
lazy from niidmsl_cli.media.write.ome import OmeWriter


@dataclass(frozen=True, eq=False)
class Measurement:
    """One frame. `background + difference` is the frame, in the input's units."""

    number: int
    time: float
    background: np.ndarray  # (channels, height, width) float32
    difference: np.ndarray  # the same, signed
    labels: np.ndarray  # (height, width) uint32: each object's track number, and 0 elsewhere

    @classmethod
    def of(cls, labelled: Labelled) -> Measurement:
        frame, parts = labelled.separation.frame, decomposed(labelled.separation)
        return cls(frame.number, frame.time, *parts, labelled.labels())


def decomposed(separation: Separation) -> tuple[np.ndarray, np.ndarray]:
    """The background and the difference."""
    background = separation.background_values()
    values = np.concatenate([one.pixels().transpose(2, 0, 1) for one in separation.frame.sensors])
    return background, values - background


class StackFiles:
    def __init__(self, folder: Path, format: Format, is_timed: bool, length: int | None) -> None:
        channels = tuple(format.views) or CHANNEL_NAMES[format.channels]
        interval = float(1 / format.rate) if is_timed else None
        files = zip(OUTPUT_FILES["stacks"].files, (channels, channels, ["track"]), strict=True)
        self._writers: list[OmeWriter] = []
        with ExitStack() as opened:
            for file, names in files:
                writer = OmeWriter(folder / file, names, interval, format.pixel_size, length)
                self._writers.append(writer)
                opened.callback(writer.close)
            self._opened = opened.pop_all()

    def add(self, labelled: Labelled) -> None:
        one = Measurement.of(labelled)
        stacks = one.background, one.difference, one.labels[None]
        for writer, planes in zip(self._writers, stacks, strict=True):
            writer.write(planes)

    def close(self) -> None:
        self._opened.close()
