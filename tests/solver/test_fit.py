"""Planted answers, awkward data, and repeatability."""

import numpy as np
import pytest

from niidmsl_cli.errors import InputError
from niidmsl_cli.options.settings import NOISE_KINDS
from niidmsl_cli.solver import Mixture, fit, project
from tests.solver.planted import distance, plant, reconstruction

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def three_views():
    return plant((400, 300, 350), 120, 3, sigma=(0.05, 0.05, 0.2), outliers=0.15)


def test_recovers_the_background_and_which_variances_are_shared(three_views):
    fitted = fit(three_views.views, 3)
    assert fitted.converged
    assert distance(reconstruction(fitted), three_views.clean) < 0.03
    for mixture, sigma in zip(fitted.noise, (0.05, 0.05, 0.2), strict=True):
        assert mixture.variances == pytest.approx([sigma**2, 9], rel=0.05)
        assert mixture.weights == pytest.approx([0.85, 0.15], abs=0.01)
    assert [mixture.shared.tolist() for mixture in fitted.noise] == [[0, 2], [0, 2], [1, 2]]


def test_reduced_models_share_everything_or_nothing(three_views):
    first, *others = fit(three_views.views, 3, noise="shared").noise
    assert all(np.array_equal(first.variances, other.variances) for other in others)
    separate = fit(three_views.views, 3, noise="independent").noise
    assert [mixture.shared.tolist() for mixture in separate] == [[0, 1], [2, 3], [4, 5]]
    assert separate[2].variances == pytest.approx([0.04, 9], rel=0.05)


@pytest.mark.parametrize("noise", NOISE_KINDS)
def test_bound_rises_and_only_the_gaussian_loss_follows_outliers(three_views, noise):
    fitted = fit(three_views.views, 3, noise=noise)
    assert np.diff(fitted.bounds).min() > -1e-3 * np.vstack(three_views.views).size
    assert fitted.bounds[-1] > fitted.bounds[0]
    assert (distance(reconstruction(fitted), three_views.clean) > 0.1) == (noise == "gaussian")


@pytest.mark.parametrize(
    ("noise", "draw", "median"),
    [
        ("gaussian", "standard_normal", 0.6745),
        ("laplace", "laplace", np.log(2)),
        ("cauchy", "standard_cauchy", 1.0),
    ],
)
def test_each_loss_finds_the_width_of_its_own_noise(noise, draw, median):
    (clean,) = plant((400,), 300, 1).clean
    random = np.random.default_rng(1)
    errors = 0.1 * getattr(random, draw)(size=clean.shape)
    (mixture,) = fit([clean + errors], 1, noise=noise).noise
    sigmas = np.sqrt(random.choice(mixture.variances, 100_000, p=mixture.weights))
    assert np.median(np.abs(random.normal(0, sigmas))) == pytest.approx(0.1 * median, rel=0.08)


def test_every_bit_is_the_same_on_any_number_of_threads():
    views = plant((9000, 5000), 150, 2, outliers=0.1).views
    one, *others = (fit(views, 2, iterations=4, threads=count, seed=5) for count in (1, 2, 5))
    for other in others:
        assert other.bounds == one.bounds
        assert np.array_equal(np.vstack(other.bases), np.vstack(one.bases))
        assert np.array_equal(other.coefficients, one.coefficients)


@pytest.mark.parametrize("heights", [(90, 70), (12, 9)])
def test_missing_entries_are_filled_and_empty_rows_and_columns_do_no_harm(heights):
    views, clean, _ = plant(heights, 100, 2, sigma=0.02, missing=0.3)
    views[0][0] = views[0][:, 0] = views[1][:, 0] = np.nan
    first, second = reconstruction(fit(views, 2))
    assert not first[0].any() and not second[:, 0].any()
    assert distance([first[1:, 1:], second[:, 1:]], [clean[0][1:, 1:], clean[1][:, 1:]]) < 0.02


@pytest.mark.parametrize(("sigma", "step", "reach"), [(2, 1, 1.2), (0, 1, 1.2), (0, 0, 20)])
@pytest.mark.parametrize("rows", [40, 600])
def test_rows_that_cannot_tell_the_components_apart_stay_tame(rows, sigma, step, reach):
    """Some are seen only while the light is off, and some in fewer samples than the rank."""
    random, dark = np.random.default_rng(0), np.arange(120) < 60
    start = np.vstack([np.ones(120), dark, random.standard_normal((6, 120)) * ~dark])
    start += random.normal(0, 1e-5, start.shape)
    clean = random.normal([150, -70, *[0] * 6], [20, 10, *[4] * 6], (rows, 8)) @ start
    view = random.normal(clean, sigma).astype(np.float32)
    view[: rows // 5, ~dark] = np.nan
    for row in view[-rows // 5 :]:
        row[random.permutation(120)[random.integers(8) :]] = np.nan

    (result,) = reconstruction(fit([view], 8, start=start, step=step, iterations=10))
    assert np.abs(result).max() < reach * clean.max()
    assert distance([result[~np.isnan(view)]], [clean[~np.isnan(view)]]) < 0.1 + 0.7 * sigma


@pytest.mark.parametrize("noise", NOISE_KINDS)
def test_a_view_with_no_entries_leaves_the_others_alone(noise):
    views, clean, _ = plant((60, 40), 50, 2)
    views[1][:] = np.nan
    fitted = fit(views, 2, noise=noise)
    assert distance(reconstruction(fitted)[:1], clean[:1]) < 0.04
    assert fitted.noise[1].weights.sum() == pytest.approx(1)


def test_nothing_but_missing_entries_is_refused():
    with pytest.raises(InputError, match="missing"):
        fit([np.full((5, 4), np.nan)], 2)


@pytest.mark.parametrize("wild", [1e3, 1e6, 1e36])
def test_wild_values_are_outliers_like_any_other(wild):
    views, clean, _ = plant((150, 100), 80, 3, outliers=0.02, wild=wild)
    assert distance(reconstruction(fit(views, 3)), clean) < 0.03


@pytest.mark.parametrize("level", [0, 200])
def test_constant_frames_stop_at_the_quantisation_floor(level):
    fitted = fit([np.full((100, 30), level, np.uint8)], 3, step=1, iterations=20)
    assert reconstruction(fitted)[0] == pytest.approx(level, abs=0.01)
    assert fitted.noise[0].variances == pytest.approx([1 / 12], rel=0.01)


def test_type_and_strides_do_not_matter():
    frames = (100 + 20 * plant((70,), 140, 2).views[0]).astype(np.uint8).T
    views = [frames[:, ::2], frames[::-1, 1::2]]
    as_bytes = reconstruction(fit(views, 3, step=1))
    as_floats = reconstruction(fit([view.astype(float, order="C") for view in views], 3, step=1))
    assert distance(as_bytes, as_floats) < 0.02


def test_spare_rank_does_not_swallow_an_object():
    """The bright block would be PCA's second direction."""
    random = np.random.default_rng(0)
    scene = random.uniform(50, 150, (600, 1)) + np.outer(
        random.normal(0, 4, 600), np.sin(np.arange(100))
    )
    frames = scene + random.normal(0, 2, scene.shape)
    frames[:60, 40:60] = 250
    assert distance(reconstruction(fit([frames], 2)), [scene]) < 1


@pytest.mark.parametrize("rank", [1, 4])
def test_ard_prunes_to_the_planted_rank(rank):
    views, clean, _ = plant((120, 90), 80, rank, outliers=0.1)
    fitted = fit(views, 12, prune=True)
    assert fitted.rank == rank
    assert distance(reconstruction(fitted), clean) < 0.04


def test_progress_counts_iterations(three_views):
    calls = []
    fitted = fit(three_views.views, 3, iterations=2, progress=lambda *call: calls.append(call))
    assert calls == [(1, 2), (2, 2)]
    assert (fitted.iterations, fitted.converged) == (2, False)


MIXTURE = Mixture(np.array([0.8, 0.2]), np.array([1.0, 900.0]), np.array([0, 1]))


def test_responsibilities_follow_bayes_rule():
    narrow, wide = 0.8 * np.exp(-9 / 2), 0.2 / 30 * np.exp(-9 / 1800)
    assert MIXTURE.responsibilities([[3.0]])[0, 0, 0] == pytest.approx(narrow / (narrow + wide))
    assert MIXTURE.expected_precision(1e6) == pytest.approx(1 / 900)


@pytest.mark.parametrize("rank", [1, 3, 8])
def test_project_ignores_outliers_and_gaps_from_a_distant_start(rank):
    random = np.random.default_rng(rank)
    basis, truth = random.normal(0, 20, (2001, rank)), random.standard_normal(rank)
    values = basis @ truth + random.standard_normal(2001)
    values[:400] += 40 * np.sign(basis[:400, 0])
    values[-300:] = np.nan
    assert project(basis, values, MIXTURE, np.zeros(rank)) == pytest.approx(truth, abs=0.01)


def test_project_keeps_what_it_cannot_see():
    basis = np.column_stack([np.ones(50), np.zeros(50)])
    assert project(basis, np.full(50, 3.0), MIXTURE, [0, 7]) == pytest.approx([3, 7])
    assert project(basis, np.full(50, np.nan), MIXTURE, [1, 7]) == pytest.approx([1, 7])
