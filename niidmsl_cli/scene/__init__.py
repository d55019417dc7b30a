"""The background of a video, on top of the solver.

The methods are imported on first use, so that a job can start reading its sample without them.
"""

import importlib
import math
from collections.abc import Sequence
from types import ModuleType

from niidmsl_cli.media import Format
from niidmsl_cli.progress import Progress
from niidmsl_cli.scene.saved import load_model, save_model
from niidmsl_cli.scene.types import CameraSample, Scene
from niidmsl_cli.settings import Settings

__all__ = ["learn", "load_model", "sample_size", "save_model", "warm_up", "working_factor"]

SAMPLE_FRAMES = 128
# Larger frames are analysed at a smaller size, and only the outlines are decided at their own.
WORKING_PIXELS = 140_000


def working_factor(format: Format, settings: Settings) -> int:
    """How many times smaller than the frames the analysis runs: 1, or even to suit 4:2:0."""
    excess = math.sqrt(format.width * format.height / WORKING_PIXELS)
    return 1 if settings.paper or excess <= 1 else 2 * math.ceil(excess / 2)


def sample_size(formats: Sequence[Format], settings: Settings, selected: int) -> int:
    """How many of the selected instants the model is learnt from."""
    return min(selected, settings.fit_frames or (selected if settings.paper else SAMPLE_FRAMES))


def warm_up(settings: Settings) -> None:
    """Load the code that `learn` and the trackers will need."""
    _method(settings)


def learn(samples: Sequence[CameraSample], settings: Settings, progress: Progress) -> Scene:
    scene: Scene = _method(settings).learn(samples, settings, progress)
    return scene


def _method(settings: Settings) -> ModuleType:
    return importlib.import_module(f"{__name__}.{'plain' if settings.paper else 'learning'}")
