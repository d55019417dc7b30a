"""The geometry of the page's charts: ticks and SVG paths, in per cent of the plot area.

Only lines are SVG. Labels are HTML, so they keep their size on a screen of any width.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

MOST_TICKS = 6


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    warp: Callable[[np.ndarray], np.ndarray] = np.asarray

    def place(self, values: ArrayLike) -> np.ndarray:
        low, high = self.warp(np.array([self.low, self.high]))
        warped = self.warp(np.clip(np.asarray(values, float), self.low, self.high))
        return (100 * (warped - low) / (high - low)).round(2)


def linear_axis(title: str, low: float, high: float, least_step: float = 0.0) -> Axis:
    if high <= low:
        high = low + 1
    step = max(_round_step(high - low), least_step)
    decimals = max(0, -math.floor(math.log10(step)))
    ticks = [(value, f"{value:,.{decimals}f}") for value in _multiples(step, low, high)]
    return Axis(title, low, high, ticks)


def _round_step(span: float) -> float:
    power = 10.0 ** math.floor(math.log10(span / MOST_TICKS))
    return next(n * power for n in (1, 2, 5, 10, 20) if n * power * MOST_TICKS >= span)


def _multiples(step: float, low: float, high: float) -> list[float]:
    slack = 1e-9  # 0.6 / 0.2 is just under 3
    first, last = math.ceil(low / step - slack), math.floor(high / step + slack)
    return [index * step for index in range(first, last + 1)]


@dataclass
class Chart:
    """`paths` pairs a CSS class with SVG path data."""

    description: str
    x: Axis
    y: Axis
    paths: list[tuple[str, str]] = field(default_factory=list)

    def line(self, style: str, xs: ArrayLike, ys: ArrayLike) -> None:
        """A line that breaks at NaN. A point with no neighbours shows as a dot."""
        self.paths.append((style, self._trace(xs, ys)))

    def area(self, style: str, xs: np.ndarray, ys: np.ndarray) -> None:
        floor = self.y.low
        outline = self._trace([xs[0], *xs, xs[-1]], [floor, *ys, floor])
        self.paths.append((style, outline + "Z"))

    def dots(self, style: str, xs: ArrayLike, ys: ArrayLike) -> None:
        """Those that would coincide on a screen are drawn once."""
        points = sorted({(round(2 * x) / 2, round(y)) for x, y in self._points(xs, ys)})
        self.paths.append((style, "".join(f"M{x:g} {y:g}h0" for x, y in points)))

    def bands(self, style: str, spans: Iterable[tuple[float, float]]) -> None:
        """Full-height stripes. Those that would coincide on a screen are drawn once."""
        edges = np.unique(self.x.place(list(spans)).reshape(-1, 2).round(1), axis=0)
        self.paths.append((style, "".join(f"M{a:g} 0H{b:g}V100H{a:g}Z" for a, b in edges)))

    def _points(self, xs: ArrayLike, ys: ArrayLike) -> Iterable[tuple[float, float]]:
        return zip(self.x.place(xs).tolist(), (100 - self.y.place(ys)).tolist(), strict=True)

    def _trace(self, xs: ArrayLike, ys: ArrayLike) -> str:
        steps, drawing = [], False
        for x, y in self._points(xs, ys):
            if not math.isnan(y):
                steps.append(f"L{x:g} {y:.4g}" if drawing else f"M{x:g} {y:.4g}h0")
            drawing = not math.isnan(y)
        return "".join(steps)
