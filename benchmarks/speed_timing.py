"""Timing whole processes in alternation."""

import json
import math
import re
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed_clips import CLIPS

SCRATCH = CLIPS.parent / "out"
OUT = "{out}"  # In a command, stands for a folder that does not exist yet.
RSS_UNIT = 1 if sys.platform == "darwin" else 1024
# A child inherits its parent's peak memory, so a bare interpreter starts and measures the command.
LAUNCHER = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=2).pid, 0)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""

Command = list[str | Path]


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    gigabytes: float  # Peak resident memory of the largest process.
    f_measure: float | None
    ordered_share: float  # Of our processor time, as --verbose gives it; NaN for a peer.


def run_once(command: Command) -> Measurement:
    shutil.rmtree(SCRATCH, ignore_errors=True)
    arguments = [str(SCRATCH if part == OUT else part) for part in command]
    done = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, *arguments], capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(arguments)} failed:\n{done.stderr}")
    seconds, cpu_seconds, peak = map(float, done.stdout.split())
    shares = [int(one) / 100 for one in re.findall(r"frame order .* took (\d+)%", done.stderr)]
    share = max(shares, default=math.nan)
    return Measurement(seconds, cpu_seconds, peak * RSS_UNIT / 1e9, _f_measure(), share)


def alternate(commands: dict[str, Command], rounds: int) -> dict[str, Measurement]:
    """Run each command once per round, and print and return median times and peak memory."""
    runs = [[run_once(command) for command in commands.values()] for _ in range(rounds)]
    print("| Run | Seconds | Range | CPU seconds | Peak GB | F |\n|---|---|---|---|---|---|")
    results = {}
    for name, repeats in zip(commands, zip(*runs, strict=True), strict=True):
        seconds = [run.seconds for run in repeats]
        results[name] = result = Measurement(
            statistics.median(seconds),
            statistics.median(run.cpu_seconds for run in repeats),
            max(run.gigabytes for run in repeats),
            repeats[0].f_measure,
            statistics.median(run.ordered_share for run in repeats),
        )
        score = "" if result.f_measure is None else f"{result.f_measure:.3f}"
        print(
            f"| {name} | {result.seconds:.2f} | {min(seconds):.2f}-{max(seconds):.2f} "
            f"| {result.cpu_seconds:.2f} | {result.gigabytes:.2f} | {score} |"
        )
    print()
    return results


def _f_measure() -> float | None:
    report = SCRATCH / "report.json"
    cameras = json.loads(report.read_text()).get("cameras") if report.exists() else None
    return cameras[0]["scores"]["f_measure"] if cameras and cameras[0]["scores"] else None
