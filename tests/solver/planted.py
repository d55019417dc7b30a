"""Data with a known answer."""

from typing import NamedTuple

import numpy as np


class Planted(NamedTuple):
    views: list
    clean: list
    coefficients: np.ndarray


def plant(heights, samples, rank, *, sigma=0.1, outliers=0.0, wild=3.0, missing=0.0, seed=0):
    """Unit-size entries, noise of `sigma` (one, or one a view), and outliers of size `wild`."""
    random = np.random.default_rng(seed)
    coefficients = random.standard_normal((rank, samples))
    clean = [random.standard_normal((rows, rank)) @ coefficients / rank**0.5 for rows in heights]
    views = []
    for matrix, narrow in zip(clean, np.broadcast_to(sigma, len(heights)), strict=True):
        spread = np.where(random.random(matrix.shape) < outliers, wild, narrow)
        view = matrix + spread * random.standard_normal(matrix.shape)
        view[random.random(matrix.shape) < missing] = np.nan
        views.append(view)
    return Planted(views, clean, coefficients)


def reconstruction(fitted):
    return [basis @ fitted.coefficients for basis in fitted.bases]


def distance(matrices, others):
    """Root mean square over all views."""
    return np.sqrt(np.mean((np.vstack(matrices) - np.vstack(others)) ** 2))
