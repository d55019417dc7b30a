"""`subtract_background`: the video commands for Python programs."""

import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from niidmsl_cli.api.runs import open_run
from niidmsl_cli.errors import UsageError
from niidmsl_cli.events.types import Event, Phase
from niidmsl_cli.options import values
from niidmsl_cli.options.address import is_stream
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.outputs.stacks import Measurement
from niidmsl_cli.pipeline.job import Input, Job
from niidmsl_cli.pipeline.run import run_job
from niidmsl_cli.pipeline.streaming import CameraRun
from niidmsl_cli.runtime.interrupts import interrupts_unwrapped
from niidmsl_cli.runtime.memory import require_memory
from niidmsl_cli.runtime.progress import Progress, silent
from niidmsl_cli.scene.components import component_numbers
from niidmsl_cli.scene.types import Separation
from niidmsl_cli.tracking.hindsight import Hindsight, Labelled
from niidmsl_cli.tracking.recorder import Observation

PathLike = str | os.PathLike[str]
OnEvent = Callable[[str, Phase, Event], None]
OnFrame = Callable[[str, Measurement], None]
_STACKS = {"background": np.float32, "difference": np.float32, "labels": np.uint32}
_IMAGES: dict[str, Callable[[Separation], np.ndarray]] = {
    "masks": lambda separation: separation.mask,
    "probability": lambda separation: separation.probability(),
    "components": component_numbers,
}


@dataclass(frozen=True, eq=False)
class CameraResult:
    name: str
    numbers: np.ndarray  # (n,) frame numbers
    times: np.ndarray  # (n,) seconds from the start of the footage
    masks: np.ndarray | None  # (n, height, width) uint8, 0 or 255, if they were kept
    background: np.ndarray  # (height, width, 3) uint8 RGB
    events: list[Event]
    scores: dict[str, Any] | None
    boxes: np.ndarray | None  # records with the columns of boxes.csv, if masks were kept
    probability: np.ndarray | None  # (n, height, width) uint8, above 127 in the masks
    components: np.ndarray | None  # (n, h, w, channels) uint8 at working size, from 1
    backgrounds: np.ndarray | None  # (n, channels, height, width) float32 in the input's units
    differences: np.ndarray | None  # the same: the frames less their backgrounds
    labels: np.ndarray | None  # (n, height, width) uint32 track numbers


@dataclass(frozen=True, eq=False)
class Subtraction:
    cameras: list[CameraResult]
    report: dict[str, Any]  # what report.json holds


@interrupts_unwrapped()
def subtract_background(
    footage: PathLike | np.ndarray | Sequence[PathLike | Sequence[PathLike] | np.ndarray],
    *,
    out: PathLike | None = None,
    truth: PathLike | Sequence[PathLike] | None = None,
    model: PathLike | None = None,
    overwrite: bool = False,
    keep_masks: bool | None = None,
    keep_probability: bool = False,
    keep_components: bool = False,
    keep_stacks: bool = False,
    progress: Progress | None = None,
    on_event: OnEvent | None = None,
    on_frame: OnFrame | None = None,
    **settings: Any,
) -> Subtraction:
    """Separate background from foreground in one camera's footage, or in a list of cameras.

    Footage is a path, or an array (frames, height, width) or (frames, height, width, channels).
    Within the list of cameras, a list of paths is one camera's recording.
    With `out`, the files of the command line are written there. Masks are returned if
    `keep_masks`, which by default they are only without `out`. `model` is a saved model to apply
    instead of learning one. `settings` are named and spelt like the options: `rank=3`,
    `start="12.5s"`, `write=["masks", "model"]`. `on_event(camera, "start" or "end", event)` is
    called as events happen, and `on_frame(camera, measurement)` with each frame's background,
    difference and labels, which `keep_stacks` returns all at once.
    Anything that the user can put right raises NiidmslError.
    """
    settings = {name: value for name, value in settings.items() if value is not None}
    several = isinstance(footage, list | tuple)
    inputs = tuple(_as_input(one, several) for one in _listed(footage))
    if out is None and "write" in settings:
        raise UsageError("write needs a folder; pass out")
    base = Settings(views="cameras" if several else "channels")
    chosen = base.updated(settings if out else {**settings, "write": "none"})
    keeps_masks = out is None if keep_masks is None else keep_masks
    kept = {"masks": keeps_masks, "probability": keep_probability, "components": keep_components}
    kept |= dict.fromkeys(_STACKS, keep_stacks)
    if any(kept.values()) and any(isinstance(given, str) for given in inputs):
        raise UsageError("a live stream's masks cannot be kept in memory; pass out")

    collectors: list[_Collector] = []

    def watch(run: CameraRun) -> None:
        collectors.append(_Collector(run, [name for name in kept if kept[name]]))
        if on_frame:
            run.object_sinks["on_frame"] = Hindsight(
                lambda labelled: on_frame(run.camera.name, Measurement.of(labelled))
            )
        if on_event:
            run.events.listeners.append(partial(on_event, run.camera.name))

    with ExitStack() as cleanup:
        job = Job(
            inputs,
            Path(out or cleanup.enter_context(tempfile.TemporaryDirectory())),
            chosen,
            () if truth is None else tuple(_as_path("truth", one) for one in _listed(truth)),
            overwrite,
            Path(model) if model else None,
        )
        done = run_job(job, progress or silent, watch)
        boxes = [one.boxes for one in open_run(done.out).cameras] if keeps_masks else repeat(None)
    each = zip(collectors, done.report["cameras"], boxes, strict=False)
    return Subtraction(
        [one.result(camera["scores"], own) for one, camera, own in each], done.report
    )


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _as_input(given: PathLike | Sequence[PathLike] | np.ndarray, is_in_list: bool) -> Input:
    if isinstance(given, str | os.PathLike):
        is_live = isinstance(given, str) and is_stream(given)
        return str(given) if is_live else _as_path("footage", given)
    is_list = isinstance(given, list | tuple) and len(given)
    if is_list and all(isinstance(one, str | os.PathLike) for one in given):
        return tuple(_as_path("footage", one) for one in given)
    frames = np.asarray(given)
    if frames.ndim == 2 or (frames.ndim == 3 and frames.shape[2] <= 4):
        cause = "a list holds one entry per camera" if is_in_list else "the array is one image"
        raise UsageError(f"{cause}; join single frames with numpy.stack")
    return frames


def _as_path(argument: str, given: Any) -> Path:
    try:
        return values.path(given)
    except ValueError as error:
        raise UsageError(f"{argument}: {error}") from None


class _Collector:
    """A sink that keeps one camera's results in memory."""

    def __init__(self, run: CameraRun, kept: list[str]) -> None:
        self._run = run
        self._numbers: list[int] = []
        self._times: list[float] = []
        count, format, factor = len(run.camera.selected), run.camera.format, run.factor
        size, channels = (format.height, format.width), len(format.views) or format.channels
        shapes = dict.fromkeys(("background", "difference"), (channels, *size))
        shapes["components"] = -(-format.height // factor), -(-format.width // factor), channels
        types = {n: np.dtype((_STACKS.get(n, np.uint8), shapes.get(n, size))) for n in kept}
        require_memory(
            count * sum(one.itemsize for one in types.values()),
            f"keeping {count:,} {'frames' if 'labels' in kept else 'masks'}",
            "pass out to write them to files instead",
        )
        self._images = {name: np.empty(count, one) for name, one in types.items()}
        run.object_sinks["memory"] = self
        if "labels" in kept:
            run.object_sinks["stacks in memory"] = Hindsight(self._measure)
        self._measured = 0

    def add(self, observation: Observation) -> None:
        separation = observation.separation
        for name in self._images.keys() & _IMAGES:
            self._images[name][len(self._numbers)] = _IMAGES[name](separation)
        self._numbers.append(separation.frame.number)
        self._times.append(separation.frame.time)

    def close(self) -> None:
        pass

    def _measure(self, labelled: Labelled) -> None:
        measurement = Measurement.of(labelled)
        for name in _STACKS:
            self._images[name][self._measured] = getattr(measurement, name)
        self._measured += 1

    def result(self, scores: dict[str, Any] | None, boxes: np.ndarray | None) -> CameraResult:
        run = self._run
        # Damaged frames have none.
        images = {name: stack[: len(self._numbers)] for name, stack in self._images.items()}
        return CameraResult(
            run.camera.name,
            np.array(self._numbers, np.int64),
            np.array(self._times),
            images.get("masks"),
            run.separator.still(),
            (run.answer or run.events).events,
            scores,
            boxes,
            images.get("probability"),
            images.get("components"),
            *map(images.get, _STACKS),
        )
