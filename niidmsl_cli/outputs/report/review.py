"""The events and paths of all cameras on one clock, as the page's script takes them."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from niidmsl_cli.events.types import Event
from niidmsl_cli.media.time.clock import Anchor, Clock, seconds_between
from niidmsl_cli.outputs.report.charts import clock_axis, time_axis
from niidmsl_cli.outputs.report.pictures import data_url
from niidmsl_cli.outputs.report.summary import CameraReport

MOST_EVENTS = 10_000  # at about 3 kB each, with their thumbnails
CLOCK_AGREEMENT = 2.0  # seconds


class Review:
    """Takes the cameras that have highlights."""

    def __init__(self, cameras: Sequence[CameraReport]) -> None:
        earliest = min([0.0, *(camera.offset for camera in cameras)])
        shifts = [camera.offset - earliest for camera in cameras]
        self.cameras = list(map(_describe_camera, cameras, shifts, strict=True))
        self.clock = _shared_clock(cameras, shifts)
        span = (
            min((camera["start"] for camera in self.cameras), default=0),
            max((camera["end"] for camera in self.cameras), default=0),
        )
        self.axis = clock_axis(*span, self.clock) if self.clock else time_axis(*span)
        found = [
            (event.start_time + shifts[index], index, event)
            for index, camera in enumerate(cameras)
            for event in camera.events
        ]
        found.sort(key=lambda entry: entry[:2])
        self.total = len(found)
        self.events = [
            {"camera": index, **_describe_event(event, cameras[index].name, shifts[index])}
            for _, index, event in found[:MOST_EVENTS]
        ]

    def data(self) -> dict[str, Any]:
        span = [self.axis.low, self.axis.high]
        anchors = self.clock and [
            (time, _wall_seconds(clock)) for time, clock in self.clock.anchors
        ]
        return {"span": span, "anchors": anchors, "cameras": self.cameras, "events": self.events}


def _describe_camera(camera: CameraReport, shift: float) -> dict[str, Any]:
    assert camera.highlights is not None
    return {
        "name": camera.name,
        "width": camera.width,
        "height": camera.height,
        "scale": camera.highlights.format.scale,
        "shift": shift,
        "start": camera.highlights.start_time + shift,
        "end": camera.highlights.end_time + shift,
        "paths": camera.activity.paths() if camera.activity else [],
    }


def _shared_clock(cameras: Sequence[CameraReport], shifts: Sequence[float]) -> Clock | None:
    """The time of day on the shared timeline, if every camera knows it throughout and agrees."""
    anchors = [
        [Anchor(time + shift, clock) for time, clock in camera.clock.anchors]
        for camera, shift in zip(cameras, shifts, strict=True)
    ]
    if not (anchors and all(own and all(anchor.clock for anchor in own) for own in anchors)):
        return None
    starts = list(filter(None, (Clock(own).start for own in anchors)))
    is_agreed = all(abs(seconds_between(starts[0], start)) < CLOCK_AGREEMENT for start in starts)
    return Clock(anchors[0]) if is_agreed else None


def _wall_seconds(clock: datetime | None) -> float | None:
    """As if in UTC, so that the reader's own time zone changes nothing."""
    return round(clock.replace(tzinfo=UTC).timestamp(), 3) if clock else None


def _describe_event(event: Event, folder: str, shift: float) -> dict[str, Any]:
    return {
        "number": event.number,
        "kind": event.kind,
        "start": round(event.start_time + shift, 3),
        "end": round(event.end_time + shift, 3),
        "duration": round(event.duration, 3),
        "frames": [event.start_frame, event.end_frame],
        "area": event.peak_area,
        "box": event.box,
        "thumbnail": data_url(event.thumbnail, "jpeg") if event.thumbnail else None,
        "clip": event.clip and quote(os.fsencode(f"{folder}/{event.clip}")),
        "clocks": [_wall_seconds(event.start_clock), _wall_seconds(event.end_clock)],
        "file": event.file,
    }
