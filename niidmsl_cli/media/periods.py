"""Turning times of day in `--start` and `--end` into times of one camera's footage."""

import math
from datetime import datetime, time, timedelta
from typing import NamedTuple

import numpy as np

from niidmsl_cli.errors import UsageError
from niidmsl_cli.media.selection import Position
from niidmsl_cli.media.source import Footage, Source
from niidmsl_cli.media.time.clock import Clock, seconds_between
from niidmsl_cli.options.values import GivenPosition, Timecode, TimeOfDay

DAY = timedelta(days=1)
MOST_NAMED = 3  # Other days that a warning spells out.

Ends = tuple[Position | datetime, Position | datetime]


class Period(NamedTuple):
    start: Position = None
    end: Position = None
    notes: tuple[str, ...] = ()


def find_period(
    footage: Footage, start: GivenPosition | None, end: GivenPosition | None, offset: float
) -> Period:
    """The positions as frame numbers, or as times on the clock where it starts at `offset`."""
    clock = footage.clock
    notes: tuple[str, ...] = ()
    length = float(footage.times[-1]) if isinstance(footage, Source) else math.inf
    codes = [one for one in (start, end) if isinstance(one, Timecode)]
    is_reversed = len(codes) == 2 and codes[0] > codes[1]
    if clock.start and codes:
        as_clocks = [TimeOfDay(code.as_time()) for code in codes]
        could_be = [
            0 <= clock.time_of(_date(one.time, clock, length)) <= length for one in as_clocks
        ]
        is_past_end = [code.total_seconds() - offset > length for code in codes]
        is_only_clock = any(map(all, zip(could_be, is_past_end, strict=True)))
        if is_only_clock or (is_reversed and any(could_be)):
            start, end = (
                TimeOfDay(one.as_time()) if isinstance(one, Timecode) else one
                for one in (start, end)
            )
            is_reversed = False
        elif any(could_be) and (clock.start.time() != time() or offset):
            code = codes[could_be.index(True)]
            notes = (
                f"{footage.label}: {code} counts from the first frame; "
                f"for that time of day, write T{code}",
            )
    if is_reversed:
        raise UsageError("--start comes after --end")
    if not any(isinstance(one, datetime | TimeOfDay) for one in (start, end)):
        return Period(start, end, notes)  # type: ignore[arg-type]
    if clock.start is None:
        doubt = clock.doubt or "its time of day is unknown; set it with --start-clock"
        raise UsageError(f"{footage.label}: {doubt}")
    ends = _dated(start, end, clock, length)
    is_daily = all(one is None or isinstance(one, TimeOfDay) for one in (start, end))
    if is_daily and isinstance(footage, Source):
        ends, notes = _choose_day(footage, ends)
    first, last = (
        timedelta(seconds=clock.time_of(one) + offset) if isinstance(one, datetime) else one
        for one in ends
    )
    return Period(first, last, notes)


def _choose_day(source: Source, ends: Ends) -> tuple[Ends, tuple[str, ...]]:
    """These ends or, if they hold no frames, a later day's; and a note of the other days."""
    times = source.times

    def holds_frames(day: Ends) -> bool:
        seconds = [source.clock.time_of(one) for one in day if isinstance(one, datetime)]
        if len(seconds) == 1:
            return 0 <= seconds[0] <= times[-1]
        return bool(times.searchsorted(seconds[0]) < times.searchsorted(seconds[1], side="right"))

    def shifted(days: int) -> Ends:
        first, last = (one + days * DAY if isinstance(one, datetime) else one for one in ends)
        return first, last

    def spelt(day: Ends) -> str:
        pairs = zip(("--start", "--end"), day, strict=True)
        return " ".join(
            f"{option} {one.isoformat()}" for option, one in pairs if isinstance(one, datetime)
        )

    # Only days with footage are tried, since a clock that was reset leaves a gap of decades.
    recorded = np.unique(times // DAY.total_seconds()).astype(int)
    days = np.unique(recorded[:, None] + [-2, -1, 0, 1]).tolist()
    matching = [day for day in days if holds_frames(shifted(day))]
    chosen = next((day for day in matching if day >= 0), matching[-1] if matching else 0)
    others = [spelt(shifted(day)) for day in matching if day != chosen]
    more = f"; and {len(others) - MOST_NAMED} more" if len(others) > MOST_NAMED else ""
    named = "; ".join(others[:MOST_NAMED]) + more
    note = f"{source.label}: took {spelt(shifted(chosen))}; the footage also matches {named}"
    return shifted(chosen), (note,) if others else ()


def _dated(
    start: GivenPosition | None, end: GivenPosition | None, clock: Clock, length: float
) -> Ends:
    """An end that is a time of day is the first such time after the start."""
    first = _date(start.time, clock, length) if isinstance(start, TimeOfDay) else start
    if not isinstance(end, TimeOfDay):
        return first, end
    if not isinstance(first, datetime):
        return first, _date(end.time, clock, length)
    last = _next(end.time, first)
    is_under_way = length == math.inf and clock.time_of(last - DAY) > 0
    if is_under_way and isinstance(start, TimeOfDay):
        return first - DAY, last - DAY
    return first, last


def _date(wanted: time, clock: Clock, length: float) -> datetime:
    """The first such time within the footage, or else the nearest to it."""
    assert clock.start is not None
    later = _next(wanted, clock.start)
    is_earlier_nearer = -clock.time_of(later - DAY) < clock.time_of(later) - length
    return later - DAY if is_earlier_nearer else later


def _next(wanted: time, after: datetime) -> datetime:
    if wanted.tzinfo and after.tzinfo:
        after = after.astimezone(wanted.tzinfo)
    # Without a zone it follows the footage's own clock, also when summer time starts or ends.
    same_day = datetime.combine(after, wanted)
    return same_day if seconds_between(after, same_day) >= 0 else same_day + DAY
