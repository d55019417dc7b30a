"""model.npz: plain arrays, and a JSON description of how they fit together. No pickle."""

import json
import pkgutil
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.scene.types import Scene

# Raise this whenever a field of one of the KINDS changes.
MODEL_VERSION = 1
# The only classes that a file can ask for.
KINDS = {
    "Scene": "niidmsl_cli.scene.types",
    "LearntCamera": "niidmsl_cli.scene.model",
    "PlainCamera": "niidmsl_cli.scene.plain",
    "Mixture": "niidmsl_cli.solver",
}


def save_model(path: Path, scene: Scene) -> None:
    arrays: dict[str, Any] = {}
    description = json.dumps(_flatten(scene, arrays))
    np.savez(path, format_version=MODEL_VERSION, scene=description.encode(), **arrays)


def load_model(path: Path) -> Scene:
    """`path` is a model.npz, or the output folder that holds one."""
    path = path / "model.npz" if path.is_dir() else path
    remedy = "save one with `niidmsl rgb --write model` or `bgsub`"
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            description = arrays["scene"].item()
            if (version := int(arrays["format_version"])) != MODEL_VERSION:
                raise InputError(
                    f"{path}: the model has format {version} and this program reads format "
                    f"{MODEL_VERSION}; {remedy}"
                )
            return _rebuild(json.loads(description), arrays)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}; {remedy}") from error
    except (
        ValueError,
        LookupError,
        TypeError,
        RuntimeError,
        EOFError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{path}: is damaged or not a background model; {remedy}") from error


def _flatten(value: Any, arrays: dict[str, Any]) -> Any:
    """JSON for a value, with its arrays moved to `arrays`."""
    if isinstance(value, np.ndarray):
        name = f"array_{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if is_dataclass(value):
        members = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"kind": type(value).__name__, **_flatten(members, arrays)}
    if isinstance(value, dict):
        return {"members": {key: _flatten(member, arrays) for key, member in value.items()}}
    if isinstance(value, tuple):
        return {"tuple": _flatten(list(value), arrays)}
    if isinstance(value, list):
        return [_flatten(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _rebuild(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if isinstance(value, list):
        return [_rebuild(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "tuple" in value:
        return tuple(_rebuild(value["tuple"], arrays))
    members = {key: _rebuild(member, arrays) for key, member in dict(value["members"]).items()}
    if "kind" not in value:
        return members
    return pkgutil.resolve_name(f"{KINDS[value['kind']]}:{value['kind']}")(**members)
