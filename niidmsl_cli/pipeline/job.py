"""The description of a job and of its result. Both can be pickled."""

import glob
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

lazy import numpy as np

from niidmsl_cli.errors import UsageError
from niidmsl_cli.options.output_files import OUTPUT_FILES, ZONE_FILES
from niidmsl_cli.options.settings import LABELS, MAX_CAMERAS, Settings, check_per_camera

REPORT_FILE = "report.json"  # written last: its presence says that a job is finished
INDEX_FILE = "index.sqlite"
KEPT_FOLDER = ".niidmsl-resume"  # what --resume needs of a finished job
JOB_FILES = {name: output.place for name, output in OUTPUT_FILES.items() if output.is_of_job}

# A file or folder, a recording's files, frames in memory, or (as text) `-` or a stream's URL.
type Input = Path | tuple[Path, ...] | np.ndarray | str


def default_out(name: str) -> Path:
    return Path(f"{name}_niidmsl")


def file_patterns(settings: Settings, cameras: Iterable[str]) -> list[str]:
    """Globs, within the output folder, for everything that these settings may write."""
    folders = [f"{glob.escape(camera)}/" for camera in cameras]
    return [
        REPORT_FILE,
        INDEX_FILE,
        f"{INDEX_FILE}-journal",  # left by a live run that was killed
        *(ZONE_FILES if settings.zones else ()),
        *(
            folder + pattern
            for output in map(OUTPUT_FILES.__getitem__, settings.write)
            for folder in ([""] if output.is_of_job else folders)
            for pattern in output.files
        ),
    ]


@dataclass(frozen=True)
class Job:
    """One scene: a single camera, or several that are fitted together."""

    inputs: tuple[Input, ...]
    out: Path | None = None  # None: named after the first input, in the working directory
    settings: Settings = field(default_factory=Settings)
    truths: tuple[Path, ...] = ()  # none, or one for each camera
    overwrite: bool = False
    model: Path | None = None  # a saved model to apply instead of learning one

    def __post_init__(self) -> None:
        count, settings = len(self.inputs), self.settings
        if not 1 <= count <= MAX_CAMERAS:
            raise UsageError(f"a job takes 1 to {MAX_CAMERAS} cameras, not {count}")
        for option, given, may_be_shared in (
            ("--truth", self.truths, False),
            ("--background", settings.background, False),
            ("--offset", settings.offset, False),
            ("--roi", settings.roi, True),
            ("--fps", settings.fps, True),
            ("--start-clock", settings.start_clock, True),
            ("--time-pattern", settings.time_pattern, True),
            ("--zones", settings.zones, settings.aligned),
            ("--pixel-size", settings.pixel_size, True),
        ):
            check_per_camera(option, given, count, may_be_shared)
        streams = [given for given in self.inputs if isinstance(given, str)]
        if streams and settings.paper:
            raise UsageError("--paper fits all the frames at once, which a live stream cannot give")
        if settings.aligned and count > 1 and streams:
            raise UsageError("--aligned takes stored footage; record the streams first")
        if streams and self.truths:
            raise UsageError("--truth cannot score a live stream; use `niidmsl eval` on its masks")
        if streams and settings.label != LABELS:
            raise UsageError("a stream is labelled once it has ended; give --label to `query` then")
        if streams.count("-") > 1:
            raise UsageError("standard input can be given only once")

    def input_paths(self) -> list[Path]:
        """Every file and folder that the job reads."""
        settings = self.settings
        files = (path for given in self.inputs if isinstance(given, tuple) for path in given)
        named = (
            *self.inputs,
            *files,
            *self.truths,
            *settings.roi,
            *settings.background,
            *settings.zones,
            settings.weights,
            self.model,
        )
        return [path for path in named if isinstance(path, Path)]


@dataclass(frozen=True)
class JobResult:
    out: Path
    report: dict[str, Any]  # what report.json holds
    partial: bool  # some of the input was damaged or lost
    interrupted: bool = False  # a live stream was stopped; its outputs are complete up to there
