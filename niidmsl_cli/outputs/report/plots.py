"""The charts on the page."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.outputs.report.charts import Axis, Chart, linear_axis
from niidmsl_cli.outputs.report.highlights import RESIDUAL_LEVELS, Mistake
from niidmsl_cli.outputs.report.summary import CameraReport
from niidmsl_cli.scoring import Scorer
lazy from niidmsl_cli.solver import Mixture

MOST_CURVE_POINTS = 400
AXIS_STRETCH = 1.05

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


def timeline(camera: CameraReport) -> Chart:
    """The page's script adds the ticks of its clock, and marks the gaps."""
    highlights, events = camera.highlights, camera.events
    assert highlights
    times, shares = highlights.activity()
    chart = Chart(
        "Foreground over time, with the events",
        Axis("", highlights.start_time, max(highlights.end_time, highlights.start_time + 1e-3), ()),
        linear_axis("Foreground (% of the frame)", 0, 100 * AXIS_STRETCH * shares.max()),
    )
    chart.bands(
        "event", ((event.start_time, event.end_time) for event in events if event.kind == "motion")
    )
    shots = camera.answer.coverage.shots if camera.answer else []
    resumptions = [new.start.time for old, new in pairwise(shots) if new.take != old.take]
    for take in np.split(np.arange(len(times)), times.searchsorted(np.subtract(resumptions, 1e-6))):
        if len(take):
            chart.area("activity", times[take], 100 * shares[take])
    return chart


def histogram(counts: np.ndarray, mixture: Mixture, colours: Sequence[str]) -> Chart:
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
    for colour, part in zip(colours, parts, strict=True):
        chart.line(f"component {colour}", levels, _above_floor(part))
    chart.line("mixture", levels, _above_floor(parts.sum(axis=0)))
    return chart


def _above_floor(density: np.ndarray) -> np.ndarray:
    """Ends a curve where it meets the floor, instead of running it along the axis."""
    near = np.convolve(density > DENSITY_AXIS.low, np.ones(3), "same") > 0
    return np.where(near, density, np.nan)


def convergence(bounds: Sequence[float]) -> Chart:
    rise = 100 * (np.asarray(bounds) - bounds[0]) / (abs(bounds[0]) or 1)
    shown = spread(len(rise), MOST_CURVE_POINTS)
    chart = Chart(
        "Variational bound by iteration",
        linear_axis("Iteration", 1, len(rise), least_step=1),
        linear_axis("Gain in the bound (%)", rise.min(), AXIS_STRETCH * rise.max()),
    )
    chart.line("series", shown + 1, rise[shown])
    return chart


def f_per_frame(scorer: Scorer, worst: Sequence[Mistake]) -> Chart:
    """A point for each frame whose truth has foreground."""
    chart = Chart(
        "F-measure per frame",
        linear_axis("Frame", min(scorer.per_frame), max(scorer.per_frame), least_step=1),
        linear_axis("F-measure", 0, AXIS_STRETCH),
    )
    marked = {one.number: one.counts for one in worst}
    for style, counts in ("dot masks", marked), ("dot small", scorer.per_frame):
        scores = {n: one.f_measure for n, one in counts.items() if one.f_measure is not None}
        chart.dots(style, list(scores), list(scores.values()))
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
