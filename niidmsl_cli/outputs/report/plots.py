"""The charts on the page."""

from collections.abc import Sequence

import numpy as np

from niidmsl_cli.events.types import Event
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.outputs.report.charts import Axis, Chart, linear_axis, time_axis
from niidmsl_cli.outputs.report.highlights import RESIDUAL_LEVELS, Shown
from niidmsl_cli.scoring import Counts, Scorer
lazy from niidmsl_cli.solver import Mixture

MOST_CURVE_POINTS = 400
AXIS_STRETCH = 1.05
COLOURS = 8  # in the style sheet

# Noise is a level or two wide and objects a hundred, so the axis is linear near zero and
# logarithmic beyond.
RESIDUAL_AXIS = Axis(
    "Frame \N{MINUS SIGN} background (levels of 255)",
    -255.5,
    255.5,
    [(level, str(level)) for level in (-100, -20, -5, 0, 5, 20, 100)],
    lambda levels: np.arcsinh(levels / 4),
)
DENSITY_AXIS = Axis(
    "Density", 1e-6, 2, [(1e-6, "1e-6"), (1e-4, "1e-4"), (1e-2, "0.01"), (1, "1")], np.log
)


def colour(shared: int) -> str:
    """The CSS class that marks a shared component wherever it appears."""
    return f"colour{shared % COLOURS}"


def timeline(highlights: Shown, events: Sequence[Event]) -> Chart:
    times, shares = highlights.activity()
    chart = Chart(
        "Foreground over time, with the events",
        time_axis(highlights.start_time, highlights.end_time),
        linear_axis("Foreground (% of the frame)", 0, 100 * AXIS_STRETCH * shares.max()),
    )
    chart.bands(
        "event", ((event.start_time, event.end_time) for event in events if event.kind == "motion")
    )
    chart.area("activity", times, 100 * shares)
    return chart


def histogram(counts: np.ndarray, mixture: Mixture) -> Chart:
    """The residual's density under the fitted one (the paper's Fig. 7), on the display scale."""
    chart = Chart("Residual histogram with the fitted mixture", RESIDUAL_AXIS, DENSITY_AXIS)
    # Bins hold whole levels and widen with the axis.
    half = np.unique(np.geomspace(1, 256, 40).round()) - 0.5
    edges = np.concatenate([-half[::-1], half])
    density = np.histogram(RESIDUAL_LEVELS, edges, weights=counts, density=True)[0]
    chart.area("observed", edges.repeat(2)[1:-1], density.repeat(2))

    half = np.geomspace(0.1, 255, 60)
    levels = np.concatenate([-half[::-1], half])
    variances = mixture.variances[:, None]
    parts = np.exp(-(levels**2) / (2 * variances)) / np.sqrt(2 * np.pi * variances)
    parts *= mixture.weights[:, None]
    for shared, part in zip(mixture.shared, parts, strict=True):
        chart.line(f"component {colour(shared)}", levels, _above_floor(part))
    chart.line("mixture", levels, _above_floor(parts.sum(axis=0)))
    return chart


def _above_floor(density: np.ndarray) -> np.ndarray:
    """Ends a curve where it meets the floor, instead of running it along the axis."""
    near = np.convolve(density > DENSITY_AXIS.low, np.ones(3), "same") > 0
    return np.where(near, density, np.nan)


def convergence(bounds: Sequence[float]) -> Chart:
    """The bound's own size means little, so the chart shows how much of its rise is done."""
    rise = np.asarray(bounds) - min(bounds)
    rise = 100 * rise / rise.max() if rise.any() else np.full(len(rise), 100.0)
    shown = spread(len(rise), MOST_CURVE_POINTS)
    chart = Chart(
        "Variational bound by iteration",
        linear_axis("Iteration", 1, len(rise), least_step=1),
        linear_axis("Bound (% of its rise)", 0, 100 * AXIS_STRETCH),
    )
    chart.line("series", shown + 1, rise[shown])
    return chart


def f_per_frame(scorer: Scorer) -> Chart:
    """In long footage, each point pools the counts of neighbouring frames."""
    numbers = np.sort(list(scorer.per_frame))
    groups = np.array_split(numbers, min(len(numbers), MOST_CURVE_POINTS))
    pooled = [sum((scorer.per_frame[n] for n in group.tolist()), Counts()) for group in groups]
    chart = Chart(
        "F-measure per frame",
        linear_axis("Frame", numbers[0], numbers[-1], least_step=1),
        linear_axis("F-measure", 0, AXIS_STRETCH),
    )
    places = np.array([group.mean() for group in groups])
    values = np.array([counts.f_measure for counts in pooled], float)
    defined = np.pad(~np.isnan(values), 1)
    alone = defined[1:-1] & ~defined[:-2] & ~defined[2:]
    chart.line("series", places, values)
    chart.dots("dot", places[alone], values[alone])
    return chart


def precision_recall(scorer: Scorer) -> Chart | None:
    curve = scorer.curve()
    if curve is None:
        return None
    chart = Chart(
        "Precision against recall",
        linear_axis("Recall", 0, 1),
        linear_axis("Precision", 0, AXIS_STRETCH),
    )
    chart.line("series", curve.recall, curve.precision)
    scores = scorer.scores()
    if scores["precision"] is not None:
        chart.dots("dot masks", [scores["recall"]], [scores["precision"]])
    return chart
