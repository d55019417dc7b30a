"""Read an index back into records, one chunk at a time."""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from niidmsl_cli.errors import InputError, UsageError
from niidmsl_cli.index import chunks
from niidmsl_cli.index.schema import APPLICATION_ID, INDEX_VERSION
from niidmsl_cli.media.time.clock import Anchor, Clock
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.tracking.records import Box, Change, Moment, Record

_REMEDY = "process the footage again"


class Index:
    """Anything that is wrong with the file raises InputError, here or while it is read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if not path.is_file():
            raise InputError(
                f"{path}: no such file; give the folder of a run of rgb, bgsub or apply"
            )
        with self.checking():
            ((application,),), ((version,),) = (
                self.rows(f"PRAGMA {name}") for name in ("application_id", "user_version")
            )
            if application != APPLICATION_ID or version < 1:
                raise ValueError("another program's database")
            if version > INDEX_VERSION:
                raise InputError(
                    f"{path}: the index has format {version} and this program reads formats up to "
                    f"{INDEX_VERSION}; upgrade niidmsl"
                )
            if self.rows("PRAGMA quick_check") != [("ok",)]:
                raise ValueError("damaged pages")
            ((settings,),) = self.rows("SELECT settings FROM run")
            self.settings = Settings().updated(json.loads(settings))
            cameras = self.rows("SELECT camera, name, period, frames, is_finished FROM cameras")
            self.cameras = [IndexedCamera(self, *row) for row in cameras]

    def rows(self, query: str, *values: Any) -> list[Any]:
        """No connection is kept, so that a run which is still writing is never held up."""
        address = f"{self._path.absolute().as_uri()}?mode=rw"
        with self.checking(), closing(sqlite3.connect(address, uri=True)) as database:
            return database.execute(query, values).fetchall()

    @contextmanager
    def checking(self) -> Iterator[None]:
        try:
            yield
        except (
            sqlite3.Error,
            zlib.error,
            UsageError,
            ValueError,
            TypeError,
            AttributeError,
        ) as error:
            cause = "is damaged or not an index of niidmsl"
            if getattr(error, "sqlite_errorcode", 0) in (
                sqlite3.SQLITE_CANTOPEN,
                sqlite3.SQLITE_BUSY,
            ):
                raise InputError(f"{self._path}: cannot be read: {error}") from error
            raise InputError(f"{self._path}: {cause}; {_REMEDY}") from error


class IndexedCamera:
    def __init__(
        self, index: Index, camera: int, name: str, period: float, frames: int, is_finished: int
    ) -> None:
        self._index, self._camera = index, camera
        self.name, self.period, self.frames = name, float(period), int(frames)
        self.is_finished = bool(is_finished)
        self.clock = Clock(
            Anchor(float(time), clock and datetime.fromisoformat(clock))
            for time, clock in self._rows("time, clock FROM clocks", "ORDER BY time")
        )

    def place_of(self, number: int, time: float) -> tuple[str, float] | tuple[None, None]:
        condition = "AND frame <= ? ORDER BY frame DESC LIMIT 1"
        rows = self._rows("name, start_time FROM files", condition, number)
        return (rows[0][0], time - rows[0][1]) if rows else (None, None)

    def records(self) -> Iterator[Record]:
        """As they were made, except that a track has its best crop from the start."""
        count = 0
        for first, last in self._rows("first_frame, last_frame FROM chunks", "ORDER BY 1"):
            if count < self.frames:  # a live run may have written more since the index was opened
                with self._index.checking():
                    records = self._chunk(first, last)
                count += len(records)
                yield from records
        with self._index.checking():
            if count != self.frames:
                raise ValueError("chunks are missing")

    def last_changes(self) -> list[Change]:
        """Those that the end of the footage settled."""
        return self._changes("AND frame IS NULL")[None]

    def _chunk(self, first: int, last: int) -> list[Record]:
        (packed,) = self._rows("frames, sightings FROM chunks", "AND first_frame = ?", first)
        changes = self._changes("AND frame BETWEEN ? AND ?", first, last)
        ended, crops = defaultdict(list), defaultdict(list)
        condition = "AND (believed_frame BETWEEN ?2 AND ?3 OR ended_frame BETWEEN ?2 AND ?3)"
        for track, believed, end, crop in self._rows(
            "track, believed_frame, ended_frame, crop FROM tracks", condition, first, last
        ):
            ended[end].append(track)
            crops[believed].append((track, crop))
        return [
            Record(*one[:6], sorted(ended[one.frame]), changes[one.frame], crops[one.frame])
            for one in chunks.decode(*packed)
        ]

    def _changes(self, condition: str, *values: int) -> dict[int | None, list[Change]]:
        changes = defaultdict(list)
        rows = self._rows("* FROM changes", f"{condition} ORDER BY rowid", *values)
        for _, frame, place, state, since, time, *box, area, track, crop in rows:
            change = Change(place, state, Moment(since, time), Box(*box), area, track, crop)
            changes[frame].append(change)
        return changes

    def _rows(self, what: str, condition: str, *values: int) -> list[Any]:
        return self._index.rows(
            f"SELECT {what} WHERE camera = ? {condition}", self._camera, *values
        )
