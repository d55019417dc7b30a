"""Fit scenes to a sample of frames, whether it was read ahead or kept from the past."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from niidmsl_cli.options.settings import Settings
from niidmsl_cli.runtime.progress import Progress
from niidmsl_cli.scene.learning.estimation import Initialisation, fit_scenes
from niidmsl_cli.scene.learning.grouping import scene_columns
from niidmsl_cli.scene.learning.initialisation import initialise
from niidmsl_cli.scene.learning.threads import mapped
from niidmsl_cli.scene.model.fitted import Scene, SceneLibrary
from niidmsl_cli.scene.types import CameraSample
from niidmsl_cli.scene.views import view_names


def learn(
    samples: Sequence[CameraSample], settings: Settings, progress: Progress
) -> list[SceneLibrary]:
    """The cameras' commonest scenes are fitted jointly, then their second commonest, and so on."""
    scenes: list[list[Scene]] = [[] for _ in samples]
    groups = mapped(scene_columns, samples, settings.threads)
    turns = max(map(len, groups))
    for turn in range(turns):
        progress("Fitting", turn, turns)
        cameras = [index for index, found in enumerate(groups) if turn < len(found)]
        parts = [replace(samples[index], present=groups[index][turn]) for index in cameras]
        each = replace(settings, threads=max(settings.threads // len(parts), 1))
        starts = mapped(partial(_start, each), parts, settings.threads)
        for index, scene in zip(cameras, fit_scenes(starts, settings), strict=True):
            scenes[index].append(scene)
    progress("Fitting", turns, turns)
    return [
        SceneLibrary(s.name, s.format.width, s.format.height, s.format.channels, s.factor, found)
        for s, found in zip(samples, scenes, strict=True)
    ]


def _start(settings: Settings, sample: CameraSample) -> Initialisation:
    return initialise(sample, view_names(sample.name, sample.format.channels, settings), settings)
