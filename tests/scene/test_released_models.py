"""A model saved by an earlier release must go on working. Never regenerate those in released/."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from niidmsl_cli.errors import InputError
from niidmsl_cli.scene.storage.archive import load_model
from tests.scene.synthetic import Clip, route, separate

MODELS = sorted(Path(__file__).with_name("released").glob("*.npz"))


def footage():
    """What the models were learnt from."""
    return Clip(24, (48, 36)).add_object(route(24, (4, -6, 18), (20, 54, 18)), (12, 16))


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_a_released_model_still_finds_objects(tmp_path, model):
    clip = footage()
    assert separate(tmp_path, clip.film(), command=("apply", model)).f_measure(clip) > 0.8


def edits(arrays):
    """Copies of a model's contents, each with one array or one number spoilt."""
    for name, array in arrays.items():
        if name.startswith("array"):
            yield {**arrays, name: array[..., :0]}
            yield {**arrays, name: array.astype(np.complex64)}
            if array.dtype.kind == "f":
                yield {**arrays, name: np.full_like(array, np.nan)}
    text = arrays["scene"].item().decode()
    for key in ("channels", "width", "factor", "scale"):
        assert f'"{key}": ' in text
        for value in (7, -1, "3", None):
            edited = re.sub(rf'"{key}": [\d.]+', f'"{key}": {json.dumps(value)}', text)
            yield {**arrays, "scene": edited.encode()}


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_an_edited_model_is_refused(tmp_path, model):
    for arrays in edits(dict(np.load(model))):
        np.savez(tmp_path / "edited.npz", **arrays)
        with pytest.raises(InputError, match="damaged"):
            load_model(tmp_path / "edited.npz")
