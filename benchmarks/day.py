"""A generated day of 24 hours from end to end: its memory, its events, and the index's cost.

The frames are small, so the index is as large a share of the work as it can be.
"""

import argparse
import math
import time
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.speed_timing import SCRATCH
from niidmsl_cli import open_run
from niidmsl_cli.index.writer import CameraWriter, IndexWriter
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.parts.means import Means
from niidmsl_cli.parts.run import run_in_parts
from niidmsl_cli.pipeline.job import INDEX_FILE, KEPT_FOLDER, Job
from niidmsl_cli.runtime.resources import share_one_heap
from tests.parts.footage import film, passing, record

HOUR = 3600
VISIT_SECONDS = 433  # between visitors, so that they meet the parts' joins at every phase
STEPS = 8  # of the footage, for each of which the memory is given


class Stopwatch:
    def __init__(self) -> None:
        self.seconds = 0.0

    def timing(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def timed(*arguments: Any, **options: Any) -> Any:
            started = time.perf_counter()
            try:
                return function(*arguments, **options)
            finally:
                self.seconds += time.perf_counter() - started

        return timed


def daylight(seconds: float) -> float:
    """The recording starts at midnight."""
    return 0.7 - 0.3 * math.cos(2 * math.pi * seconds / (24 * HOUR))


def measure(footage: Path, out: Path) -> None:
    """On one thread, so that the index's time includes no waiting for others."""
    index, process, peaks = Stopwatch(), psutil.Process(), dict[str, int]()
    IndexWriter.__init__ = index.timing(IndexWriter.__init__)
    CameraWriter.add, CameraWriter.finish = map(
        index.timing, (CameraWriter.add, CameraWriter.finish)
    )

    def progress(stage: str, done: int, total: int | None) -> None:
        if stage == "Separating" and total:
            stage = f"{stage}, {min(STEPS * done // total + 1, STEPS)} of {STEPS}"
        peaks[stage] = max(peaks.get(stage, 0), process.memory_info().rss)

    job = Job((footage,), out, Settings(threads=1))
    report = run_in_parts(job, Means(threads=1), progress, None).report
    progress("At the end", 0, None)
    print("| Stage | Most memory seen, MB |\n|---|---|")
    for stage, peak in peaks.items():
        print(f"| {stage} | {peak / 1e6:.0f} |")
    total, kept = report["timings"]["total"], (out / KEPT_FOLDER).rglob("*.*")
    print(f"\n{report['cameras'][0]['frames']:,} frames; seconds: {report['timings']}")
    print(f"Storing the index: {index.seconds:.2f} s, or {index.seconds / total:.2%} of the time")
    print(f"The index: {(out / INDEX_FILE).stat().st_size / 1e6:.1f} MB")
    print(f"Kept for --resume: {sum(path.stat().st_size for path in kept) / 1e6:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--rate", type=int, default=5, help="frames a second")
    parser.add_argument("--footage", type=Path, help="measure this instead of a generated day")
    given = parser.parse_args()
    share_one_heap()
    SCRATCH.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=SCRATCH.parent) as temporary:
        out, seconds = Path(temporary, "out"), given.hours * HOUR
        if given.footage:
            measure(given.footage, out)
            return
        visits = range(VISIT_SECONDS, int(seconds) - 30, VISIT_SECONDS)
        frames = film(
            [passing(at, seconds=20) for at in visits], seconds, given.rate, light=daylight
        )
        measure(record(Path(temporary, "day"), frames, 600, given.rate), out)
        (camera,) = open_run(out).cameras
        found = sum(any(abs(one.start_time - at) < 4 for one in camera.events) for at in visits)
        print(
            f"{found} of {len(visits)} visitors were found, in {len(camera.events)} events and "
            f"{len(camera.tracks)} tracks"
        )


if __name__ == "__main__":
    main()
