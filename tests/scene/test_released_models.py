"""A model saved by an earlier release must go on working. Never regenerate those in released/."""

from pathlib import Path

import pytest

from tests.scene.synthetic import Clip, route, separate

MODELS = sorted(Path(__file__).with_name("released").glob("*.npz"))


def footage():
    """What the models were learnt from."""
    return Clip(24, (48, 36)).add_object(route(24, (4, -6, 18), (20, 54, 18)), (12, 16))


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_a_released_model_still_finds_objects(tmp_path, model):
    clip = footage()
    assert separate(tmp_path, clip.film(), command=("apply", model)).f_measure(clip) > 0.8
