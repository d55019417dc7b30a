"""`open_run`: the events and tables of an earlier run, from its index alone."""

import logging
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from niidmsl_cli.events.answer import Answer, Question
from niidmsl_cli.events.types import Event
from niidmsl_cli.index.reader import IndexedCamera
from niidmsl_cli.options.settings import parse_settings
from niidmsl_cli.outputs import answer_tables
from niidmsl_cli.outputs.tables import BOX_RECORD, box_rows
from niidmsl_cli.pipeline.inquiry import Inquiry
from niidmsl_cli.runtime.progress import silent

logger = logging.getLogger(__name__)


class StoredCamera:
    """Each table is made when it is first asked for, with the columns of its CSV file."""

    def __init__(self, stored: IndexedCamera, question: Question) -> None:
        self.name, self.frames, self.is_finished = stored.name, stored.frames, stored.is_finished
        self._stored, self._question = stored, question

    @property
    def events(self) -> list[Event]:
        return self._answer.events

    @cached_property
    def tracks(self) -> np.ndarray:
        return answer_tables.tracks(self._answer).array()

    @cached_property
    def boxes(self) -> np.ndarray:
        return np.fromiter(box_rows(self._stored, self._question.selection), BOX_RECORD)

    @cached_property
    def crossings(self) -> np.ndarray:
        return answer_tables.crossings(self._answer).array()

    @cached_property
    def visits(self) -> np.ndarray:
        return answer_tables.visits(self._answer).array()

    @cached_property
    def counts(self) -> np.ndarray:
        return answer_tables.counts(self._answer).array()

    @cached_property
    def _answer(self) -> Answer:
        return Answer(self._stored, self._question)


@dataclass(frozen=True, eq=False)
class StoredRun:
    cameras: list[StoredCamera]


def open_run(folder: str | os.PathLike[str], **options: Any) -> StoredRun:
    """Open the output folder of `rgb`, `bgsub` or `apply`. The footage is not needed.

    `options` are those of `niidmsl query`: `zones="site.json"`, `bin="15m"`, `start="T22:00"`.
    A bad option, or a missing, damaged or newer index, raises NiidmslError.
    """
    given = parse_settings({name: one for name, one in options.items() if one is not None})
    inquiry = Inquiry(Path(folder), given)
    for warning in inquiry.warnings:
        logger.warning("%s", warning)
    return StoredRun([StoredCamera(one, inquiry.question(one, silent)) for one in inquiry.cameras])
