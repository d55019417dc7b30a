"""The background of a video, on top of the solver.

The methods are imported on first use, so that a job can start reading its sample without them.
"""

import importlib
import math
from collections.abc import Sequence

import numpy as np

from niidmsl_cli.media import Format
from niidmsl_cli.progress import Progress
from niidmsl_cli.scene.saved import load_model, save_model
from niidmsl_cli.scene.types import CameraModel, CameraSample, Separator
from niidmsl_cli.settings import Settings

__all__ = [
    "learn",
    "load_model",
    "open_separator",
    "sample_size",
    "save_model",
    "unlearnt",
    "warm_up",
    "working_factor",
]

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
    importlib.import_module(f"{__name__}.{'paper' if settings.paper else 'engine.separator'}")


def learn(
    samples: Sequence[CameraSample], settings: Settings, progress: Progress
) -> Sequence[CameraModel]:
    from niidmsl_cli.scene import learning, paper

    return (paper.learn if settings.paper else learning.learn)(samples, settings, progress)


def unlearnt(name: str, format: Format, settings: Settings) -> CameraModel:
    """The model of a camera that has shown nothing yet."""
    from niidmsl_cli.scene.fitted import SceneLibrary

    factor = working_factor(format, settings)
    return SceneLibrary(name, format.width, format.height, format.channels, factor, [])


def open_separator(
    model: CameraModel,
    format: Format,
    settings: Settings,
    roi: np.ndarray | None,
    foreseen: float = -math.inf,
) -> Separator:
    """`foreseen` is the time up to which the model was learnt from this very footage."""
    from niidmsl_cli.scene.engine.separator import SceneSeparator
    from niidmsl_cli.scene.fitted import SceneLibrary
    from niidmsl_cli.scene.paper import PaperCamera, PaperSeparator

    if isinstance(model, PaperCamera):
        return PaperSeparator(model, format, settings.sensitivity, roi)
    assert isinstance(model, SceneLibrary)
    return SceneSeparator(model, format, settings, roi, foreseen)
