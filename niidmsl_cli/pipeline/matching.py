"""Pair a saved model with new footage, and refuse footage that it does not describe."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from niidmsl_cli.errors import InputError, UsageError
from niidmsl_cli.imaging.channels import with_levels
from niidmsl_cli.imaging.format import EIGHT_BIT
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.pipeline.sample import past_only_model
from niidmsl_cli.scene.methods import can_adapt
from niidmsl_cli.scene.multiview.channels import ChannelModels
from niidmsl_cli.scene.types import CameraModel, Model

LIKENESS_PROBES = 5
# Views are compared by their detail at this width, where noise and slight shake have gone.
LIKENESS_WIDTH = 64
# Correlation of that detail. A crowd or a shaking camera stays above the first figure, and a room
# with its lights turned off above the second; most unrelated scenes fall below both.
SURE_LIKENESS, LEAST_LIKENESS = 0.25, 0.11
# In grey levels. A plainer or darker view than this cannot be recognised.
LEAST_DETAIL = 4.0


def starting_models(saved: Model | None, cameras: Sequence[Camera]) -> list[CameraModel]:
    """What each camera begins with if its footage is not read ahead."""
    models = _match_model(saved, cameras) if saved else list(map(past_only_model, cameras))
    for camera, model in zip(cameras, models, strict=True):
        if camera.is_live and can_adapt(model):
            camera.footage.follow_levels(are_known=bool(saved or camera.background))
    return models


def _match_model(saved: Model, cameras: Sequence[Camera]) -> list[CameraModel]:
    """The saved model of each of `cameras`, in their order."""
    chosen = _choose([model.name for model in saved.cameras], cameras)
    for camera, index in zip(cameras, chosen, strict=True):
        _match_format(camera, saved.cameras[index], saved.levels[index])
        if camera.settings.aligned and not can_adapt(saved.cameras[index]):
            raise UsageError("a --paper model decides each mask alone; leave out --aligned")
        if not camera.is_live:
            _check_likeness(camera, saved.cameras[index])
    return [saved.cameras[index] for index in chosen]


def _choose(names: list[str], cameras: Sequence[Camera]) -> list[int]:
    if len(names) == 1:
        return [0] * len(cameras)
    if all(camera.name in names for camera in cameras):
        return [names.index(camera.name) for camera in cameras]
    if len(cameras) != len(names):
        raise InputError(
            f"the model has {len(names)} cameras ({', '.join(names)}) and got {len(cameras)} "
            "input(s); give one for each in that order, or inputs named after them"
        )
    return list(range(len(names)))


def _match_format(camera: Camera, model: CameraModel, levels: tuple[float, float]) -> None:
    found = camera.footage.format
    if camera.is_live:  # a stream cannot be looked through to see that it is grey
        found = replace(found, channels=min(found.channels, model.channels))
    # A camera that switches to infrared gives grey files at night.
    if found.channels == 1 and can_adapt(model) and not isinstance(model, ChannelModels):
        found = replace(found, channels=model.channels)
    each = model.levels if isinstance(model, ChannelModels) else [levels]
    own = [sensor.levels for sensor in found.sensors]
    for index in camera.footage.measured:  # deep footage passes for 8 bits while it is dark
        if index < len(each) and each[index] != EIGHT_BIT:
            own[index] = each[index]
    wanted = _describe(model.width, model.height, model.channels, each)
    given = _describe(found.width, found.height, found.channels, own)
    if given != wanted:
        scaled = f" after scaling by {found.scale:g}" if found.scale != 1 else ""
        raise InputError(
            f"{camera.footage.label}: does not match the model, which is for {wanted} frames; "
            f"these are {given}{scaled}. Learn a model from this camera with --write model"
        )
    camera.footage.format = with_levels(found, each)


def _describe(width: int, height: int, channels: int, levels: list[tuple[float, float]]) -> str:
    depths = dict.fromkeys("8-bit" if one == EIGHT_BIT else "high-bit-depth" for one in levels)
    kind = f"{len(levels)}-channel" if levels[1:] else "grey" if channels == 1 else "colour"
    return f"{width}x{height} {' and '.join(depths)} {kind}"


def _check_likeness(camera: Camera, model: CameraModel) -> None:
    format = camera.format
    scenes = [_detail(still) for still in model.stills(format)]
    if not scenes or min(known.std() for known in scenes) < LEAST_DETAIL:
        return
    likenesses = []
    for frame in camera.source.read(camera.selected[spread(len(camera.selected), LIKENESS_PROBES)]):
        seen = _detail(frame.shown(model.factor), scenes[0].shape)
        if seen.std() >= LEAST_DETAIL:
            likenesses.append(max(np.mean(one * seen) / one.std() for one in scenes) / seen.std())
            if likenesses[-1] > SURE_LIKENESS:
                return
    if likenesses and max(likenesses) < LEAST_LIKENESS:
        raise InputError(
            f"{camera.footage.label}: does not match the model: it shows another scene than "
            f"'{model.name}' did, or the camera has moved. Learn a new model with --write model"
        )
    camera.notes.append(
        f"{camera.name}: looks little like the model's scene; check the masks before trusting them"
    )


def _detail(image: np.ndarray, shape: tuple[int, ...] | None = None) -> np.ndarray:
    height, width = image.shape[:2]
    shrinking = min(LIKENESS_WIDTH / width, 1)
    rows, columns = shape or (max(round(height * shrinking), 1), round(width * shrinking))
    small = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)
    grey = np.atleast_3d(small).mean(axis=2, dtype=np.float32)
    return grey - cv2.blur(grey, (7, 7))
