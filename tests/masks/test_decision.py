"""The noise at each place, the evidence and the decision, against SciPy and planted answers."""

import numpy as np
import pytest
from scipy import stats

from niidmsl_cli.masks import decision
from niidmsl_cli.masks.evidence import Evidence
from niidmsl_cli.masks.network import unet
from niidmsl_cli.masks.network.features import features_of
from niidmsl_cli.masks.network.weights import SHIPPED_WEIGHTS
from niidmsl_cli.masks.noise import PlaceNoise, count_residuals, gaussian_counts, no_counts
from niidmsl_cli.solver import Mixture
from tests.scene.synthetic import scenery

DEVIATIONS = np.array([1.5, 12.0, 64.0])
VIEW = Mixture(np.array([0.7, 0.299, 0.001]), DEVIATIONS**2, np.arange(3))
YARD = np.ascontiguousarray(scenery().transpose(2, 0, 1))
NETWORK = unet.load_network()
BOX = np.s_[30:70, 50:90]


def seen(change=0.0, seed=0, deviation=1.5):
    frame = YARD + np.random.default_rng(seed).normal(0, deviation, YARD.shape).astype(np.float32)
    if change:
        frame[:, *BOX] += 120 + change - YARD[:, *BOX]
    counts = gaussian_counts(np.full_like(YARD, deviation), 200)
    return Evidence(frame.clip(0, 255), YARD, PlaceNoise([VIEW], counts, YARD.shape[1:]))


def overlap(probability):
    mask, truth = probability > 127, np.zeros(probability.shape, bool)
    truth[BOX] = True
    return (mask & truth).sum() / (mask | truth).sum()


def test_each_place_and_view_gets_its_planted_weights_with_objects_left_out():
    rng, counts = np.random.default_rng(0), no_counts(16, 32)
    wide = np.zeros((3, 16, 32))
    wide[0, :, 16:], wide[2] = 0.6, 0.2
    background = np.full((3, 16, 32), 100, np.float32)
    for index in range(200):
        noise = rng.normal(0, np.where(rng.random(wide.shape) < wide, 12, 1.5))
        frame = (background + noise + 90 * (index % 4 == 0)).astype(np.float32)
        count_residuals(frame, background, np.full((16, 32), index % 4 == 0, np.uint8), counts)
    weights = PlaceNoise([VIEW], counts, (16, 32)).weights[:, 1]
    assert weights[..., :6].mean(axis=(1, 2)) == pytest.approx([0, 0, 0.2], abs=0.02)
    assert weights[..., 10:].mean(axis=(1, 2)) == pytest.approx([0.6, 0, 0.2], abs=0.02)


def test_the_odds_are_those_of_the_mixture_at_each_place():
    rng = np.random.default_rng(1)
    noise = PlaceNoise([VIEW], gaussian_counts(rng.uniform(1, 15, YARD.shape), 50), YARD.shape[1:])
    frame = (YARD + rng.normal(0, 14, YARD.shape)).astype(np.float32)
    features = features_of(Evidence(frame, YARD, noise))[:, 16:48, 32:80]
    weights = noise.weights.repeat(2, axis=2).repeat(2, axis=3)
    densities = stats.norm.pdf((frame - YARD)[:, None], scale=DEVIATIONS[:, None, None])
    odds = 1 - ((weights * densities).sum(axis=1) / densities[:, -1]) ** (1 / 8)
    assert np.abs(features[0] - odds.max(axis=0)[16:48, 32:80]).mean() < 0.01
    assert np.abs(features[1] - odds.mean(axis=0)[16:48, 32:80]).mean() < 0.01


def test_an_object_is_cut_out_and_the_network_runs_only_around_it():
    probability = decision.probability([seen(-70)], NETWORK)
    assert overlap(probability) > 0.93
    assert not probability[:, 128:].any()


def test_the_network_does_not_run_without_evidence(monkeypatch):
    monkeypatch.delattr(unet.Network, "evaluate")
    assert not decision.probability([seen()], NETWORK).any()


def test_an_object_in_one_view_is_found_beside_views_that_are_blind_to_it():
    views = [seen(70), seen(seed=1), seen(seed=2, deviation=12)]
    probability = decision.probability(views, NETWORK)
    assert overlap(probability) > 0.9
    assert np.array_equal(probability, decision.probability(views[::-1], NETWORK))


def test_the_weights_are_small():
    assert SHIPPED_WEIGHTS.stat().st_size < 500_000
