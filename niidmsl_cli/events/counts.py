"""Crossings, visits and time spent, added up by period."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from niidmsl_cli.events.bins import Bins
from niidmsl_cli.events.lines import Crossing, Direction
from niidmsl_cli.events.zones import Stay, Visit


class Subject(NamedTuple):
    """What is counted: a line in one direction, or a zone, for one label."""

    name: str
    direction: Direction | None
    label: str | None


@dataclass(slots=True)
class Tally:
    count: int = 0
    stay: Stay = field(default_factory=Stay)

    def add(self, other: Tally) -> None:
        self.count += other.count
        self.stay.add(other.stay)


def tallies(
    crossings: list[Crossing], visits: Iterable[Visit], bins: Bins, labels: Mapping[int, str]
) -> dict[tuple[int, Subject], Tally]:
    """By bin. A visit counts in the bin of its start, and its time in each bin that it lasts."""
    found: dict[tuple[int, Subject], Tally] = defaultdict(Tally)
    numbers = bins.of(np.array([one.time for one in crossings])).tolist()
    for crossing, bin in zip(crossings, numbers, strict=True):
        found[
            bin, Subject(crossing.line, crossing.direction, labels.get(crossing.track))
        ].count += 1
    for visit in visits:
        subject = Subject(visit.zone, None, labels.get(visit.track))
        for position, (bin, stay) in enumerate(visit.stays.items()):
            found[bin, subject].add(Tally(int(position == 0), stay))
    return dict(found)
