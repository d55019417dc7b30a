"""events.csv, boxes.csv and tracks.csv."""

import math
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from niidmsl_cli.events.paths import Trajectories, Trajectory
from niidmsl_cli.events.types import Event, Phase
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.media.images.stills import write_image
from niidmsl_cli.media.time.clock import iso
from niidmsl_cli.outputs.text import CsvFile, clock
from niidmsl_cli.tracking.records import Box, Record, Recorded, Sighting

BOX_COLUMNS = ("frame", "time", "object", *Box._fields, "area", "cx", "cy", "track")
TRACK_COLUMNS = (
    *("track", "start_frame", "end_frame", "start_time", "end_time", "duration", "frames"),
    *("start_x", "start_y", "end_x", "end_y", "distance", "mean_speed", "mean_area"),
)
_WHOLE = {"frame", "object", *Box._fields, "area", "track", "start_frame", "end_frame", "frames"}
BOX_RECORD, TRACK_RECORD = (
    np.dtype([(name, int if name in _WHOLE else float) for name in columns])
    for columns in (BOX_COLUMNS, TRACK_COLUMNS)
)
ROWS_PER_LINE_WIDTH = 400  # of the frame, in tracks.png
SUBPIXEL_BITS = 4

type Row = tuple[float, ...]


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


class BoxRows:
    """One row per object per frame, largest first, as soon as the frame can gain no more."""

    def __init__(self) -> None:
        self._open: dict[int, list[Sighting]] = {}  # by frame

    def add(self, record: Record) -> list[Row]:
        self._open[record.frame] = []
        for seen in record.sightings:
            self._open[seen.frame].append(seen)
        return self._release(record.open_frames)

    def close(self) -> list[Row]:
        return self._release(0)

    def _release(self, kept: int) -> list[Row]:
        rows: list[Row] = []
        while len(self._open) > kept:
            objects = self._open.pop(next(iter(self._open)))
            objects.sort(key=lambda one: (-one.area, one.track))
            rows += [
                (frame, round(time, 3), rank, *box, area, cx, cy, track)
                for rank, (frame, time, track, box, area, cx, cy, _) in enumerate(objects, 1)
            ]
        return rows


class BoxWriter:
    def __init__(self, path: Path) -> None:
        self._table, self._rows = CsvFile(path, BOX_COLUMNS), BoxRows()

    def add(self, observation: Recorded) -> None:
        self._table.write_numbers(self._rows.add(observation.record))

    def close(self) -> None:
        with closing(self._table):
            self._table.write_numbers(self._rows.close())


def track_row(path: Trajectory, period: float) -> Row:
    elapsed = path.end.time - path.start.time
    return (
        *(path.track, path.start.frame, path.end.frame),
        *(round(time, 3) for time in (path.start.time, path.end.time, elapsed + period)),
        path.frames,
        *(round(value, 2) for value in (*path.points[0], *path.last, path.length)),
        float(f"{path.length / elapsed:.5g}") if elapsed else math.nan,
        round(path.total_area / path.frames, 1),
    )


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

    def add(self, observation: Recorded) -> None:
        self._trajectories.add(observation.record)

    def close(self) -> None:
        self._trajectories.close()
        self._table.close()
        # Smooth lines on a clear ground leave their colours multiplied by their opacity.
        clear = cv2.cvtColor(255 - self._drawing[..., 3], cv2.COLOR_GRAY2RGB)
        ground = cv2.multiply(self._still(), clear, scale=1 / 255)
        write_image(self._picture, cv2.add(ground, self._drawing[..., :3]))

    def _write(self, path: Trajectory) -> None:
        self._table.write(track_row(path, self._period))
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
