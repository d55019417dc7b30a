"""What is trained is what runs."""

import hashlib

import numpy as np
import pytest

from niidmsl_cli import NiidmslError, subtract_background
from niidmsl_cli.imaging.runs import find_runs
from niidmsl_cli.masks.network.features import UNIT, features_of
from niidmsl_cli.masks.network.unet import load_network
from niidmsl_cli.masks.network.weights import SHIPPED_WEIGHTS
from tests.conftest import missing
from tests.data import DATA, SAMPLES
from tests.masks.test_network import view
from training import folds


@pytest.fixture
def torch():
    try:
        import torch
    except ImportError:
        missing("PyTorch is not installed; install the train extra")
    return torch


def test_the_kernels_give_pytorchs_result(tmp_path, torch):
    from training.network import Network, to_arrays

    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), Network()
    views = [view(rng, 64, 96) for _ in range(2)]
    features = torch.from_numpy(np.stack([features_of(one) for one in views]))
    for _ in range(30):  # the norms learn their scales
        network(features)
    np.savez(tmp_path / "weights.npz", **to_arrays(network))
    expected = network(features)[0, 0].detach().numpy()
    found = load_network(tmp_path / "weights.npz").evaluate(views, find_runs(np.ones((4, 6))))
    assert expected.std() > 0.2
    assert np.abs(found[0] / UNIT - expected).max() < 0.05


def test_no_footage_is_scored_by_weights_that_saw_it(tmp_path):
    for number in range(len(folds.FOLDS)):
        (tmp_path / f"{number}.npz").touch()
    for name in (name for fold in folds.FOLDS for name in fold):
        assert name in folds.FOLDS[int(folds.held_out_weights(DATA / name, tmp_path).stem)]
    same_tree = ("cdnet/fall", "real/windy_tree.mp4", "reports/slow_truck.mp4")
    assert len({folds.held_out_weights(DATA / name, tmp_path) for name in same_tree}) == 1


def test_other_weights_are_used_and_recorded(tmp_path):
    arrays = load_network().arrays
    np.savez(eager := tmp_path / "eager.npz", **arrays | {"head.bias": arrays["head.bias"] + 3})
    options = {"end": 99, "write": "model", "keep_masks": True}
    results = {
        weights: subtract_background(
            SAMPLES / "pond.mp4", out=tmp_path / weights.stem, weights=weights, **options
        )
        for weights in (eager, SHIPPED_WEIGHTS)
    }
    for weights, result in results.items():
        digest = hashlib.sha256(weights.read_bytes()).hexdigest()[:16]
        assert result.report["network"] == digest
        assert np.load(tmp_path / weights.stem / "model.npz")["network"] == digest
    assert not np.array_equal(*(result.cameras[0].masks for result in results.values()))
    with pytest.raises(NiidmslError, match=r"absent\.npz: cannot be read"):
        subtract_background(SAMPLES / "pond.mp4", weights=tmp_path / "absent.npz")
