"""The default method and the paper's, behind one set of functions.

They are imported on first use, so that a job can start reading its sample without them.
"""

import copy
import importlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.runtime.progress import Progress
from niidmsl_cli.scene.multiview.channels import ChannelModels, sensor_models
from niidmsl_cli.scene.types import CameraModel, CameraSample, Separator
lazy from niidmsl_cli.scene import learning, paper
lazy from niidmsl_cli.scene.engine.separator import ViewSeparator
lazy from niidmsl_cli.scene.model.fitted import SceneLibrary
lazy from niidmsl_cli.scene.multiview.consensus import Consensus
lazy from niidmsl_cli.scene.multiview.separators import (
    AlignedSeparator,
    CameraSeparator,
    ChannelSeparator,
)
lazy from niidmsl_cli.scene.paper import PaperCamera, PaperSeparator

SAMPLE_FRAMES = 128
# Larger frames are analysed at a smaller size, and only the outlines are decided at their own.
WORKING_PIXELS = 140_000


def working_factor(format: Format, settings: Settings) -> int:
    """How many times smaller than the frames the analysis runs: 1, or even to suit 4:2:0."""
    excess = math.sqrt(format.width * format.height / WORKING_PIXELS)
    return 1 if settings.paper or excess <= 1 else 2 * math.ceil(excess / 2)


def sample_size(settings: Settings, selected: int) -> int:
    """How many of the selected instants the model is learnt from."""
    return min(selected, settings.fit_frames or (selected if settings.paper else SAMPLE_FRAMES))


def warm_up(settings: Settings) -> None:
    """Load the code that `learn` and the separators will need."""
    importlib.import_module(
        f"{__package__}.{'paper' if settings.paper else 'multiview.separators'}"
    )


def learn(
    samples: Sequence[CameraSample], settings: Settings, progress: Progress
) -> Sequence[CameraModel]:
    """Every camera's every sensor is a view of one fit."""
    sensors = [view for sample in samples for view in _sensor_samples(sample, settings)]
    if len(sensors) > len(samples):
        settings = replace(settings, views="cameras")
    method = paper.learn if settings.paper else learning.learn
    models: Iterator[CameraModel] = iter(method(sensors, settings, progress))
    return [
        _joined(sample.name, sample.format, [next(models) for _ in sample.format.sensors])
        for sample in samples
    ]


def unlearnt(name: str, format: Format, settings: Settings) -> CameraModel:
    """The model of a camera that has shown nothing yet."""
    factor, names = working_factor(format, settings), _sensor_names(name, format, settings)
    views = [
        SceneLibrary(view, one.width, one.height, one.channels, factor, [])
        for view, one in zip(names, format.sensors, strict=True)
    ]
    return _joined(name, format, views)


def can_adapt(model: CameraModel) -> bool:
    """Whether it can learn new scenes and heed other cameras. The published method's cannot."""
    return isinstance(sensor_models(model)[0], SceneLibrary)


def open_separator(
    model: CameraModel,
    format: Format,
    settings: Settings,
    roi: np.ndarray | None,
    sampled_until: float = -math.inf,
) -> Separator:
    """`sampled_until` is the time up to which the model was learnt from this very footage."""

    def view(model: CameraModel, format: Format, settings: Settings) -> ViewSeparator | Separator:
        if isinstance(model, PaperCamera):
            return PaperSeparator(model, format, settings.sensitivity, roi)
        assert isinstance(model, SceneLibrary)
        return ViewSeparator(model, format, settings, roi, sampled_until)

    if not isinstance(model, ChannelModels):
        return CameraSeparator([view(model, format, settings)], settings)
    # A channel is a grey camera, aligned with the others.
    each = replace(settings, views="cameras", aligned=not settings.paper)
    views = [view(*pair, each) for pair in zip(model.views, format.sensors, strict=True)]
    return ChannelSeparator(views, settings, model, format)


def align(
    cameras: Sequence[Separator], settings: Settings, trial: AlignedSeparator | None = None
) -> AlignedSeparator:
    """They begin by trusting each other as far as they came to in the `trial`."""
    consensus = copy.deepcopy(trial.consensus) if trial else Consensus(settings)
    return AlignedSeparator(cast("list[CameraSeparator]", cameras), consensus)


def set_learning_rate(separator: Separator, rate: float | None) -> None:
    for view in cast("CameraSeparator", separator).adaptive_views:
        view.learning_rate = rate


def _sensor_names(camera: str, format: Format, settings: Settings) -> list[str]:
    prefix = f"{camera}_" if settings.views == "cameras" else ""
    return [prefix + channel for channel in format.views] or [camera]


def _sensor_samples(sample: CameraSample, settings: Settings) -> list[CameraSample]:
    if not sample.views:
        return [sample]
    names = _sensor_names(sample.name, sample.format, settings)
    empties = sample.empty.views if sample.empty else [None] * len(names)
    each = zip(sample.views, names, sample.format.sensors, empties, strict=True)
    return [
        replace(view, name=name, format=format, roi=sample.roi, empty=empty)
        for view, name, format, empty in each
    ]


def _joined(name: str, format: Format, views: Sequence[CameraModel]) -> CameraModel:
    if not format.views:
        return views[0]
    return ChannelModels(name, list(views), [one.levels for one in format.sensors])
