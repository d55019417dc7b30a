"""Fit scenes to a sample of frames, whether it was read ahead or kept from the past."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from niidmsl_cli.progress import Progress
from niidmsl_cli.scene.fitted import Scene, SceneLibrary
from niidmsl_cli.scene.learning.estimation import fit_scenes
from niidmsl_cli.scene.learning.grouping import scene_columns
from niidmsl_cli.scene.learning.initialisation import initialise
from niidmsl_cli.scene.types import CameraSample
from niidmsl_cli.scene.views import view_names
from niidmsl_cli.settings import Settings


def learn(
    samples: Sequence[CameraSample], settings: Settings, progress: Progress
) -> list[SceneLibrary]:
    """The cameras' commonest scenes are fitted jointly, then their second commonest, and so on."""
    scenes: list[list[Scene]] = [[] for _ in samples]
    with ThreadPoolExecutor(min(settings.threads, len(samples))) as pool:
        groups = list(pool.map(scene_columns, samples))
        turns = max(map(len, groups))
        for turn in range(turns):
            progress("Fitting", turn, turns)
            cameras = [index for index, found in enumerate(groups) if turn < len(found)]
            parts = [replace(samples[index], present=groups[index][turn]) for index in cameras]
            names = [view_names(part.name, part.format.channels, settings) for part in parts]
            starts = list(pool.map(initialise, parts, names, [settings.seed] * len(parts)))
            for index, scene in zip(cameras, fit_scenes(starts, settings, pool.map), strict=True):
                scenes[index].append(scene)
    progress("Fitting", turns, turns)
    return [
        SceneLibrary(s.name, s.format.width, s.format.height, s.format.channels, s.factor, found)
        for s, found in zip(samples, scenes, strict=True)
    ]
