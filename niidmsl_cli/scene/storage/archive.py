"""model.npz: plain arrays, and a JSON description of how they fit together. No pickle."""

import json
import math
import pkgutil
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.scene.types import Model

# The schema: what is stored of each kind. A change needs a new version, and the old kinds below.
MODEL_VERSION = 3
_CAMERA = "name", "width", "height", "channels", "factor"
_STORED = {
    "Model": ("cameras", "scale", "levels"),
    "SceneLibrary": (*_CAMERA, "scenes"),
    "ChannelModels": ("name", "views", "levels"),
    "Scene": (
        *("basis", "coefficients", "noise", "residual_counts"),
        *("probes", "detail", "shakes", "bounds", "rests"),
    ),
    "PaperCamera": (*_CAMERA, "noise", "basis", "fitted", "coefficients", "bounds"),
    "Mixture": ("weights", "variances", "shared"),
}
# For each version, the only things that a file can ask for, and what makes them today.
_KINDS = {
    1: {
        "Scene": "scene.storage.format_1:model",
        "LearntCamera": "scene.storage.format_1:scene_library",
        "PlainCamera": "scene.storage.format_1:paper_camera",
        "Mixture": "solver:Mixture",
    },
    2: {
        "Model": "scene.types:Model",
        "SceneLibrary": "scene.model.fitted:SceneLibrary",
        "ChannelModels": "scene.multiview.channels:ChannelModels",
        "Scene": "scene.model.fitted:Scene",
        "PaperCamera": "scene.paper:PaperCamera",
        "Mixture": "solver:Mixture",
    },
}
_KINDS[3] = _KINDS[2]  # it adds the scenes' `rests`


def save_model(path: Path, model: Model) -> None:
    arrays: dict[str, Any] = {"network": model.network}  # a record, which nothing depends on
    description = json.dumps(_flatten(model, arrays))
    draft = path.with_name(f".{path.name}.partial")  # an earlier model survives a failure
    try:
        with draft.open("wb") as file:
            np.savez(file, format_version=MODEL_VERSION, scene=description.encode(), **arrays)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def load_model(path: Path) -> Model:
    """`path` is a model.npz, or the output folder that holds one."""
    path = path / "model.npz" if path.is_dir() else path
    remedy = "save one with `niidmsl rgb --write model` or `bgsub`"
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            description = arrays["scene"].item()
            if (version := int(arrays["format_version"])) not in _KINDS:
                raise InputError(
                    f"{path}: the model has format {version} and this program reads formats up "
                    f"to {MODEL_VERSION}; {remedy}"
                )
            return _checked(_rebuild(json.loads(description), arrays, _KINDS[version]))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}; {remedy}") from error
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RuntimeError,
        EOFError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{path}: is damaged or not a background model; {remedy}") from error


def _checked(model: Any) -> Model:
    if not (isinstance(model, Model) and model.cameras and 0 < model.scale <= 1):
        raise ValueError("not a model")
    for camera, levels in zip(model.cameras, model.levels, strict=True):
        camera.check()
        low, high = levels
        if not (isinstance(levels, tuple) and 0 < high - low < math.inf):
            raise ValueError("impossible levels")
    return model


def _flatten(value: Any, arrays: dict[str, Any]) -> Any:
    """JSON for a value, with its arrays moved to `arrays`."""
    if isinstance(value, np.ndarray):
        name = f"array_{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if (kind := type(value).__name__) in _STORED:
        members = {name: getattr(value, name) for name in _STORED[kind]}
        return {"kind": kind, **_flatten(members, arrays)}
    if isinstance(value, dict):
        return {"members": {key: _flatten(member, arrays) for key, member in value.items()}}
    if isinstance(value, tuple):
        return {"tuple": _flatten(list(value), arrays)}
    if isinstance(value, list):
        return [_flatten(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _rebuild(value: Any, arrays: Mapping[str, np.ndarray], kinds: Mapping[str, str]) -> Any:
    if isinstance(value, list):
        return [_rebuild(item, arrays, kinds) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return np.ascontiguousarray(arrays[value["array"]])
    if "tuple" in value:
        return tuple(_rebuild(value["tuple"], arrays, kinds))
    members = {key: _rebuild(one, arrays, kinds) for key, one in dict(value["members"]).items()}
    if "kind" not in value:
        return members
    make: Callable[..., Any] = pkgutil.resolve_name(f"niidmsl_cli.{kinds[value['kind']]}")
    return make(**members)
