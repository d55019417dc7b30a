"""What is trained is what runs."""

import hashlib

import numpy as np
import pytest

from niidmsl_cli import NiidmslError, subtract_background
from niidmsl_cli.imaging.runs import find_runs
from niidmsl_cli.masks.network.features import UNIT, features_of
from niidmsl_cli.masks.network.unet import load_network
from niidmsl_cli.masks.network.weights import SHIPPED_WEIGHTS
from niidmsl_cli.options.settings import Settings
from tests.conftest import missing
from tests.data import DATA, SAMPLES, needs_data
from tests.masks.test_network import view
from training import examples, scenes
from training.moments import OBJECT
from training.odds import write_odds_weights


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


@needs_data
def test_examples_of_real_footage_train_weights_that_load(tmp_path, monkeypatch, torch):
    from training.fitting import load_examples, train
    from training.network import Network

    for name, count in {"SINGLES": 60, "GROUPS": 3, "INVENTED_CLIPS": 4}.items():
        monkeypatch.setattr(examples, name, count)
    monkeypatch.setattr("training.footage.EXCERPTS", 2)
    stored = examples.open_examples(tmp_path, 1)
    examples.write_part(DATA, Settings(threads=1), tmp_path, 0, "ucsd/peds")
    odds, is_object = stored["singles"][..., 0], stored["single_labels"] == OBJECT
    assert odds[is_object].mean() > 0.3 * examples.STEPS > odds[~is_object].mean()
    train(Network(), load_examples(tmp_path), [0], 3, tmp_path / "weights.npz")
    assert load_network(tmp_path / "weights.npz").arrays.keys() == load_network().arrays.keys()


def test_no_footage_is_scored_by_weights_that_saw_it(tmp_path):
    for number in range(len(scenes.FOLDS)):
        (tmp_path / f"{number}.npz").touch()
    for name in set(scenes.SCENES) - set(scenes.NEVER_SCORED):
        assert name in scenes.FOLDS[int(scenes.held_out_weights(DATA / name, tmp_path).stem)]
    same_tree = ("cdnet/fall", "real/windy_tree.mp4", "reports/slow_truck.mp4")
    assert len({scenes.held_out_weights(DATA / name, tmp_path) for name in same_tree}) == 1


def test_other_weights_are_used_and_recorded(tmp_path):
    write_odds_weights(odds := tmp_path / "odds.npz")
    options = {"end": 99, "write": "model", "keep_masks": True}
    results = {
        weights: subtract_background(
            SAMPLES / "pond.mp4", out=tmp_path / weights.stem, weights=weights, **options
        )
        for weights in (odds, SHIPPED_WEIGHTS)
    }
    for weights, result in results.items():
        digest = hashlib.sha256(weights.read_bytes()).hexdigest()[:16]
        assert result.report["network"] == digest
        assert np.load(tmp_path / weights.stem / "model.npz")["network"] == digest
    assert not np.array_equal(*(result.cameras[0].masks for result in results.values()))
    with pytest.raises(NiidmslError, match=r"absent\.npz: cannot be read"):
        subtract_background(SAMPLES / "pond.mp4", weights=tmp_path / "absent.npz")
