"""The geometry of the page's charts: ticks and SVG paths, in per cent of the plot area.

Only lines are SVG. Labels are HTML, so they keep their size on a screen of any width.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
from numpy.typing import ArrayLike

from niidmsl_cli.media.time.clock import Clock
from niidmsl_cli.outputs.text import clock

MOST_TICKS = 6
DAY = 86400
# Round numbers of seconds, for spans over which decimal steps would look odd on a clock.
CLOCK_STEPS = (10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, DAY)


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


def time_axis(low: float, high: float) -> Axis:
    if high <= low:
        high = low + 1
    step = _round_step(high - low)
    if step < CLOCK_STEPS[0]:
        return linear_axis("Time (seconds)", low, high)
    step = next((s for s in CLOCK_STEPS if s * MOST_TICKS >= high - low), step)
    title, shown = ("Time (min:s)", slice(3, -4)) if high < 3600 else ("Time (h:min:s)", slice(-4))
    return Axis(title, low, high, [(t, clock(t)[shown]) for t in _multiples(step, low, high)])


def clock_axis(low: float, high: float, times_of_day: Clock) -> Axis:
    """Ticks at round times of day."""
    high = max(high, low + 1)
    first = times_of_day.at(low)
    assert first is not None
    steps = (step for step in (1, 2, 5, *CLOCK_STEPS) if step * MOST_TICKS >= high - low)
    step = next(steps, DAY * math.ceil((high - low) / DAY / MOST_TICKS))
    form = "%H:%M:%S" if step < 60 else "%H:%M" if step < DAY else "%b %d"
    midnight = first.replace(hour=0, minute=0, second=0, microsecond=0)
    start = (first - midnight).total_seconds()
    clocks = [
        midnight + timedelta(seconds=one) for one in _multiples(step, start, start + high - low)
    ]
    ticks = [(times_of_day.time_of(one), one.strftime(form)) for one in clocks]
    return Axis(f"Time of day, from {first:%Y-%m-%d} {first:%Z}".strip(), low, high, ticks)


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
        self.paths.append((style, "".join(f"M{x:g} {y:g}h0" for x, y in self._points(xs, ys))))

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
