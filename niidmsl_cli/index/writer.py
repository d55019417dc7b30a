"""Write records to the index as they are made, one transaction for each chunk."""

import json
import math
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.index import chunks
from niidmsl_cli.index.schema import SCHEMA
from niidmsl_cli.media.source import Footage, Source
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.tracking.pace import Pace
from niidmsl_cli.tracking.records import TIME_DECIMALS, Change, Moment, Record

CHUNK_FRAMES, CHUNK_SIGHTINGS = 1500, 10_000
LIVE_CHUNK_SECONDS = 10.0  # the most that a killed live run loses
# A later backdrop is cleaner, but one with less than this share of the detail is of the night.
LEAST_DETAIL = 0.9


class IndexWriter:
    """Cameras may write on different threads.

    If `is_live`, other programs may read meanwhile, and a failure ends the index but not the run.
    """

    def __init__(self, path: Path, settings: Settings, is_live: bool = False) -> None:
        self.path, self.settings = path, settings
        self.is_live, self._name, self._lock = is_live, path.name, threading.Lock()
        self.failure: str | None = None
        # Some network file systems have no locks, and a folder that is still hidden needs none.
        address = f"{path.absolute().as_uri()}?nolock={int(not is_live)}"
        try:
            self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
        except sqlite3.Error as error:
            raise OSError(f"{self._name}: {error}") from error
        with self.transaction() as database:
            database.executescript(SCHEMA)
            database.execute("INSERT INTO run VALUES (?)", [json.dumps(settings.as_json())])

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """After a failure the database is closed, so nothing is written beyond what was lost."""
        with self._lock:
            try:
                with nullcontext() if self.failure else self._database:
                    yield self._database
            except sqlite3.Error as error:
                self.close()
                self.failure = self.failure or f"{self._name} is incomplete: {error}"
                if not self.is_live:
                    raise OSError(f"{self._name}: {error}") from error

    def add_labels(self, camera: int, labels: Mapping[int, str]) -> None:
        with self.transaction() as database:
            database.executemany(
                "UPDATE tracks SET label = ? WHERE camera = ? AND track = ?",
                [(label, camera, track) for track, label in labels.items()],
            )

    def close(self) -> None:
        self._database.close()


class CameraWriter:
    """Call `add` with each of a camera's records in order, then `finish`.

    `inputs` are where its footage can be read again, and `zones` is the JSON of its own.
    """

    def __init__(
        self,
        index: IndexWriter,
        name: str,
        footage: Footage,
        format: Format,
        offset: float = 0.0,
        inputs: Sequence[Path] = (),
        zones: str | None = None,
    ) -> None:
        self._index, self._footage = index, footage
        self._records: list[Record] = []
        self._takes: list[int] = []
        self._pace, self._take = Pace(float(1 / format.rate)), 0
        self._sightings = 0
        self._camera: int | None = None
        self._file: tuple[int, str, float] | None = None  # the latest row of `files`
        self._anchored = -math.inf  # the time of the latest row of `clocks`
        self._details: dict[int, int] = {}  # the largest backdrop's bytes, by scene
        self.name = _text(name)
        row = (
            *(self.name, _text(footage.label), format.width, format.height),
            *(float(1 / format.rate), offset, format.scale, str(format.pixel_aspect)),
            *(format.pixel_size or (None, None)),
            int(footage.numbers[0]) if isinstance(footage, Source) else index.settings.first_frame,
            *(json.dumps([str(path.absolute()) for path in inputs]), zones),
        )
        with index.transaction() as database:
            insert = f"INSERT INTO cameras VALUES (NULL, {'?, ' * len(row)} 0, 0)"
            self._camera = database.execute(insert, row).lastrowid

    @property
    def failure(self) -> str | None:
        return self._index.failure

    def add(self, record: Record) -> None:
        self._pace.add(record.time)
        self._take += self._pace.is_gap
        self._records.append(record)
        self._takes.append(self._take)
        self._sightings += len(record.sightings)
        is_due = self._index.is_live and record.time - self._records[0].time >= LIVE_CHUNK_SECONDS
        if is_due or len(self._records) >= CHUNK_FRAMES or self._sightings >= CHUNK_SIGHTINGS:
            self._flush()

    def add_backdrop(self, scene: int, jpeg: bytes) -> None:
        self._details[scene] = max(self._details.get(scene, 0), len(jpeg))
        if len(jpeg) >= LEAST_DETAIL * self._details[scene]:
            with self._index.transaction() as database:
                database.execute(
                    "REPLACE INTO scenes VALUES (?, ?, ?)", (self._camera, scene, jpeg)
                )

    def finish(self, changes: Sequence[Change] = ()) -> None:
        """`changes` are those that the end of the footage has settled."""
        self._flush()
        with self._index.transaction() as database:
            self._write_changes(database, None, changes)
            database.execute("UPDATE cameras SET is_finished = 1 WHERE camera = ?", [self._camera])

    def _flush(self) -> None:
        if not (records := self._records):
            return
        packed = chunks.encode(records, self._takes)
        self._records, self._takes, self._sightings = [], [], 0
        camera, first, last = self._camera, records[0], records[-1]
        chunk = camera, first.frame, last.frame, first.time, last.time, *packed
        with self._index.transaction() as database:
            database.execute("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?)", chunk)
            database.execute(
                "UPDATE cameras SET frames = frames + ? WHERE camera = ?", (len(records), camera)
            )
            self._write_tracks(database, records)
            for record in records:
                self._write_changes(database, record.frame, record.changes)
            moving = {one[:2] for record in records for one in record.sightings if one.is_moving}
            self._write_files(database, [Moment(*one) for one in sorted(moving)])
            for time, clock in self._footage.clock.anchors:
                if time > self._anchored:
                    self._anchored, text = time, clock and clock.isoformat()
                    database.execute("INSERT INTO clocks VALUES (?, ?, ?)", (camera, time, text))

    def _write_tracks(self, database: sqlite3.Connection, records: Sequence[Record]) -> None:
        camera = self._camera
        firsts = {
            one.track: one.frame for record in records[::-1] for one in record.sightings[::-1]
        }
        database.executemany(
            "INSERT OR IGNORE INTO tracks VALUES (?, ?, ?, NULL, NULL)",
            [(camera, *first) for first in firsts.items()],
        )
        database.executemany(
            "UPDATE tracks SET ended_frame = ? WHERE camera = ? AND track = ?",
            [(record.frame, camera, track) for record in records for track in record.ended],
        )
        database.executemany(
            "REPLACE INTO crops VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [(camera, *one[:2], *one.box, one.jpeg) for record in records for one in record.crops],
        )

    def _write_changes(
        self, database: sqlite3.Connection, frame: int | None, changes: Sequence[Change]
    ) -> None:
        for place, state, since, box, area, track, crop in changes:
            row = self._camera, frame, place, state, *since, *box, area, track, crop
            database.execute(f"INSERT INTO changes VALUES ({', '.join('?' * len(row))})", row)
            self._write_files(database, [since])

    def _write_files(self, database: sqlite3.Connection, moments: Sequence[Moment]) -> None:
        """For the frames, in order, at which events may start. A file's frames are consecutive."""
        if not moments:
            return
        first, last = self._file_of(moments[0]), self._file_of(moments[-1])
        if first and last and first[1:] != last[1:]:
            self._write_files(database, moments[: len(moments) // 2])
            self._write_files(database, moments[len(moments) // 2 :])
        elif first and not (self._file and self._file[1:] == first[1:] and self._file <= first):
            self._file = first
            database.execute(
                "INSERT OR IGNORE INTO files VALUES (?, ?, ?, ?)", (self._camera, *first)
            )

    def _file_of(self, moment: Moment) -> tuple[int, str, float] | None:
        name, time = self._footage.place_of(*moment)
        if name is None or time is None:
            return None
        return moment.frame, _text(name), round(moment.time - time, TIME_DECIMALS)


def _text(name: str) -> str:
    """File names need not be valid Unicode."""
    return name.encode(errors="backslashreplace").decode()
