"""tracks.csv, crossings.csv, visits.csv and counts.csv, each as its columns and rows."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from niidmsl_cli.events.answer import Answer
from niidmsl_cli.events.counts import Subject, Tally
from niidmsl_cli.events.lines import DIRECTIONS
from niidmsl_cli.media.time.clock import iso
from niidmsl_cli.options.settings import LABELS
from niidmsl_cli.outputs.text import write_csv

_WHOLE = {"track", "frame", "start_frame", "end_frame", "frames", "crossings", "visits"}
_TEXT = {"camera", "label", "line", "zone", "direction", "clock", "start_clock", "end_clock"}


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]

    def widened(self, columns: list[str]) -> Iterable[Iterable[Any]]:
        if list(self.columns) == columns:
            return self.rows
        return (map(dict(zip(self.columns, row, strict=True)).get, columns) for row in self.rows)

    def array(self) -> np.ndarray:
        """An empty cell is an empty text, 0 or NaN."""
        kinds = [
            object if one in _TEXT else int if one in _WHOLE else float for one in self.columns
        ]
        blanks = [{object: "", int: 0, float: math.nan}[kind] for kind in kinds]
        rows = (
            tuple(blank if cell is None else cell for cell, blank in zip(row, blanks, strict=True))
            for row in self.rows
        )
        return np.fromiter(rows, list(zip(self.columns, kinds, strict=True)))


def write_tables(path: Path, tables: Sequence[Table]) -> None:
    """As one table. Cameras with different units have different columns."""
    columns = list(dict.fromkeys(column for table in tables for column in table.columns))
    write_csv(path, columns, (row for table in tables for row in table.widened(columns)))


def tracks(answer: Answer) -> Table:
    camera = answer.camera

    def rows() -> Iterator[Sequence[Any]]:
        for path in answer.paths:
            start, end = path.start, path.end
            elapsed, (length, real) = end.time - start.time, path.length
            yield (
                *(path.track, start.frame, end.frame),
                *(round(time, 3) for time in (start.time, end.time, elapsed + camera.period)),
                path.frames,
                *(round(value, 2) for value in (*path.first, *path.last, length)),
                _significant(length / elapsed) if elapsed else None,
                round(path.total_area / path.frames, 1),
                answer.question.labels.get(path.track),
                *(iso(camera.clock.at(time)) for time in (start.time, end.time)),
                *_real(answer, real, real / elapsed if elapsed else None),
            )

    columns = (
        *("track", "start_frame", "end_frame", "start_time", "end_time", "duration", "frames"),
        *("start_x", "start_y", "end_x", "end_y", "distance", "mean_speed", "mean_area"),
        *("label", "start_clock", "end_clock"),
    )
    return Table((*columns, *_real_columns(answer, "distance_{}", "mean_speed_{}_per_s")), rows())


def crossings(answer: Answer) -> Table:
    camera, labels = answer.camera, answer.question.labels
    rows = (
        (
            *(camera.name, line, direction, track, labels.get(track)),
            *(frame, round(time, 3), iso(camera.clock.at(time))),
        )
        for time, frame, track, line, direction in answer.crossings
    )
    return Table(("camera", "line", "direction", "track", "label", "frame", "time", "clock"), rows)


def visits(answer: Answer) -> Table:
    camera, labels = answer.camera, answer.question.labels
    rows = (
        (
            *(camera.name, visit.zone, visit.track, labels.get(visit.track)),
            *(round(time, 3) for time in (visit.start_time, visit.end_time, stay.seconds)),
            *(iso(camera.clock.at(visit.start_time)), round(max(stay.pixels, 0.0), 2)),
            *_real(answer, stay.units, stay.units / moving if moving > camera.period / 2 else None),
        )
        for visit in answer.visits
        for stay in [visit.total]
        for moving in [stay.seconds - camera.period]
    )
    columns = (
        *("camera", "zone", "track", "label", "start_time", "end_time", "duration"),
        *("start_clock", "distance"),
    )
    return Table((*columns, *_real_columns(answer, "distance_{}", "mean_speed_{}_per_s")), rows)


def counts(answer: Answer) -> Table:
    """Every line and zone has its rows in each bin that has footage, even if they are zero."""
    camera, question, nothing = answer.camera, answer.question, Tally()
    present = {question.labels.get(path.track) for path in answer.paths}
    labels: list[str | None] = [one for one in LABELS if one in present]
    places = [(line.name, direction) for line in question.layout.lines for direction in DIRECTIONS]
    subjects = [
        Subject(name, direction, label)
        for name, direction in (*places, *((zone.name, None) for zone in question.layout.zones))
        for label in labels or [None]
    ]

    def rows() -> Iterator[Sequence[Any]]:
        for period, found in _periods(answer):
            for subject in subjects:
                yield camera.name, *period, *_counted(answer, subject, found.get(subject, nothing))

    columns = (
        *("camera", "start_time", "end_time", "start_clock", "recorded"),
        *("line", "zone", "direction", "label", "crossings", "visits", "time_spent", "distance"),
    )
    return Table((*columns, *_real_columns(answer, "distance_{}")), rows())


def _counted(answer: Answer, subject: Subject, tally: Tally) -> Sequence[Any]:
    (name, direction, label), stay = subject, tally.stay
    if direction:
        return name, None, direction, label, tally.count, None, None, None, *_real(answer, None)
    spent = round(stay.seconds, 3), round(max(stay.pixels, 0.0), 2)
    return None, name, None, label, None, tally.count, *spent, *_real(answer, stay.units)


def _periods(answer: Answer) -> Iterator[tuple[Sequence[Any], dict[Subject, Tally]]]:
    """Each bin's first cells and its tallies. Without --bin, the whole time is one."""
    shots, seconds, length = answer.coverage.shots, answer.coverage.seconds, answer.bins.length
    is_binned = bool(answer.question.settings.bin)
    found = defaultdict[int, dict[Subject, Tally]](lambda: defaultdict(Tally))
    for (bin, subject), tally in answer.tallies.items():
        found[bin if is_binned else 0][subject].add(tally)
    if is_binned:
        for bin in sorted(seconds, key=lambda bin: answer.bins.starts[bin][0]):
            start, clock = answer.bins.starts[bin]
            times = round(start, 3), round(start + length, 3)
            yield (*times, iso(clock), round(seconds[bin], 3)), found[bin]
    elif shots:
        start, end = shots[0].start.time, shots[-1].end.time + answer.camera.period
        began, recorded = iso(answer.camera.clock.at(start)), round(seconds.total(), 3)
        yield (round(start, 3), round(end, 3), began, recorded), found[0]


def _real_columns(answer: Answer, *names: str) -> list[str]:
    calibration = answer.question.calibration
    return [name.format(calibration.unit) for name in names] if calibration else []


def _real(answer: Answer, *values: float | None) -> list[float | None]:
    if not answer.question.calibration:
        return []
    return [value and _significant(max(value, 0.0), 6) for value in values]


def _significant(value: float, digits: int = 5) -> float:
    return float(f"{value:.{digits}g}")
