"""The noise at each place, the evidence and the decision, against SciPy and planted answers."""

import numpy as np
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


def counted(residuals):
    counts, earlier = no_counts(16, 32), np.zeros((3, 16, 32), np.float32)
    for residual in residuals:
        count_residuals(residual.astype(np.float32), np.zeros_like(earlier), earlier, counts)
    return PlaceNoise([VIEW], counts, (16, 32))


def test_a_busy_lane_is_traffic_and_restless_scenery_is_noise():
    rng = np.random.default_rng(0)
    residuals = rng.normal(0, 1.5, (300, 3, 16, 32))
    residuals[..., 20:] *= 8
    # Objects of any contrast cover the lane in every third frame.
    contrasts = 64 / 2 ** rng.integers(4, size=(100, 1, 1, 1))
    residuals[::3, :, :, :12] += contrasts * rng.normal(size=(100, 3, 16, 12))
    noise = counted(residuals)
    assert 0.18 < noise.traffic[:, :5].mean() < 1 / 3  # the faintest objects pass for noise
    assert noise.traffic[:, 11:].mean() < 0.05
    assert noise.deviation[:, :10].mean() < 2.2
    assert noise.deviation[:, 22:].mean() > 5


def test_what_rests_at_a_place_never_becomes_its_noise():
    residuals = np.random.default_rng(0).normal(0, 1.5, (200, 3, 16, 32))
    residuals[40:, :, :, :16] += 12
    noise = counted(residuals)
    assert noise.spread[:, :7].mean() < 2.2
    assert noise.traffic.max() < 0.05


def test_the_odds_are_those_of_the_mixture_at_each_place_and_over_the_frame():
    rng = np.random.default_rng(1)
    ground = YARD[:, :64, :96].copy()
    noise = PlaceNoise([VIEW], gaussian_counts(rng.uniform(1, 15, ground.shape), 50), (64, 96))
    frame = (ground + rng.normal(0, 14, ground.shape)).astype(np.float32)
    features = features_of(Evidence(frame, ground, noise))
    densities = stats.norm.pdf((frame - ground)[:, None], scale=DEVIATIONS[:, None, None])

    def odds(weights):
        ratios = (weights * densities[:, :-1]).sum(axis=1) / densities[:, -1]
        return 1 - ratios ** (1 / 8)

    own = odds(noise.weights[:, :-1].repeat(2, axis=2).repeat(2, axis=3))
    expected = own.max(axis=0), own.mean(axis=0), odds(noise.frame_weights[:, None, None]).max(0)
    assert np.abs(features[:3] - expected).mean(axis=(1, 2)).max() < 0.015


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
