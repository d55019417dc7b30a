"""The events, objects and counts of all cameras on one clock, as the page's script takes them."""

from collections.abc import Callable, Sequence
from datetime import UTC
from itertools import pairwise
from typing import Any

from niidmsl_cli.events.answer import Answer
from niidmsl_cli.events.types import MOST_LISTED
from niidmsl_cli.media.time.clock import Anchor, Clock, seconds_between
from niidmsl_cli.options.settings import LABELS
from niidmsl_cli.outputs.report.items import Items
from niidmsl_cli.outputs.report.maps import scene_maps
from niidmsl_cli.outputs.report.pictures import data_url
from niidmsl_cli.outputs.report.summary import CameraReport

CLOCK_AGREEMENT = 2.0  # seconds
POINTS, LEAST_POINTS = 200_000, 20  # of all the paths together, and of each
MOST_TALLIES = 100_000  # of a camera


class Review:
    """Takes the cameras that have frames."""

    def __init__(self, cameras: Sequence[CameraReport]) -> None:
        earliest = min([0.0, *(camera.offset for camera in cameras)])
        self.shifts = shifts = [camera.offset - earliest for camera in cameras]
        self.clock = _shared_clock(cameras, shifts)
        self.cameras = list(map(_describe_camera, cameras, shifts, strict=True))
        self.total_events = sum(len(camera.events) for camera in cameras)
        self.total_objects = sum(len(one.answer.paths) for one in cameras if one.answer)
        points = max(POINTS // max(min(self.total_objects, MOST_LISTED), 1), LEAST_POINTS)
        items = [
            Items(camera, shift, points) for camera, shift in zip(cameras, shifts, strict=True)
        ]
        self.events = [
            {"camera": n, **items[n].event(event)}
            for n, event in _earliest(
                [one.events for one in cameras], shifts, lambda one: one.start_time
            )
        ]
        self.objects = [
            {"camera": n, **items[n].object(path)}
            for n, path in _earliest(
                [one.paths for one in items], shifts, lambda one: one.start.time
            )
        ]
        for number, camera in enumerate(cameras):
            tracks = {one["number"] for one in self.objects if one["camera"] == number}
            tracks |= {one["track"] for one in self.events if one["camera"] == number} - {None}
            self.cameras[number]["thumbnails"] = _thumbnails(camera.answer, tracks)
        shown = {label for one in (*self.events, *self.objects) for label in one["labels"]}
        self.labels = [label for label in LABELS if label in shown]

    def data(self) -> dict[str, Any]:
        shots = [shot for camera in self.cameras for shot in camera["shots"]] or [(0, 1)]
        span = min(shot[0] for shot in shots), max(shot[1] for shot in shots)
        # As if in UTC, so that the reader's own time zone changes nothing.
        anchors = self.clock and [
            (time, round(clock.replace(tzinfo=UTC).timestamp(), 3))
            for time, clock in self.clock.anchors
            if clock
        ]
        listed = {"cameras": self.cameras, "events": self.events, "objects": self.objects}
        return {"span": span, "anchors": anchors, **listed}


def _earliest[Item](
    cameras: Sequence[Sequence[Item]], shifts: Sequence[float], start: Callable[[Item], float]
) -> list[tuple[int, Item]]:
    """As many as the page lists, each with its camera's position."""
    found = [(number, item) for number, items in enumerate(cameras) for item in items]
    return sorted(found, key=lambda pair: start(pair[1]) + shifts[pair[0]])[:MOST_LISTED]


def _describe_camera(camera: CameraReport, shift: float) -> dict[str, Any]:
    answer, format = camera.answer, camera.format
    layout = answer and answer.question.layout
    return {
        "name": camera.name,
        "width": format.width,
        "height": format.height,
        "scale": format.scale,
        "shots": [
            (round(start + shift, 3), round(end + shift, 3), *rest)
            for start, end, *rest in (_shots(answer) if answer else ())
        ],
        "scenes": scene_maps(answer) if answer else [],
        "shapes": [
            {
                "kind": kind,
                "name": one.name,
                "points": (one.points + 0.5).tolist(),
                "scenes": one.scenes,
            }
            for kind, shapes in ((("zone", layout.zones), ("line", layout.lines)) if layout else ())
            for one in shapes
        ],
        "bin": answer and answer.bins.length,
        "tallies": _tallies(answer, shift) if answer else [],
    }


def _shots(answer: Answer) -> list[tuple[float, float, int | None, int, int]]:
    """Each lasts until the next one starts, unless a gap lies between them."""
    shots = []
    for shot, following in pairwise([*answer.coverage.shots, None]):
        assert shot
        end = shot.end.time + answer.camera.period
        if following and following.take == shot.take:
            end = following.start.time
        shots.append((shot.start.time, end, shot.scene, shot.start.frame, shot.end.frame))
    return shots


def _tallies(answer: Answer, shift: float) -> list[Any] | None:
    """None if there are too many to show."""
    if len(answer.tallies) > MOST_TALLIES:
        return None
    return [
        (
            round(answer.bins.starts[bin][0] + shift, 3),
            *subject,
            one.count,
            round(one.stay.seconds, 3),
        )
        for (bin, subject), one in answer.tallies.items()
    ]


def _thumbnails(answer: Answer | None, tracks: set[int]) -> dict[int, str]:
    crops = answer.camera.crops(min(tracks), max(tracks), ranks=1) if answer and tracks else {}
    return {
        track: data_url(crops[track][0].jpeg, "jpeg") for track in sorted(tracks & crops.keys())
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
