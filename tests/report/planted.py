"""Separations with a known mask and residual, for the sinks to consume."""

import csv
from dataclasses import dataclass

import numpy as np

from niidmsl_cli.events.log import EventLog
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.frame import Frame, Interleaved
from niidmsl_cli.imaging.pose import STILL, Pose
from niidmsl_cli.imaging.runs import find_runs
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.solver import Mixture
from niidmsl_cli.tracking.recorder import Recorder

FORMAT = Format(64, 48)
BACKGROUND = 100
NOISE = Mixture(np.array([0.9, 0.1]), np.array([4.0, 2500.0]), np.array([0, 3]))


@dataclass
class Planted:
    frame: Frame
    mask: np.ndarray
    views: tuple = ("camera",)
    scene: int = 1
    aim: Pose = STILL

    @property
    def noise(self):
        return dict.fromkeys(self.views, NOISE)

    def place_weights(self):
        return None

    @property
    def runs(self):
        return find_runs(self.mask)

    @property
    def coarse_mask(self):
        return self.mask

    def coarse_background(self):
        return np.full((*self.mask.shape, 3), BACKGROUND, np.uint8)

    def background(self):
        return self.frame.format.picture(self.coarse_background())

    def difference(self):
        return self.frame.pixels().transpose(2, 0, 1).astype(np.float32) - BACKGROUND


def separation(number, *boxes, time=None, format=FORMAT, colour=200, ground=BACKGROUND):
    """A flat frame with a rectangle (x, y, width, height) of `colour` for each box."""
    mask = np.zeros((format.height, format.width), np.uint8)
    for x, y, width, height in boxes:
        mask[y : y + height, x : x + width] = 255
    pixels = np.full((*mask.shape, format.channels), ground, np.uint8)
    pixels[mask > 0] = colour
    time = number / 25 if time is None else time
    return Planted(Frame(number, time, Interleaved(pixels), format), mask)


def feed(sink, separations):
    for item in separations:
        sink.add(item)
    sink.close()
    return sink


def observe(separations, *sinks, format=FORMAT, factor=1, **settings):
    """Record the separations, and give their observations to the sinks. Returns the event log."""
    recorder = Recorder(format, Settings(**settings), factor)
    log = EventLog(float(1 / format.rate), Settings(**settings))
    for item in separations:
        observation = recorder.add(item)
        log.add(observation.record)
        for sink in sinks:
            sink.add(observation)
    log.close(recorder.close())
    for sink in sinks:
        sink.close()
    return log


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
