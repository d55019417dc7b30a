"""events.csv, boxes.csv and mot.txt."""

import threading
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from niidmsl_cli.events.answer import Answer
from niidmsl_cli.events.selection import Selection
from niidmsl_cli.events.types import Event, Phase
from niidmsl_cli.index.reader import IndexedCamera
from niidmsl_cli.media.time.clock import iso
from niidmsl_cli.outputs.text import CsvFile, clock, create
from niidmsl_cli.tracking.records import Box, Record, Recorded, Sighting

BOX_COLUMNS = ("frame", "time", "object", *Box._fields, "area", "cx", "cy", "track")
BOX_RECORD = np.dtype([(one, float if one in ("time", "cx", "cy") else int) for one in BOX_COLUMNS])

type Row = tuple[Any, ...]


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
        "label": event.label,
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
        self._table = CsvFile(path, EVENT_COLUMNS, is_watched=True)
        self._writing = threading.Lock()

    def listen(self, camera: str, phase: Phase, event: Event) -> None:
        if phase == "end":
            with self._writing:
                self._table.write(event_record(camera, event).values())

    def close(self) -> None:
        self._table.close()


def ranked_rows(objects: list[Sighting]) -> list[Row]:
    """Those of one frame in boxes.csv, largest first."""
    objects.sort(key=lambda one: (-one.area, one.track))
    return [
        (frame, round(time, 3), rank, *box, area, cx, cy, track)
        for rank, (frame, time, track, box, area, cx, cy, _) in enumerate(objects, 1)
    ]


class BoxRows:
    """One row per object per frame, as soon as the frame can gain no more."""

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
            rows += ranked_rows(self._open.pop(next(iter(self._open))))
        return rows


class BoxWriter:
    """boxes.csv as a stream's frames arrive."""

    def __init__(self, path: Path) -> None:
        self._table, self._rows = CsvFile(path, BOX_COLUMNS, is_watched=True), BoxRows()

    def add(self, observation: Recorded) -> None:
        self._table.write_numbers(self._rows.add(observation.record))

    def close(self) -> None:
        with closing(self._table):
            self._table.write_numbers(self._rows.close())


def box_rows(camera: IndexedCamera, selection: Selection) -> Generator[Row]:
    table = BoxRows()
    for block in selection.blocks(camera):
        for record in block.records():
            yield from table.add(record)
    yield from table.close()


def write_boxes(path: Path, answer: Answer) -> None:
    with closing(CsvFile(path, BOX_COLUMNS)) as table:
        table.write_numbers(box_rows(answer.camera, answer.question.selection))


def write_mot(path: Path, answer: Answer) -> None:
    """MOTChallenge counts frames and pixels from 1, and its truth is in the input's pixels."""
    camera, scale = answer.camera, answer.camera.format.scale
    with create(path) as file:
        for frame, _, _, x, y, width, height, *_, track in box_rows(
            camera, answer.question.selection
        ):
            box = f"{x / scale + 1:g},{y / scale + 1:g},{width / scale:g},{height / scale:g}"
            file.write(f"{frame - camera.first_number + 1},{track},{box},1,-1,-1,-1\n")
