"""The background of a video, on top of the solver.

The methods are imported on first use, so that a job can start reading its sample without them.
"""

import importlib
from collections.abc import Sequence

from niidmsl_cli.media import Format
from niidmsl_cli.progress import Progress
from niidmsl_cli.scene.saved import load_model, save_model
from niidmsl_cli.scene.types import CameraSample, Scene
from niidmsl_cli.settings import Settings

__all__ = ["learn", "load_model", "sample_size", "save_model", "warm_up", "working_factor"]

SAMPLE_FRAMES = 200


def working_factor(format: Format, settings: Settings) -> int:
    """How many times smaller than the frames the analysis runs."""
    return 1


def sample_size(formats: Sequence[Format], settings: Settings, selected: int) -> int:
    """How many of the selected instants the model is learnt from."""
    return min(selected, settings.fit_frames or (selected if settings.paper else SAMPLE_FRAMES))


def warm_up(settings: Settings) -> None:
    """Load the code that `learn` and the trackers will need."""
    importlib.import_module("niidmsl_cli.scene.plain")


def learn(samples: Sequence[CameraSample], settings: Settings, progress: Progress) -> Scene:
    from niidmsl_cli.scene import plain

    return plain.learn(samples, settings, progress)
