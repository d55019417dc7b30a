"""`open_run`: the events and tables of an earlier run, from its index alone."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from niidmsl_cli.events.log import EventLog
from niidmsl_cli.events.paths import Trajectories, Trajectory
from niidmsl_cli.events.types import Event
from niidmsl_cli.index.reader import Index, IndexedCamera
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.outputs.tables import BOX_RECORD, TRACK_RECORD, BoxRows, track_row
from niidmsl_cli.pipeline.job import INDEX_FILE


class StoredCamera:
    """Each table is made when it is first asked for."""

    def __init__(self, stored: IndexedCamera, settings: Settings) -> None:
        self.name, self.frames, self.is_finished = stored.name, stored.frames, stored.is_finished
        self._stored, self._settings = stored, settings

    @cached_property
    def events(self) -> list[Event]:
        log = EventLog(self._stored.period, self._settings, self._stored)
        for record in self._stored.records():
            log.add(record)
        log.close(self._stored.last_changes())
        return log.events

    @cached_property
    def tracks(self) -> np.ndarray:
        """Records with the columns of tracks.csv."""
        rows = []

        def keep(path: Trajectory) -> None:
            rows.append(track_row(path, self._stored.period))

        trajectories = Trajectories(keep)
        for record in self._stored.records():
            trajectories.add(record)
        trajectories.close()
        return np.array(rows, TRACK_RECORD)

    @cached_property
    def boxes(self) -> np.ndarray:
        """Records with the columns of boxes.csv."""
        table = BoxRows()
        rows = (row for record in self._stored.records() for row in table.add(record))
        settled = np.fromiter(rows, BOX_RECORD)
        return np.append(settled, np.array(table.close(), BOX_RECORD))


@dataclass(frozen=True, eq=False)
class StoredRun:
    cameras: list[StoredCamera]


def open_run(folder: str | os.PathLike[str]) -> StoredRun:
    """Open the output folder of `rgb`, `bgsub` or `apply`. The footage is not needed.

    A missing, damaged or newer index raises NiidmslError.
    """
    index = Index(Path(folder, INDEX_FILE))
    return StoredRun([StoredCamera(camera, index.settings) for camera in index.cameras])
