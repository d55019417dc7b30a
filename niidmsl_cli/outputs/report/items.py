"""One camera's events and objects, as the page's script takes them."""

import math
import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import numpy as np

from niidmsl_cli.events.paths import BOX, ELAPSED, Trajectory
from niidmsl_cli.events.types import Event
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.media.time.clock import iso
from niidmsl_cli.outputs.report.pictures import data_url
from niidmsl_cli.outputs.report.summary import CameraReport

PATH_TOLERANCE = 1.0  # pixels
SAME_OBJECT = 0.5  # the share of a left object's box that its removal covers
MOST_REMOVALS_TRIED = 200


class Items:
    """`shift` takes the camera's times to the page's. A path has up to `most_points`."""

    def __init__(self, camera: CameraReport, shift: float, most_points: int) -> None:
        self._camera, self._shift, self._most_points = camera, shift, most_points
        answer = camera.answer
        self.paths = answer.paths if answer else []
        self._labels = answer.question.labels if answer else {}
        self._zones = answer.question.layout.zones if answer else []
        self._has_clips = any(event.clip for event in camera.events)
        self._removals = [event for event in camera.events if event.kind == "removed"]
        self._movers = _movers([one for one in camera.events if one.kind == "motion"], self.paths)
        self._passages = defaultdict[int, list[tuple[float, float, str]]](list)  # by track
        for time, _, track, line, _ in answer.crossings if answer else ():
            self._passages[track].append((time, time, f"line {line}"))
        for visit in answer.visits if answer else ():
            self._passages[visit.track].append(
                (visit.start_time, visit.end_time, f"zone {visit.zone}")
            )

    def event(self, event: Event) -> dict[str, Any]:
        """A left or removed object is shown at the moment of that, and not until it was noticed."""
        is_motion = event.kind == "motion"
        tracks = sorted({*self._movers.get(event.number, ()), *filter(None, [event.track])})
        end = event.end_time if is_motion else event.start_time
        x, y, width, height = event.box
        centre = np.array([x + width / 2, y + height / 2, 1])
        place = centre if event.pose.is_still else np.linalg.solve(event.pose.matrix, centre)
        if is_motion:
            shapes = self._shapes(tracks, event.start_time, end)
        else:
            shapes = [
                f"zone {zone.name}"
                for zone in self._zones
                if zone.applies(event.scene or 0) and zone.depths(place[None, :2] @ [1, 1j])[0] >= 0
            ]
        return {
            "number": event.number,
            "kind": event.kind,
            "start": self._time(event.start_time),
            "end": self._time(end),
            "duration": round(event.duration, 3) * is_motion,
            "until": self._taken_at(event) if event.kind == "left" else None,
            "frames": [event.start_frame, event.end_frame][: 1 + is_motion],
            "area": event.peak_area,
            "box": event.box,
            "corner": [round(place[0] - width / 2), round(place[1] - height / 2)],  # on the scene
            "scene": event.scene,
            "track": event.track,
            "tracks": tracks,
            "labels": sorted(set(filter(None, map(self._labels.get, tracks or [0])))),
            "shapes": shapes,
            "thumbnail": data_url(event.thumbnail, "jpeg") if event.thumbnail else None,
            "clip": event.clip and quote(os.fsencode(f"{self._camera.name}/{event.clip}")),
            "clipStart": self._time(event.clip_start),
            "clock": iso(event.start_clock),
            "file": event.file,
        }

    def object(self, path: Trajectory) -> dict[str, Any]:
        answer = self._camera.answer
        assert answer
        outline = self._thinned(path.corners(PATH_TOLERANCE))
        calibration = answer.question.calibration
        return {
            "kind": "object",
            "number": path.track,
            "start": self._time(path.start.time),
            "end": self._time(path.end.time),
            "duration": round(path.end.time - path.start.time + answer.camera.period, 3),
            "frames": [path.start.frame, path.end.frame],
            "area": round(path.total_area / path.frames),
            "length": round(path.length[0]),
            "distance": calibration and f"{path.length[1]:,.4g} {calibration.unit}",
            "scene": path.scene,
            "labels": list(filter(None, [self._labels.get(path.track)])),
            "shapes": self._shapes([path.track], -math.inf, math.inf),
            "colour": "#" + bytes(path.colour).hex(),
            "points": (outline + 0.5).round().astype(int).ravel().tolist()
            if path.is_journey
            else [],
            "boxes": self._boxes(path) if self._has_clips else [],
        }

    def _boxes(self, path: Trajectory) -> list[list[int]]:
        """Milliseconds from its start, each with its box in the frame."""
        points = self._thinned(path.points)
        return (
            np.column_stack([1000 * points[:, ELAPSED], points[:, BOX]])
            .round()
            .astype(int)
            .tolist()
        )

    def _thinned(self, points: np.ndarray) -> np.ndarray:
        is_long = len(points) > self._most_points
        return points[spread(len(points), self._most_points)] if is_long else points

    def _time(self, time: float) -> float:
        return round(time + self._shift, 3)

    def _shapes(self, tracks: Sequence[int], start: float, end: float) -> list[str]:
        passages = (one for track in tracks for one in self._passages.get(track, ()))
        return sorted({name for first, last, name in passages if first <= end and last >= start})

    def _taken_at(self, left: Event) -> float | None:
        first = bisect_right(self._removals, left.start_time, key=lambda one: one.start_time)
        for removal in self._removals[first : first + MOST_REMOVALS_TRIED]:
            if removal.scene == left.scene and removal.box.share_of(left.box) >= SAME_OBJECT:
                return self._time(removal.start_time)
        return None


def _movers(events: Sequence[Event], paths: Sequence[Trajectory]) -> dict[int, list[int]]:
    """The tracks that gain a point of their path within each event, by its number."""
    starts = np.array([event.start_time for event in events])
    ends = np.array([*(event.end_time for event in events), -math.inf])
    movers = defaultdict(list)
    for path in paths:
        times = path.start.time + path.points[:, ELAPSED].astype(float)
        positions = starts.searchsorted(times, "right") - 1
        for position in set(positions[times <= ends[positions]].tolist()):
            movers[events[position].number].append(path.track)
    return movers
