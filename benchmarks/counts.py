"""Counts of PETS 2009 against those of its true paths, by rules that share no code with ours."""

import argparse
import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from niidmsl_cli import open_run, subtract_background

RATE = 10
# Each line is at this x or y, right across the picture. Zones are left, top, right and bottom.
LINES = {"west": (0, 150), "middle": (0, 280), "east": (0, 380)}
ACROSS = {f"x = {x}": (0, x) for x in range(40, 441, 40)}  # the way that people walk
ALONG = {f"y = {y}": (1, y) for y in range(110, 251, 20)}
ZONES = {"crossroads": (200, 90, 330, 190), "east road": (350, 60, 479, 260)}


def pets_counts(
    data: Path, run: Path, scratch: Path, places: dict[str, tuple[int, int]] = LINES
) -> dict[str, tuple[float, float]]:
    """What the run gives and what is true, by name."""
    lines = {
        name: [[at, end] if axis == 0 else [end, at] for end in (0, 480)]
        for name, (axis, at) in places.items()
    }
    zones = {name: [[a, b], [c, b], [c, d], [a, d]] for name, (a, b, c, d) in ZONES.items()}
    (scratch / "pets.json").write_text(json.dumps({"zones": zones, "lines": lines}))
    found = Counter[str]()
    for row in open_run(run, zones=scratch / "pets.json").cameras[0].counts:
        if row["line"]:
            found[f"{row['line']}, crossings"] += row["crossings"]
        else:
            found[f"{row['zone']}, visits"] += row["visits"]
            found[f"{row['zone']}, seconds"] += row["time_spent"]
    true = _true_counts(np.loadtxt(data / "real/pets09_mot.txt", delimiter=","), places)
    return {name: (found[name], true[name]) for name in found}


def _true_counts(truth: np.ndarray, places: dict[str, tuple[int, int]]) -> Counter[str]:
    """Every change of side by a box's centre is a crossing, and every entry a visit."""
    counts = Counter[str]()
    for person in np.unique(truth[:, 1]):
        own = truth[truth[:, 1] == person]
        centres = (own[:, 2:4] - 1 + own[:, 4:6] / 2)[own[:, 0].argsort()]
        for name, (axis, at) in places.items():
            counts[f"{name}, crossings"] += np.count_nonzero(np.diff(centres[:, axis] > at))
        for name, edges in ZONES.items():
            is_inside = ((centres >= edges[:2]) & (centres <= edges[2:])).all(axis=1)
            counts[f"{name}, visits"] += np.count_nonzero(np.diff(is_inside * 1, prepend=0) > 0)
            counts[f"{name}, seconds"] += is_inside.sum() / RATE
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the public footage")
    data = parser.parse_args().data
    with TemporaryDirectory() as folder:
        subtract_background(
            data / "real/pets09.mp4", out=(run := Path(folder, "run")), write="none"
        )
        for name, (found, true) in pets_counts(data, run, Path(folder)).items():
            print(f"| {name} | {found:g} | {true:g} |")
        for name, places in ("across", ACROSS), ("along", ALONG):
            counts = pets_counts(data, run, Path(folder), places)
            found, true = np.array([counts[f"{line}, crossings"] for line in places]).T
            error = np.abs(found - true).sum() / true.sum()
            print(f"{len(places)} lines {name} the road are wrong by {error:.0%} of the crossings")


if __name__ == "__main__":
    main()
