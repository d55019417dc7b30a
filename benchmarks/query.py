"""How long a query takes, from the command line and from Python, and how long a synopsis is."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.speed_timing import SCRATCH
from niidmsl_cli import open_run
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.options.settings import LABELS
from tests.parts.footage import SIZE, Thing, film, record
from tests.pipeline.footage import frame_times, read_csv
from tests.query.planted import MIDNIGHT, RATE, Walk, box, records, store, write_zones

FOLDER = SCRATCH.with_name("query")
HOUR = 3600
TRACK_SECONDS = 10
REPEATS = 3
NIGHT = {"start": "T22:00", "end": "T06:00", "label": "person"}


def planted_run(hours: float, tracks: int) -> Path:
    """An index of 1080p at 25 frames/s, whose objects cross the view in 10 s with jitter."""
    folder, rng = FOLDER / f"{tracks}_tracks", np.random.default_rng(0)
    if not folder.exists():
        frames, length = round(hours * HOUR * RATE), TRACK_SECONDS * RATE
        walks = []
        for first in np.sort(rng.integers(0, frames - length, tracks)).tolist():
            xs = np.linspace(0, 1920, length // 2)[:: rng.choice([-1, 1])]
            ys = np.linspace(*rng.uniform(200, 900, 2), len(xs)) + rng.normal(0, 2, len(xs))
            stops = np.column_stack([first + 2 * np.arange(len(xs)), xs, ys])
            walks.append(Walk(stops, side=int(rng.integers(60, 140))))
        labels = dict(enumerate(rng.choice(LABELS, tracks).tolist(), 1))
        start = MIDNIGHT - timedelta(hours=min(hours / 2, 12))
        store(folder, records(walks, frames), labels, start, Format(1920, 1080))
    return folder


def seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """The least of a few tries."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def command(*words: object, **options: object) -> None:
    flags = [part for name, value in options.items() for part in (f"--{name}", value)]
    arguments = map(str, (*words, *flags, "--overwrite", "-q"))
    subprocess.run([sys.executable, "-m", "niidmsl_cli", *arguments], check=True)


def counts(run: Path, options: dict[str, object]) -> np.ndarray:
    return open_run(run, **options).cameras[0].counts


def time_queries() -> None:
    zones = write_zones(
        FOLDER / "site.json",
        zones={"gate": box(700, 300, 1200, 800), "door": box(100, 200, 400, 700)},
        lines={f"line {x}": [[x, 0], [x, 1079]] for x in (500, 960, 1400)},
    )
    cases = {"Events, tracks and report": {}, "With zones": {"zones": zones, "bin": "15m"}}
    print("| Run | Query | Command | `open_run` |\n|---|---|--:|--:|")
    for hours, tracks in (1 / 60, 5), (24, 5000):
        run = planted_run(hours, tracks)
        for name, options in (cases | {"People at night": NIGHT}).items():
            whole = seconds(partial(command, "query", run, "-o", FOLDER / "out", **options))
            tables = seconds(partial(counts, run, options))
            print(f"| {tracks:,} tracks | {name} | {whole:.1f} s | {tables:.2f} s |", flush=True)


def time_synopsis() -> None:
    """An hour of 128x96 at 5 frames/s, which 100 visitors cross in 5 to 10 s."""
    rng, visitors = np.random.default_rng(0), []
    for start in 10 + 35.8 * np.arange(100):
        (first, last), ys = rng.permutation([-10, SIZE[0] + 10]), rng.uniform(15, 85, 2)
        stops = [(start, first, ys[0]), (start + rng.uniform(5, 10), last, ys[1])]
        colour = tuple(rng.permutation([220, 30, rng.integers(30, 220)]))
        visitors.append(Thing(stops, (9, 18), colour))
    footage, run, out = (FOLDER / name for name in ("hour", "hour_run", "hour_synopsis"))
    if not run.exists():
        command("rgb", record(footage, film(visitors, HOUR), 600), "-o", run, write="masks")
    taken = seconds(partial(command, "query", run, "-o", out, write="synopsis"), repeats=1)
    tracks, video = read_csv(out / "hour/synopsis.csv"), out / "hour/synopsis.mp4"
    print(f"{video}: {len(tracks)} tracks in {frame_times(video)[-1]:.0f} s, made in {taken:.1f} s")


def main() -> None:
    cases = {"queries": time_queries, "synopsis": time_synopsis}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=cases)
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in parser.parse_args().cases or cases:
        cases[name]()


if __name__ == "__main__":
    main()
