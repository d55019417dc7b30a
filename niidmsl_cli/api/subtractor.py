"""`Subtractor`: one frame in and its mask out, for a Python program's own loop."""

import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from niidmsl_cli.errors import InputError, OutputError, UsageError
from niidmsl_cli.media.handed import HandedFrames
from niidmsl_cli.options import values
from niidmsl_cli.options.settings import Settings, parse_settings
from niidmsl_cli.outputs.stacks import decomposed
from niidmsl_cli.pipeline.cameras import new_camera
from niidmsl_cli.pipeline.matching import match_model
from niidmsl_cli.pipeline.sample import past_only_model
from niidmsl_cli.scene import methods
from niidmsl_cli.scene.components import component_numbers
from niidmsl_cli.scene.multiview.channels import sensors_of
from niidmsl_cli.scene.storage.archive import load_model, save_model
from niidmsl_cli.scene.types import Model, Separation, Separator

# The others choose frames, files or events, which are the caller's business here.
_OPTIONS = (
    *("fps", "scale", "roi", "background", "sensitivity", "absorb_after"),
    *("rank", "noise", "iterations", "seed", "online"),
)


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
        self._running: tuple[HandedFrames, Separator] | None = None
        self._latest: Separation | None = None

    def apply(self, frame: np.ndarray, time: float | None = None) -> np.ndarray:
        """The frame's mask, uint8 of 0 or 255. `time` is when it was taken, in seconds."""
        try:
            seconds = None if time is None else values.signed_seconds(time)
        except ValueError:
            raise UsageError(f"time {time!r}: expected a number of seconds") from None
        frames, separator = self._running = self._running or self._start(frame)
        self._latest = separator.separate(frames.frame(frame, seconds))
        return self._latest.mask.copy()

    @property
    def background(self) -> np.ndarray | None:
        """The latest frame's: uint8, with the frames' channels. None before the first."""
        if not (self._running and self._latest):
            return None
        if len(sensors := sensors_of(self._latest)) > 1:
            return np.dstack([one.background_image()[:, :, 0] for one in sensors])
        image = self._latest.background_image()
        if self._running[0].format.channels == 1:
            return image[:, :, 0].copy()
        return cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if self._bgr else image.copy()

    @property
    def difference(self) -> np.ndarray | None:
        """The latest frame less its background, in its own units and layout: signed float32."""
        if self._latest is None:
            return None
        planes = decomposed(self._latest)[1]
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
    def scene(self) -> int | None:
        """The number of the latest frame's scene; None while there is no usable picture."""
        return None if self._latest is None else self._latest.scene

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as it has adapted, for `model=` or `niidmsl apply`."""
        if not self._running:
            raise UsageError("there is no model to save before the first frame")
        format, separator = self._running[0].format, self._running[1]
        try:
            save_model(Path(path), Model([separator.model()], format.scale, [format.levels]))
        except OSError as error:
            raise OutputError(f"{path}: cannot be written: {error.strerror}") from error

    def _start(self, first: np.ndarray) -> tuple[HandedFrames, Separator]:
        settings = self._settings
        frames = HandedFrames(first, self._bgr, next(iter(settings.fps), None), settings.scale or 1)
        camera = new_camera(frames, settings)
        model = match_model(self._saved, [camera])[0] if self._saved else past_only_model(camera)
        return frames, methods.open_separator(model, camera.format, settings, camera.roi)
