"""The basis of every pixel, given each frame's coefficients and what hides the background."""

import numpy as np

from niidmsl_cli.kernels.arrays import Bytes2, Doubles1, Doubles2, Floats2, Floats3, Floats4
from niidmsl_cli.kernels.jit import kernel

# Components after the first shrink to zero as if this share of the frames had shown none of them,
# so that a pixel occluded whenever a component was strong does not invent it.
SHRINKAGE = 0.05
# A pixel never seen keeps the prior; one sighting outweighs it.
PRIOR_WEIGHT = 0.01


class BasisSums:
    """Normal equations of each pixel. Frames count whole, less their occluded pixels."""

    def __init__(self, rank: int, height: int, width: int) -> None:
        self._products = np.zeros((rank, 3, height, width), np.float32)
        self._unseen = np.zeros((height * width, rank * (rank + 1) // 2), np.float32)
        self._gram = np.zeros((rank, rank))
        self._frames = 0

    def add(self, frame: np.ndarray, coefficients: np.ndarray, occluded: np.ndarray) -> None:
        self._gram += np.outer(coefficients, coefficients)
        self._frames += 1
        _add_frame(frame, coefficients, occluded, self._products, self._unseen)

    def solve(self, prior: np.ndarray) -> np.ndarray:
        """(rank, 3, h, w). `prior` (3, h, w) is a guess at the first component."""
        ridge = np.full(len(self._gram), SHRINKAGE * self._frames)
        ridge[0] = PRIOR_WEIGHT
        basis = self._products.copy()
        basis[0] += PRIOR_WEIGHT * prior
        _solve(self._gram + np.diag(ridge), self._unseen, basis.reshape(len(ridge), 3, -1))
        return basis


@kernel
def _add_frame(
    frame: Floats3,
    coefficients: Doubles1,
    occluded: Bytes2,
    products: Floats4,
    unseen: Floats2,
) -> None:
    rank, (height, width) = len(coefficients), occluded.shape
    terms, term = np.empty(unseen.shape[1], np.float32), 0
    for a in range(rank):
        for b in range(a + 1):
            terms[term] = coefficients[a] * coefficients[b]
            term += 1
    shown = np.empty(width, np.float32)
    for y in range(height):
        for channel in range(3):
            for x in range(width):
                shown[x] = frame[channel, y, x] * np.float32(occluded[y, x] == 0)
            for a in range(rank):
                weight, out = np.float32(coefficients[a]), products[a, channel, y]
                for x in range(width):
                    out[x] += weight * shown[x]
        for x in range(width):
            if occluded[y, x]:
                for term in range(len(terms)):
                    unseen[y * width + x, term] += terms[term]


@kernel
def _solve(gram: Doubles2, unseen: Floats2, basis: Floats3) -> None:
    """Cholesky for each pixel, in place on the right-hand sides `basis` (rank, 3, pixels)."""
    rank = len(gram)
    lower, inverse, solution = np.zeros((rank, rank)), np.empty(rank), np.empty(rank)
    for pixel in range(basis.shape[2]):
        term = 0
        for a in range(rank):
            for b in range(a + 1):
                rest = gram[a, b] - unseen[pixel, term]
                term += 1
                for k in range(b):
                    rest -= lower[a, k] * lower[b, k]
                if a == b:
                    inverse[a] = 1 / np.sqrt(max(rest, PRIOR_WEIGHT))
                lower[a, b] = rest * inverse[b]
        for channel in range(3):
            for a in range(rank):
                rest = np.float64(basis[a, channel, pixel])
                for k in range(a):
                    rest -= lower[a, k] * solution[k]
                solution[a] = rest * inverse[a]
            for a in range(rank - 1, -1, -1):
                for k in range(a + 1, rank):
                    solution[a] -= lower[k, a] * solution[k]
                solution[a] *= inverse[a]
                basis[a, channel, pixel] = solution[a]
