"""The data and both factors, laid out for the kernels, and the sweep over them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from niidmsl_cli.kernels.simd import PANEL_LANES
from niidmsl_cli.solver.factor import Factor, tiled
from niidmsl_cli.solver.histogram import Histogram
from niidmsl_cli.solver.kernels import Doubles, Tiles, sweep

# A thread's unit of work. It does not depend on the number of threads, and results are added in
# order, so every bit of the fit is the same on any number of them.
TASK_ENTRIES = 500_000
LEAST_TASK_TILES = 4
# Wilder values than this many times the scale are clipped, so that float32 can square them.
LARGEST_VALUE = 1e9
# A component is dead once its means hold less than this share of its second moment.
LEAST_SIGNAL = 0.01


def _pack(matrix: NDArray[Any], scale: float) -> tuple[NDArray[Any], float]:
    """Tiles of (outer, inner) values, and their gain. Frames stay as small as they came."""
    if matrix.dtype in (np.uint8, np.uint16):
        return tiled(matrix, matrix.dtype), 1 / scale
    tiles = tiled(matrix, np.result_type(matrix.dtype, np.float32))
    limit = min(LARGEST_VALUE * scale, float(np.finfo(tiles.dtype).max))
    np.clip(tiles, -limit, limit, out=tiles)
    tiles /= scale
    return tiles.astype(np.float32, copy=False), 1.0


class Subspace:
    """q(L) and q(R). The longer side of the data is the inner one, so that tiles are full."""

    def __init__(
        self,
        views: Sequence[NDArray[Any]],
        scale: float,
        start: Doubles,
        run: Callable[..., Iterator[Any]],
    ) -> None:
        """`run` is `map`, or a thread pool's."""
        self._run, self.scale = run, scale
        heights, samples = [len(view) for view in views], start.shape[1]
        self.bases = [Factor(np.zeros((len(start), height))) for height in heights]
        self.coefficients = Factor(start)
        self.forget_bases()
        self.factors = [*self.bases, self.coefficients]
        self._tall = sum(heights) >= samples
        if self._tall:
            self._inner, self._outer = self.bases, [self.coefficients]
            self._data = [_pack(view.T, scale) for view in views]
            self._view_of = [np.full(samples, index) for index in range(len(views))]
        else:
            self._inner, self._outer = [self.coefficients], self.bases
            self._data = [_pack(np.concatenate(views), scale)]
            self._view_of = [np.repeat(np.arange(len(views)), heights)]

    def forget_bases(self) -> None:
        """Zero bases under a unit prior, so that the next sweep sees the data as its residuals."""
        for basis in self.bases:
            basis.posterior.fill(0)
            basis.prior = np.ones(basis.rank)

    def _tasks(self) -> Iterator[tuple[int, Tiles]]:
        for index, factor in enumerate(self._inner):
            (values, gain), view_of = self._data[index], self._view_of[index]
            length = max(LEAST_TASK_TILES, TASK_ENTRIES // values[0].size)
            for first in range(0, len(values), length):
                part, size = slice(first, first + length), factor.size - first * PANEL_LANES
                yield index, Tiles(values[part], gain, size, view_of, factor.posterior[part])

    def sweep(self, table: Doubles, *, bases: bool = True, coefficients: bool = True) -> Histogram:
        """Refit the chosen factors under the weights `table` (views, bins).

        Returns the residuals as they were before.
        """
        inner, outer = (bases, coefficients) if self._tall else (coefficients, bases)
        weights = table.astype(np.float32)
        weights[:, 0] = 0
        features = np.ascontiguousarray(np.concatenate([one.features() for one in self._outer]))

        def work(task: tuple[int, Tiles]) -> tuple[int, tuple[Doubles, Doubles, Doubles]]:
            index, tiles = task
            tiles = tiles._replace(values=tiles.values.astype(np.float32, copy=False))
            return index, sweep(tiles, features, weights, self._inner[index].prior, inner)

        histogram: Any = 0.0
        sums: Any = 0.0
        totals = np.zeros((len(self._inner), 3, self.coefficients.rank))
        for index, result in self._run(work, self._tasks()):
            histogram += result[0]
            sums += result[1]
            totals[index] += result[2]
        if inner:
            for factor, total in zip(self._inner, totals, strict=True):
                factor.update_prior(total)
        if outer:
            for factor in self._outer:
                factor.update(sums[: factor.size])
                sums = sums[factor.size :]
        return Histogram.from_sweep(histogram)

    def bound(self) -> float:
        return sum(factor.bound() for factor in self.factors)

    def prune(self) -> bool:
        """Drop the components that ARD has switched off; say whether there were any."""
        signal = self.coefficients.signal
        share = signal / (signal + self.coefficients.uncertainty)
        kept = (share >= LEAST_SIGNAL) | (np.arange(len(share)) == share.argmax())
        if kept.all():
            return False
        for factor in self.factors:
            factor.keep(kept)
        return True
