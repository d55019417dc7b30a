"""Read an index back, a block of records at a time."""

import json
import sqlite3
import sys
import zlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import datetime
from fractions import Fraction
from functools import cached_property
from itertools import batched
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from niidmsl_cli.errors import InputError, UsageError
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.index import chunks
from niidmsl_cli.index.blocks import Block
from niidmsl_cli.index.schema import APPLICATION_ID, INDEX_VERSION
from niidmsl_cli.media.time.clock import Anchor, Clock
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.tracking.records import Box, Change, Crop, Moment, Record

BLOCK_CHUNKS = 16  # enough to share the cost of each call, and few enough to stay in the cache
_REMEDY = "process the footage again"


class Index:
    """Anything that is wrong with the file raises InputError, here or while it is read."""

    def __init__(self, path: Path, is_shared: bool = True) -> None:
        """Unless it `is_shared` with other programs, it needs no locks and no check."""
        self._path = path
        self._address = f"{path.absolute().as_uri()}?mode=rw&nolock={int(not is_shared)}"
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
            if is_shared and self.rows("PRAGMA quick_check") != [("ok",)]:
                raise ValueError("damaged pages")
            ((settings,),) = self.rows("SELECT settings FROM run")
            self.settings = Settings().updated(json.loads(settings))
            self.cameras = [IndexedCamera(self, *row) for row in self.rows("SELECT * FROM cameras")]

    def rows(self, query: str, *values: Any) -> list[Any]:
        """No connection is kept, so that a run which is still writing is never held up."""
        with self.checking(), closing(sqlite3.connect(self._address, uri=True)) as database:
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
            ArithmeticError,
        ) as error:
            cause = "is damaged or not an index of niidmsl"
            if getattr(error, "sqlite_errorcode", 0) in (
                sqlite3.SQLITE_CANTOPEN,
                sqlite3.SQLITE_BUSY,
            ):
                raise InputError(f"{self._path}: cannot be read: {error}") from error
            raise InputError(f"{self._path}: {cause}; {_REMEDY}") from error


class IndexedCamera:
    def __init__(self, index: Index, camera: int, name: str, source: str, *row: Any) -> None:
        self._index, self.number, self.name, self.source = index, camera, name, source
        width, height, period, offset, scale, aspect, across, down, *rest = row
        first_number, inputs, self.zones, frames, is_finished = rest
        if Path(name).name != name or name.startswith(".") or not name or "\0" in name:
            raise ValueError("a name that is no folder's")
        self.first_number = int(first_number)
        self.period, self.offset = float(period), float(offset)
        self.format = Format(
            int(width),
            int(height),
            rate=1 / Fraction(period),
            pixel_aspect=Fraction(aspect),
            scale=float(scale),
            pixel_size=across and (float(across), float(down)),
        )
        self.inputs = tuple(map(Path, json.loads(inputs)))
        self.frames, self.is_finished = int(frames), bool(is_finished)
        self.clock = Clock(
            Anchor(float(time), clock and datetime.fromisoformat(clock))
            for time, clock in self._rows("time, clock FROM clocks", "ORDER BY time")
        )
        # A live run may write more from now on.
        self._chunks = self._rows(
            "first_frame, last_frame, start_time, end_time FROM chunks", "ORDER BY 1"
        )

    def place_of(self, number: int, time: float) -> tuple[str, float] | tuple[None, None]:
        if not (position := bisect_right(self._files, number, key=itemgetter(0))):
            return None, None
        _, name, start_time = self._files[position - 1]
        return name, time - start_time

    def seconds(self, first: int, last: int) -> float:
        """About how long it is from one of these frames to the other."""
        times = [one[2:] for one in self._chunks if one[1] >= first and one[0] <= last]
        return times[-1][1] - times[0][0] if times else 0.0

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The number and the time of every frame."""
        numbers, times = [np.empty(0, np.int64)], [np.empty(0)]
        with self._index.checking():
            for group in batched(self._chunks, BLOCK_CHUNKS, strict=False):
                frames = chunks.decode_frames(self._packed("frames", group[0][0], group[-1][1]))
                numbers.append(frames.frame.copy())
                times.append(frames.time)
        return np.concatenate(numbers), np.concatenate(times)

    def blocks(self, first: int = 0, last: int = sys.maxsize) -> Iterator[Block]:
        """Those that hold these frames. The last has the sightings of them that came late."""
        wanted = [one for one in self._chunks if one[1] >= first and one[0] <= last]
        following = next((end for start, end, *_ in self._chunks if start > last), None)

        def read(group: tuple[Any, ...]) -> Block:
            end = following if following and group[-1] is wanted[-1] else group[-1][1]
            with self._index.checking():
                return self._block(group[0][0], end)

        count, groups = 0, batched(wanted, BLOCK_CHUNKS, strict=False)
        with ThreadPoolExecutor(1) as reader:  # unpacks a block while the one before is used
            for block in reader.map(read, groups, buffersize=1):
                count += len(block.frames)
                yield block
        with self._index.checking():
            if len(wanted) == len(self._chunks) and count < self.frames:
                raise ValueError("chunks are missing")

    def records(self) -> Iterator[Record]:
        """As they were made, except that a track has its final crops from the start."""
        crops = self.crops()
        for block in self.blocks():
            for record in block.records():
                new = [crop for one in record.sightings for crop in crops.pop(one.track, ())]
                yield record._replace(crops=new) if new else record

    def changes_after(self, frame: int = sys.maxsize) -> list[Change]:
        """Those that became known later, or that the end of the footage settled."""
        later = self._changes("AND (frame IS NULL OR frame > ?)", frame)
        return [change for changes in later.values() for change in changes]

    def labels(self, first: int = 0, last: int = sys.maxsize) -> dict[int, str | None]:
        """Of the tracks that may show in these frames."""
        condition = "AND first_frame <= ? AND (ended_frame IS NULL OR ended_frame >= ?)"
        return dict(self._rows("track, label FROM tracks", condition, last, first))

    def crops(
        self, first: int = 0, last: int = sys.maxsize, ranks: int = 99
    ) -> dict[int, list[Crop]]:
        """Of the tracks with these numbers, up to so many of each."""
        crops = defaultdict(list)
        condition = "AND track BETWEEN ? AND ? AND rank < ? ORDER BY track, rank"
        with self._index.checking():
            for _, track, rank, *box, jpeg in self._rows(
                "* FROM crops", condition, first, last, ranks
            ):
                crops[track].append(Crop(track, rank, Box(*map(int, box)), bytes(memoryview(jpeg))))
        return crops

    def backdrop(self, scene: int) -> bytes | None:
        """A JPEG of the scene without its objects, as it first showed."""
        rows = self._rows("CAST(backdrop AS BLOB) FROM scenes", "AND scene = ?", scene)
        return rows[0][0] if rows else None

    @cached_property
    def _files(self) -> list[tuple[int, str, float]]:
        return self._rows("frame, name, start_time FROM files", "ORDER BY frame")

    def _packed(self, column: str, first: int, last: int) -> list[bytes]:
        condition = "AND first_frame BETWEEN ? AND ? ORDER BY first_frame"
        return [one for (one,) in self._rows(f"{column} FROM chunks", condition, first, last)]

    def _block(self, first: int, last: int) -> Block:
        ended = defaultdict(list)
        condition = "AND ended_frame BETWEEN ? AND ? ORDER BY 1, 2"
        for frame, track in self._rows("ended_frame, track FROM tracks", condition, first, last):
            ended[frame].append(track)
        return Block(
            chunks.decode_frames(self._packed("frames", first, last)),
            chunks.decode_sightings(self._packed("sightings", first, last)),
            ended,
            self._changes("AND frame BETWEEN ? AND ?", first, last),
        )

    def _changes(self, condition: str, *values: int) -> dict[int, list[Change]]:
        changes = defaultdict(list)
        rows = self._rows("* FROM changes", f"{condition} ORDER BY rowid", *values)
        for _, frame, place, state, since, time, *box, area, track, crop in rows:
            change = Change(place, state, Moment(since, time), Box(*box), area, track, crop)
            changes[frame].append(change)
        return changes

    def _rows(self, what: str, condition: str, *values: int) -> list[Any]:
        return self._index.rows(f"SELECT {what} WHERE camera = ? {condition}", self.number, *values)
