"""The events and paths of all cameras on one clock, as the page's script takes them."""

import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from niidmsl_cli.events import Event
from niidmsl_cli.report.charts import time_axis
from niidmsl_cli.report.pictures import data_url
from niidmsl_cli.report.summary import CameraReport

MOST_EVENTS = 10_000  # at about 3 kB each, with their thumbnails


class Review:
    """Takes the cameras that have highlights."""

    def __init__(self, cameras: Sequence[CameraReport]) -> None:
        earliest = min([0.0, *(camera.offset for camera in cameras)])
        shifts = [camera.offset - earliest for camera in cameras]
        self.cameras = list(map(_describe_camera, cameras, shifts))
        self.axis = time_axis(
            min((camera["start"] for camera in self.cameras), default=0),
            max((camera["end"] for camera in self.cameras), default=0),
        )
        found = [
            (event.start_time + shifts[index], index, event, filmed)
            for index, camera in enumerate(cameras)
            for event, filmed in _with_clips(camera.events)
        ]
        found.sort(key=lambda entry: entry[:2])
        self.total = len(found)
        self.events = [
            {"camera": index, **_describe_event(event, filmed, cameras[index].name, shifts[index])}
            for _, index, event, filmed in found[:MOST_EVENTS]
        ]

    def data(self) -> dict[str, Any]:
        span = [self.axis.low, self.axis.high]
        return {"span": span, "cameras": self.cameras, "events": self.events}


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


def _with_clips(events: Sequence[Event]) -> Iterator[tuple[Event, Event | None]]:
    """Each event, and the one whose clip shows it: a bag is left during its owner's visit."""
    filmed = [event for event in events if event.clip]
    starts = [event.clip_start for event in filmed]
    for event in events:
        earlier = bisect_right(starts, event.start_time)
        other = filmed[earlier - 1] if earlier else None
        if other and other.end_time < event.start_time:
            other = None
        yield event, event if event.clip else other


def _describe_event(
    event: Event, filmed: Event | None, folder: str, shift: float
) -> dict[str, Any]:
    clip = None
    if filmed:
        clip = quote(os.fsencode(f"{folder}/{filmed.clip}"))
        if filmed is not event:
            clip += f"#t={max(0, event.start_time - filmed.clip_start - 1):.2f}"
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
        "clip": clip,
    }
