"""A 3-D curve from its three noisy projections (Table II, Fig. 5)."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.paper.tables import comparison, relative_errors
from niidmsl_cli import fit_views
from niidmsl_cli.options.settings import NOISE_KINDS

PLANES = ([0, 1], [0, 2], [1, 2])
SEEDS = 5
# Each view's signal-to-noise ratio in dB (Table I), and the paper's RRSE and RRAE.
CASES = {
    "Case 1": ((np.inf, np.inf, np.inf), 3.2e-9, 3.18e-8),
    "Case 2": ((20, 20, 20), 0.054, 0.056),
    "Case 3": ((15, 20, 20), 0.074, 0.075),
    "Case 4": ((15, 20, 25), 0.054, 0.054),
    "Case 5": ((10, 20, 20), 0.065, 0.066),
    "Case 6": ((10, 20, 30), 0.053, 0.052),
}


def recover(case: str, noise: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The estimated and the true points, (3, 4000)."""
    random = np.random.default_rng(seed)
    angles = random.uniform(-np.pi, np.pi / 2, 2000)
    x = np.concatenate([np.cos(angles), -np.cos(angles)])
    z = np.concatenate([np.sin(angles), 2 - np.sin(angles)])
    points = np.array([x, random.uniform(0, 5, len(x)), z])
    views = [
        random.normal(points[plane], points[plane].std() * 10 ** (-decibels / 20))
        for plane, decibels in zip(PLANES, CASES[case][0], strict=True)
    ]
    estimate = np.zeros_like(points)
    for plane, view in zip(PLANES, fit_views(views, 3, noise=noise).reconstructions, strict=True):
        estimate[plane] += view / 2
    return estimate, points


def run(out: Path) -> Iterator[str]:
    figure = Figure(figsize=(15, 14), layout="constrained")
    panels = figure.subplots(len(CASES), len(NOISE_KINDS), subplot_kw={"projection": "3d"})
    errors: dict[str, dict[str, np.ndarray]] = {case: {} for case in CASES}
    for case, row in zip(CASES, panels, strict=True):
        for noise, axes in zip(NOISE_KINDS, row, strict=True):
            runs = [recover(case, noise, seed) for seed in range(SEEDS)]
            errors[case][noise] = np.mean([relative_errors(*one) for one in runs], axis=0)
            estimate, points = runs[0]
            axes.scatter(*estimate, c=points[2], s=1)
            axes.set(title=f"{case}, {noise}", xlim=(-1.5, 1.5), ylim=(0, 5), zlim=(-1.5, 3.5))
            axes.view_init(8, -84)
            axes.set_axis_off()
    figure.savefig(out / "s_curve.png")
    for index, measure in enumerate(("RRSE", "RRAE")):
        ours = {case: {k: both[index] for k, both in row.items()} for case, row in errors.items()}
        published = {case: facts[1 + index] for case, facts in CASES.items()}
        yield comparison(f"S-curve {measure}, mean of {SEEDS} seeds", ours, published, "#.3g")
