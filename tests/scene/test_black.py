"""Pictures and models in which everything is zero."""

import numpy as np
import pytest

from niidmsl_cli import NiidmslError, subtract_background
from niidmsl_cli.scene.storage.archive import load_model, save_model
from tests.pipeline.footage import f_measure, walker


@pytest.mark.parametrize("white", [np.uint8(255), np.uint16(4095), 1.0])
@pytest.mark.parametrize(("first", "online"), [(10, False), (0, True)])
def test_a_white_object_on_pure_black_in_a_region(white, first, online):
    truth = np.zeros((40, 48, 64), bool)
    for index in range(first, 40):
        truth[index, 18:30, index + 2 : index + 12] = True
    result = subtract_background(truth * white, roi=(12, 18, 20, 12), online=online)
    truth[:, :, :12] = truth[:, :, 32:] = False
    assert f_measure(result.cameras[0].masks[10:] > 0, truth[10:]) > 0.95


@pytest.mark.parametrize("options", [{}, {"paper": True, "rank": 1}])
def test_a_model_with_zero_coefficients_is_refused_unless_its_scene_is_black(tmp_path, options):
    frames, path = walker(12).film(), tmp_path / "out/model.npz"
    subtract_background(0 * frames, out=path.parent, write="model", **options)
    assert not subtract_background(0 * frames, model=path).cameras[0].masks.any()

    subtract_background(frames, out=path.parent, write="model", overwrite=True, **options)
    model = load_model(path)
    (camera,) = model.cameras
    (camera if options else camera.scenes[0]).coefficients[:] = 0
    save_model(path, model)
    with pytest.raises(NiidmslError, match="is damaged"):
        subtract_background(frames, model=path)
