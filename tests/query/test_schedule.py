"""When the tracks of a synopsis play."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np

from niidmsl_cli.outputs.synopsis.schedule import schedule
from niidmsl_cli.outputs.synopsis.tubes import Tube

RATE = 10


def walkers(count, scene=lambda number: 1):
    """Each crosses in 8 s, either way, in one of three lanes. Its rows are its extents."""
    rng = np.random.default_rng(0)
    for number in range(count):
        x, y = np.linspace(0, 0.92, 8 * RATE)[:: rng.choice([-1, 1])], rng.choice([0.1, 0.4, 0.7])
        rows = np.column_stack([x, np.full_like(x, y), x + 0.08, np.full_like(x, y + 0.2)])
        yield Tube(SimpleNamespace(scene=scene(number)), rows)


def covered_share(tubes):
    frames = 0
    for first, second in combinations(tubes, 2):
        start, end = max(first.start, second.start), min(first.end, second.end)
        if start < end:
            a, b = (one.rows[start - one.start : end - one.start] for one in (first, second))
            frames += (np.maximum(a, b)[:, :2] < np.minimum(a, b)[:, 2:]).all(axis=1).sum()
    return 2 * frames / sum(len(one.rows) for one in tubes)


def test_a_hundred_visits_take_under_two_minutes_and_seldom_overlap():
    tubes = list(walkers(100))
    (reel,) = schedule(tubes, RATE, 3600, lambda tube: tube.rows)
    assert len(reel.tubes) == 100
    assert max(tube.end for tube in tubes) < 120 * RATE
    scheduled = covered_share(tubes)
    for tube, start in zip(
        tubes, np.random.default_rng(0).integers(0, 102 * RATE, 100), strict=True
    ):
        tube.start = start
    assert scheduled < 0.1 * covered_share(tubes)


def test_scenes_play_one_after_the_other():
    tubes = list(walkers(20, scene=lambda number: 1 + number % 2))
    first, second = schedule(tubes, RATE, 3600, lambda tube: tube.rows)
    assert (first.scene, second.scene) == (1, 2)
    assert max(tube.end for tube in first.tubes) == min(tube.start for tube in second.tubes)
