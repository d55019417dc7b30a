"""`Subtractor`: one frame in and its mask out, for a Python program's own loop."""

import math
import os
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from niidmsl_cli.api.objects import ObjectFollower
from niidmsl_cli.errors import InputError, OutputError, UsageError
from niidmsl_cli.masks.network.weights import weights_digest
from niidmsl_cli.media.pushed import PushedFrames
from niidmsl_cli.options import values
from niidmsl_cli.options.settings import Settings, parse_settings
from niidmsl_cli.outputs.stacks import decomposed
from niidmsl_cli.pipeline.cameras import Camera, new_camera
from niidmsl_cli.pipeline.matching import starting_models
from niidmsl_cli.runtime.interrupts import interrupts_unwrapped
from niidmsl_cli.scene import methods
from niidmsl_cli.scene.components import component_numbers
from niidmsl_cli.scene.multiview.channels import sensors_of
from niidmsl_cli.scene.storage.archive import load_model, save_model
from niidmsl_cli.scene.types import CameraModel, Model, Separation, Separator

# The others choose frames, files or events, which are the caller's business here.
_OPTIONS = (
    *("fps", "scale", "roi", "background", "sensitivity", "absorb_after"),
    *(
        "rank",
        "noise",
        "iterations",
        "seed",
        "online",
        "weights",
        "objects",
        "min_area",
        "min_duration",
    ),
)


@dataclass
class _Run:
    frames: PushedFrames
    camera: Camera
    separator: Separator
    objects: ObjectFollower


class Subtractor:
    """Separates one camera's frames as they come, from past frames only.

    Frames are RGB, or BGR as OpenCV gives them if `bgr`. `model` is a saved model to start from.
    `options` are named and spelt like the command line's: `fps=30`, `absorb_after="1m"`.
    """

    def __init__(
        self, *, bgr: bool = False, model: str | os.PathLike[str] | None = None, **options: Any
    ) -> None:
        given = parse_settings({name: one for name, one in options.items() if one is not None})
        if unusable := [name for name in given if name not in _OPTIONS]:
            raise UsageError(f"a Subtractor has no '{unusable[0]}'; it takes {', '.join(_OPTIONS)}")
        self._saved = load_model(Path(model)) if model else None
        if self._saved and len(self._saved.cameras) > 1:
            raise InputError(f"{model}: holds several cameras, and a Subtractor follows one")
        scale = self._saved.scale if self._saved else 1
        self._settings, self._bgr = Settings(**{"scale": scale, **given}), bgr
        self._run: _Run | None = None
        self._latest: Separation | None = None

    @interrupts_unwrapped()
    def apply(
        self,
        frame: np.ndarray | None = None,
        fgmask: np.ndarray | float | None = None,
        learningRate: float = -1,
        *,
        time: float | None = None,
        image: np.ndarray | None = None,
    ) -> np.ndarray:
        """The frame's mask, uint8 of 0 or 255. `time` is when it was taken, in seconds.

        `image`, `fgmask` and `learningRate` are OpenCV's. A number after the frame is its time.
        """
        if time is None and not isinstance(fgmask, np.ndarray):
            time = fgmask
        seconds, rate = None if time is None else _seconds(time), _rate(learningRate)
        pixels = np.asarray(image if frame is None else frame)
        run = self._run = self._run or self._start(pixels)
        pushed = run.frames.frame(pixels, seconds, is_frozen=rate == 0)
        if rate >= 1:
            camera = run.camera
            model = methods.unlearnt(camera.name, camera.format, camera.settings)
            run.separator = _open(model, camera)
        methods.set_learning_rate(run.separator, rate if 0 <= rate < 1 else None)
        self._latest = run.separator.separate(pushed)
        run.objects.add(self._latest)
        return _into(fgmask, self._latest.mask.copy())

    def getBackgroundImage(
        self,
        backgroundImage: np.ndarray | None = None,
    ) -> np.ndarray | None:
        """`background`, as OpenCV's subtractors give it."""
        background = self.background
        return None if background is None else _into(backgroundImage, background)

    @property
    def background(self) -> np.ndarray | None:
        """The latest frame's: uint8, with the frames' channels. None before the first."""
        if not (self._run and self._latest):
            return None
        if len(sensors := sensors_of(self._latest)) > 1:
            return np.dstack([one.background_image()[:, :, 0] for one in sensors])
        image = self._latest.background_image()
        if self._run.frames.is_grey or self._run.frames.format.channels == 1:
            return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        return cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if self._bgr else image.copy()

    @property
    def difference(self) -> np.ndarray | None:
        """The latest frame less its background, in its own units and layout: signed float32."""
        if not (self._run and self._latest):
            return None
        planes = decomposed(self._latest)[1]
        if self._run.frames.is_grey:  # a colour model gives three planes
            return planes.mean(axis=0)
        is_reversed = self._bgr and len(sensors_of(self._latest)) == 1
        return (
            planes[0] if len(planes) == 1 else np.dstack(list(planes[:: -1 if is_reversed else 1]))
        )

    @property
    def probability(self) -> np.ndarray | None:
        """That each pixel of the latest frame is foreground: float32, above 0.5 in the mask."""
        return None if self._latest is None else self._latest.probability() / np.float32(255)

    @property
    def components(self) -> np.ndarray | None:
        """The number of each value's likeliest noise component: uint8 (h, w, channels)."""
        return None if self._latest is None else component_numbers(self._latest)

    @property
    def objects(self) -> np.ndarray | None:
        """The latest frame's believed objects, as records with the columns of boxes.csv."""
        return None if self._run is None else self._run.objects.present()

    @property
    def scene(self) -> int | None:
        """The number of the latest frame's scene; None while there is no usable picture."""
        return None if self._latest is None else self._latest.scene

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as it has adapted, for `model=` or `niidmsl apply`."""
        if not self._run:
            raise UsageError("there is no model to save before the first frame")
        format, separator = self._run.frames.format, self._run.separator
        network = weights_digest(self._settings.weights)
        try:
            save_model(
                Path(path), Model([separator.model()], format.scale, [format.levels], network)
            )
        except OSError as error:
            raise OutputError(f"{path}: cannot be written: {error.strerror}") from error

    def _start(self, first: np.ndarray) -> _Run:
        settings = self._settings
        frames = PushedFrames(first, self._bgr, next(iter(settings.fps), None), settings.scale or 1)
        camera = new_camera(frames, settings)
        (model,) = starting_models(self._saved, [camera])
        return _Run(frames, camera, _open(model, camera), ObjectFollower(camera, model.factor))


def _open(model: CameraModel, camera: Camera) -> Separator:
    return methods.open_separator(model, camera.format, camera.settings, camera.roi)


def _seconds(time: Any) -> float:
    try:
        return values.signed_seconds(time)
    except ValueError:
        raise UsageError(f"time {time!r}: expected a number of seconds") from None


def _rate(rate: Any) -> float:
    if not isinstance(rate, Real) or math.isnan(rate):
        raise UsageError(f"learningRate {rate!r}: expected a number from 0 to 1, or -1")
    return float(rate)


def _into(target: object, result: np.ndarray) -> np.ndarray:
    """As in OpenCV, a given array takes the result if it has the right shape and type."""
    if not (isinstance(target, np.ndarray) and target.flags.writeable):
        return result
    if (target.shape, target.dtype) != (result.shape, result.dtype):
        return result
    target[:] = result
    return target
