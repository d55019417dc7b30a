"""Objects that are left behind or taken away."""

import math
from collections import deque

from niidmsl_cli.events.types import Event, Kind
from niidmsl_cli.tracking.records import Change, Moment

# Changes are pieces of one object if they begin within this many seconds, and lie within this
# share of the larger one's size.
TOGETHER_SECONDS, TOGETHER_GAP = 1.5, 0.5
RECENT_EVENTS = 16
_KINDS: dict[str, Kind] = {"put down": "left", "parked": "left", "gone": "removed"}


class Stationary:
    def __init__(self) -> None:
        self._recent: deque[Event] = deque(maxlen=RECENT_EVENTS)

    def event_of(self, change: Change, now: Moment, interval: float) -> Event | None:
        kind = _KINDS.get(change.state)
        if not kind or any(one.kind == kind and _is_piece(change, one) for one in self._recent):
            return None
        since = change.since
        event = Event(
            0,
            *since,
            *now,
            duration=now.time - since.time + interval,
            peak_frame=now.frame if kind == "left" else since.frame,
            peak_area=change.area,
            kind=kind,
            box=change.box,
            track=change.track,
            thumbnail=change.crop,
        )
        self._recent.append(event)
        return event


def _is_piece(change: Change, event: Event) -> bool:
    """Pieces that lie one above the other may be further apart."""
    sizes = math.sqrt(change.area), math.sqrt(event.peak_area)
    is_stacked = change.box._replace(y=event.box.y).gap(event.box) < 0
    reach = sum(sizes) if is_stacked else TOGETHER_GAP * max(sizes)
    is_together = abs(change.since.time - event.start_time) <= TOGETHER_SECONDS
    return is_together and change.box.gap(event.box) <= reach
