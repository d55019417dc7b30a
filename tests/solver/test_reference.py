"""The kernels and the histogram against the dense equations."""

import numpy as np
import pytest

from niidmsl_cli.solver import fit
from niidmsl_cli.solver.dirichlet import COMPONENTS, DirichletMixture
from niidmsl_cli.solver.histogram import Histogram
from niidmsl_cli.solver.kernels import BIN_CENTRES
from niidmsl_cli.solver.subspace import Subspace
from tests.solver import reference
from tests.solver.planted import distance, plant, reconstruction

SHAPES = {"tall": ((131, 64, 17), 45), "wide": ((23, 14, 9), 197)}


def weight(squares):
    """What the kernel should look up: a function of the nearest of 16 points an octave."""
    mantissa, exponent = np.frexp(squares)
    return 2 / (0.02 + np.ldexp((np.floor(mantissa * 32) + 0.5) / 32, exponent))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rank", range(1, 9))
def test_sweeps_match_the_equations(rank, shape):
    views, _, start = plant(*SHAPES[shape], rank, outliers=0.1, missing=0.1, seed=rank)
    dense, fast = reference.Model(views, start), Subspace(views, 1.0, start, map)
    dense.update_bases([50.0] * 3)
    fast.sweep(np.full((3, len(BIN_CENTRES)), 50.0), coefficients=False)

    gains = np.array([1.0, 0.5, 2.0])
    for _ in range(2):
        squares = dense.squares()
        weights = [gain * weight(e) for gain, e in zip(gains, squares, strict=True)]
        order = [dense.update_bases, dense.update_coefficients]
        for update in order if shape == "tall" else order[::-1]:
            update(weights)
        histogram = fast.sweep(np.outer(gains, weight(BIN_CENTRES)))

        assert histogram.counts.sum(1).tolist() == [len(e) for e in squares]
        assert histogram.sums.sum(1) == pytest.approx([e.sum() for e in squares], rel=1e-4)
        product = [basis.means() @ fast.coefficients.means().T for basis in fast.bases]
        assert distance(product, dense.reconstruction()) < 2e-4
        assert fast.bound() == pytest.approx(dense.bound(), rel=1e-4)


def test_noise_updates_and_bound_match_the_equations():
    """With a bin for each entry, the histogram loses nothing."""
    views = plant((20, 20), 30, 1, sigma=(0.1, 0.3), outliers=0.2).views
    squares = np.sort(np.square(views).reshape(2, -1) + 1e-3)
    histogram = Histogram(np.ones(squares.shape), squares, squares[0])
    fast = DirichletMixture(histogram, floor=0.0)
    ladder = np.geomspace(histogram.quantile(0.2), histogram.quantile(0.9999), COMPONENTS)
    dense = reference.Noise(ladder, [600, 600])
    for _ in range(5):
        fast.ascend(histogram)
        dense.update(squares)
        assert fast.bound(histogram) == pytest.approx(dense.bound(squares), rel=1e-8)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rank", [1, 4])
def test_whole_fit_matches_the_reference(rank, shape):
    views, _, start = plant(*SHAPES[shape], rank, sigma=(0.1, 0.1, 0.2), outliers=0.1, missing=0.1)
    dense, _, history = reference.fit(views, start, iterations=100)
    fast = fit(views, rank, start=start)

    assert distance(reconstruction(fast), dense.reconstruction()) < 0.005  # 5% of the noise
    bounds, changed = np.array(history).T
    assert np.all(np.diff(bounds)[changed[1:] == 0] > -1e-6)
    entries = np.isfinite(np.vstack(views)).sum()
    assert fast.bounds[-1] > bounds[-1] - 0.002 * entries
