"""Parts of the default method against NumPy and planted answers."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from niidmsl_cli.errors import InputError
from niidmsl_cli.scene import lighting, load_model, shake, texture
from niidmsl_cli.scene.basis import PRIOR_WEIGHT, SHRINKAGE, BasisSums
from tests.scene.synthetic import Clip, crossing, scenery, separate


@pytest.mark.parametrize("rank", [1, 2, 5])
def test_each_pixel_gets_its_own_ridge_regression(rank):
    rng = np.random.default_rng(rank)
    frames, coefficients = rng.uniform(0, 255, (20, 3, 4, 5)), rng.normal(size=(20, rank))
    hidden, prior = rng.random((20, 4, 5)) < 0.4, rng.uniform(0, 255, (3, 4, 5))
    hidden[:, 0, 0] = True
    sums = BasisSums(rank, 4, 5)
    for frame, now, covered in zip(frames, coefficients, hidden, strict=True):
        sums.add(frame.astype(np.float32), now, covered.astype(np.uint8))
    basis = sums.solve(prior.astype(np.float32))
    penalty = np.diag([PRIOR_WEIGHT, *[SHRINKAGE * 20] * (rank - 1)]) ** 0.5
    for y, x in np.ndindex(4, 5):
        seen = ~hidden[:, y, x]
        design = np.vstack([coefficients[seen], penalty])
        values = np.vstack([frames[seen, :, y, x], np.outer(penalty[0], prior[:, y, x])])
        assert basis[:, :, y, x] == pytest.approx(np.linalg.lstsq(design, values)[0], abs=0.2)


def test_gains_are_read_past_an_object_that_hides_most_of_the_scene():
    yard = np.ascontiguousarray(scenery().transpose(2, 0, 1))
    planted = np.array([[1, 1, 1], [0.5, 0.5, 0.52], [1.2, 1.15, 1.2]], np.float32)
    frames = yard * planted[..., None, None]
    frames[..., :96] = 30
    assert lighting.gains(frames, texture.slopes(frames), yard) == pytest.approx(planted, abs=0.02)


def test_a_planted_motion_is_measured_under_another_light():
    grey = cv2.cvtColor(scenery((320, 240)), cv2.COLOR_RGB2GRAY)
    planted = cv2.getRotationMatrix2D((160, 120), 1, 1) + np.array([[0, 0, 4.3], [0, 0, -2.6]])
    frame = cv2.warpAffine(0.7 * grey, planted, (320, 240), borderMode=cv2.BORDER_REFLECT)
    found = shake.Landmarks(grey.astype(np.uint8)).motion(frame.astype(np.uint8))
    assert shake.shift(found - planted + shake.STILL, grey.shape) < 0.3


def test_a_model_whose_arrays_do_not_fit_is_refused(tmp_path):
    footage = Clip(20).add_object(crossing(20, 2, 18)).film()
    path = separate(tmp_path, footage, "--write", "model,masks,events").folder / "model.npz"
    (camera,) = load_model(path).cameras
    with pytest.raises(ValueError, match="outside the frame"):
        replace(camera, probes=camera.probes + camera.width * camera.height)
    arrays = {name: a[..., :5] if a.ndim == 4 else a for name, a in np.load(path).items()}
    np.savez(path, **arrays)
    with pytest.raises(InputError, match="damaged"):
        load_model(path)
