"""What the report's page shows of a camera's pixels, stored by each part and put together again."""

import json
import math
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.outputs.components import Component
from niidmsl_cli.outputs.report.highlights import (
    SNAPSHOTS,
    TIMELINE_POINTS,
    Exhibit,
    Highlights,
    Snapshot,
)
from niidmsl_cli.outputs.text import plain
from niidmsl_cli.solver import Mixture

GLIMPSES_FILE, EXHIBIT_FILE = "glimpses.json", "exhibit.json"


def save_glimpses(folder: Path, highlights: Highlights, part: int) -> None:
    """A later part is a smaller share of the footage, so it needs fewer of them."""
    exhibit = highlights.exhibit
    assert exhibit
    times, shares = highlights.activity()
    pictures = [(score, astuple(one)) for score, one in highlights.scored_snapshots()]
    glimpses = {
        "snapshots": _best(pictures, math.ceil(SNAPSHOTS / part)),
        "activity": _best(list(zip(shares, times, strict=True)), math.ceil(TIMELINE_POINTS / part)),
    }
    noise = {view: astuple(mixture) for view, mixture in exhibit.noise.items()}
    maps = [(astuple(component), url) for component, url in exhibit.maps]
    shown = exhibit.number, noise, maps, exhibit.histograms
    for name, content in (GLIMPSES_FILE, glimpses), (EXHIBIT_FILE, shown):
        (folder / name).write_text(json.dumps(plain(content)), encoding="utf-8")


class JoinedHighlights:
    """Gives the page what `Highlights` does. `frames` is the number that the parts will have."""

    def __init__(self, format: Format, frames: int, exhibit: Path) -> None:
        self.format, self._frames, self._done = format, frames, 0
        self.start_time, self.end_time = math.inf, -math.inf
        number, noise, maps, histograms = json.loads(exhibit.read_bytes())
        self.exhibit = Exhibit(
            number,
            {view: Mixture(*map(np.array, arrays)) for view, arrays in noise.items()},
            [(Component(*component), url) for component, url in maps],
            {view: np.array(counts) for view, counts in histograms.items()},
        )
        self._snapshots: dict[int, tuple[float, Sequence]] = {}  # by stretch
        self._activity: dict[int, tuple[float, float]] = {}

    def add(self, path: Path, frames: int, start_time: float, end_time: float) -> None:
        glimpses = json.loads(path.read_bytes())
        self.start_time, self.end_time = min(self.start_time, start_time), end_time
        # The page opens on the exhibit's frame.
        snapshots = [
            (math.inf if one[0] == self.exhibit.number else score, one)
            for score, one in glimpses["snapshots"]
        ]
        self._offer(self._snapshots, SNAPSHOTS, snapshots, frames)
        self._offer(self._activity, TIMELINE_POINTS, glimpses["activity"], frames)
        self._done += frames

    def snapshots(self, most: int) -> list[Snapshot]:
        return [Snapshot(*one) for _, one in _best(list(self._snapshots.values()), most)]

    def activity(self) -> tuple[np.ndarray, np.ndarray]:
        shares, times = np.transpose(list(self._activity.values()))
        return times, shares

    def _offer(self, winners: dict, stretches: int, scored: Sequence, frames: int) -> None:
        for position, one in enumerate(scored):
            middle = self._done + (position + 0.5) / len(scored) * frames
            stretch = int(stretches * middle / self._frames)
            winners[stretch] = max(winners.get(stretch, one), one, key=lambda pair: pair[0])


def _best[Item](scored: Sequence[tuple[float, Item]], most: int) -> list[tuple[float, Item]]:
    """The first with the top score in each of so many stretches."""
    groups = np.array_split(np.arange(len(scored)), min(most, len(scored)))
    return [max((scored[n] for n in group.tolist()), key=lambda pair: pair[0]) for group in groups]
