"""events.csv, boxes.csv and tracks.csv."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from niidmsl_cli.events.log import Phase
from niidmsl_cli.events.paths import Trajectories, Trajectory
from niidmsl_cli.events.regions import Box
from niidmsl_cli.events.types import Event, Observation
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.media.images.stills import write_image
from niidmsl_cli.media.time.clock import iso
from niidmsl_cli.outputs.text import CsvFile, clock

BOX_COLUMNS = ("frame", "time", "object", *Box._fields, "area", "cx", "cy", "track")
TRACK_COLUMNS = (
    *("track", "start_frame", "end_frame", "start_time", "end_time", "duration", "frames"),
    *("start_x", "start_y", "end_x", "end_y", "distance", "mean_speed", "mean_area"),
)
ROWS_PER_LINE_WIDTH = 400  # of the frame, in tracks.png
SUBPIXEL_BITS = 4


def event_record(camera: str, event: Event) -> dict[str, Any]:
    """A row of events.csv, by column."""
    return {
        "camera": camera,
        "event": event.number,
        "start_frame": event.start_frame,
        "end_frame": event.end_frame,
        "start_time": round(event.start_time, 3),
        "end_time": round(event.end_time, 3),
        "duration": round(event.duration, 3),
        "peak_frame": event.peak_frame,
        "peak_area": event.peak_area,
        "start_timecode": clock(event.start_time),
        "end_timecode": clock(event.end_time),
        "kind": event.kind,
        "start_clock": iso(event.start_clock),
        "end_clock": iso(event.end_clock),
        "file": event.file,
        "file_time": event.file_time and round(event.file_time, 3),
        **event.box._asdict(),
        "track": event.track,
    }


EVENT_COLUMNS = tuple(event_record("", Event(0, 0, 0.0)))


def event_message(camera: str, phase: Phase, event: Event) -> dict[str, Any]:
    """A line of `--follow`. At an event's start, what depends on its end is None."""
    record = {"phase": phase, **event_record(camera, event)}
    if phase == "start":
        record |= {key: None for key in record if key.startswith("end_") or key == "duration"}
    return record


class LiveEventTable:
    """events.csv, to which any camera's thread adds a row as soon as an event has ended."""

    def __init__(self, path: Path) -> None:
        self._table = CsvFile(path, EVENT_COLUMNS)
        self._writing = threading.Lock()

    def listen(self, camera: str, phase: Phase, event: Event) -> None:
        if phase == "end":
            with self._writing:
                self._table.write(event_record(camera, event).values())

    def close(self) -> None:
        self._table.close()


def box_rows(observation: Observation) -> list[tuple[Any, ...]]:
    frame = observation.separation.frame
    when = frame.number, round(frame.time, 3)
    return [
        (*when, rank, *seen.box, seen.area, round(seen.cx, 2), round(seen.cy, 2), seen.track)
        for rank, seen in enumerate(observation.objects, 1)
    ]


class BoxWriter:
    """Writes one row per object per frame, largest first."""

    def __init__(self, path: Path) -> None:
        self._table = CsvFile(path, BOX_COLUMNS)

    def add(self, observation: Observation) -> None:
        self._table.write_numbers(box_rows(observation))

    def close(self) -> None:
        self._table.close()


class TrackWriter:
    """Writes a row as each track ends, and at last their paths on the background from `still`."""

    def __init__(
        self, table: Path, picture: Path, format: Format, still: Callable[[], np.ndarray]
    ) -> None:
        self._table = CsvFile(table, TRACK_COLUMNS)
        self._picture, self._still = picture, still
        self._period = float(1 / format.rate)
        self._drawing = np.zeros((format.height, format.width, 4), np.uint8)
        self._line_width = max(1, round(min(format.width, format.height) / ROWS_PER_LINE_WIDTH))
        self._trajectories = Trajectories(self._write)

    def add(self, observation: Observation) -> None:
        self._trajectories.add(observation)

    def close(self) -> None:
        self._trajectories.close()
        self._table.close()
        # Smooth lines on a clear ground leave their colours multiplied by their opacity.
        clear = cv2.cvtColor(255 - self._drawing[..., 3], cv2.COLOR_GRAY2RGB)
        ground = cv2.multiply(self._still(), clear, scale=1 / 255)
        write_image(self._picture, cv2.add(ground, self._drawing[..., :3]))

    def _write(self, path: Trajectory) -> None:
        elapsed = path.end.time - path.start.time
        self._table.write(
            (
                *(path.track, path.start.frame, path.end.frame),
                *(round(time, 3) for time in (path.start.time, path.end.time)),
                *(round(elapsed + self._period, 3), path.frames),
                *(round(value, 2) for value in (*path.points[0], *path.last, path.length)),
                float(f"{path.length / elapsed:.5g}") if elapsed else None,
                round(path.total_area / path.frames, 1),
            )
        )
        if path.is_journey:
            self._draw(path)

    def _draw(self, path: Trajectory) -> None:
        """A line with a dot and the track's number at its end."""
        drawing, colour, width = self._drawing, (*path.colour, 255), self._line_width
        line = (np.array([*path.points, path.last]) * 2**SUBPIXEL_BITS).round().astype(np.int32)
        cv2.polylines(drawing, [line], False, colour, width, cv2.LINE_AA, SUBPIXEL_BITS)
        x, y = map(round, path.last)
        cv2.circle(drawing, (x, y), 2 * width, colour, -1, cv2.LINE_AA)
        label, font = str(path.track), (cv2.FONT_HERSHEY_SIMPLEX, 0.2 + 0.15 * width)
        (across, down), _ = cv2.getTextSize(label, *font, 1)
        corner = min(x + 3 * width, drawing.shape[1] - across), max(y - 2 * width, down)
        cv2.putText(drawing, label, corner, *font, colour, 1, cv2.LINE_AA)
