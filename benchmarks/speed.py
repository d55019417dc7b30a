"""Speed and memory of whole commands, against plain OpenCV scripts on the same cores."""

import argparse
import compileall
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.speed_clips import CLIPS, DATA, ROOT, clip, video
from benchmarks.speed_timing import OUT, SCRATCH, Command, Measurement, alternate, run_once
from niidmsl_cli.resources import available_cores
from niidmsl_cli.settings import OUTPUTS

HIGHWAY = DATA / "cdnet" / "highway"
CAMPUS = sorted((DATA / "multicam" / "campus4").glob("*.mp4"))
PEER_SCRIPT = Path(__file__).with_name("speed_peer.py")
PEERS = CLIPS.parent / "peers"
KEPT = CLIPS.parent / "kept"
MASKS = ("--write", "mask-frames")
PROGRAM: Command = [sys.executable, "-m", "niidmsl_cli"]


@dataclass(frozen=True)
class Target:
    what: str
    value: float
    least: float = -np.inf
    most: float = np.inf

    @property
    def is_met(self) -> bool:
        return self.least <= self.value <= self.most

    def __str__(self) -> str:
        goal = f"at most {self.most:g}" if self.most < np.inf else f"at least {self.least:g}"
        return f"- {self.what}: {self.value:.3g} ({goal}: {'met' if self.is_met else 'MISSED'})"


Measure = Callable[[dict[str, Command]], dict[str, Measurement]]


def ours(*arguments: str | Path) -> Command:
    return [*PROGRAM, *arguments, "--out", OUT, "--quiet"]


def peer(method: str, footage: Path, python: str | Path = sys.executable) -> Command:
    return [python, PEER_SCRIPT, method, footage, OUT]


def kept(command: Command) -> Path:
    """Run a command whose output the timed ones need."""
    run_once(command)
    shutil.rmtree(KEPT, ignore_errors=True)
    return SCRATCH.rename(KEPT)


def speed_up(runs: dict[str, Measurement], name: str, rival: str, least: float) -> Target:
    return Target(
        f"{name}, times as fast as {rival}", runs[rival].seconds / runs[name].seconds, least
    )


def score_loss(runs: dict[str, Measurement], name: str, original: str, most: float) -> Target:
    loss = (runs[original].f_measure or 0) - (runs[name].f_measure or 0)
    return Target(f"F of {original} minus F of {name}", loss, most=most)


def full_hd(measure: Measure) -> Iterator[Target]:
    """1,500 frames of 1080p H.264."""
    footage = video("highway-1080p")
    model = kept(ours("rgb", footage, "--write", "model")) / "model.npz"
    runs = measure(
        {
            "decoding alone": peer("decode", footage),
            "MOG2": peer("mog2", footage),
            "rgb, masks": ours("rgb", footage, *MASKS),
            "rgb, default outputs": ours("rgb", footage),
            "apply, masks": ours("apply", model, footage, *MASKS),
        }
    )
    yield speed_up(runs, "rgb, masks", "MOG2", 2)
    yield speed_up(runs, "rgb, default outputs", "MOG2", 1)
    yield speed_up(runs, "apply, masks", "MOG2", 3)
    yield Target("peak GB", runs["rgb, default outputs"].gigabytes, most=1.5)


def highway(measure: Measure) -> Iterator[Target]:
    """1,700 JPEG files of 320x240."""
    frames = HIGHWAY / "input"
    runs = measure(
        {
            "decoding alone": peer("decode", frames),
            "MOG2": peer("mog2", frames),
            "rgb, masks": ours("rgb", frames, *MASKS),
        }
    )
    yield speed_up(runs, "rgb, masks", "MOG2", 1)


def subsense(measure: Measure) -> Iterator[Target]:
    """The same files against BGSLibrary, whose build needs OpenCV's headers (libopencv-dev)."""
    python, frames = PEERS / "bin" / "python", HIGHWAY / "input"
    if not any(PEERS.glob("lib/*/site-packages/pybgs*")):
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        install: Command = [
            python,
            "-m",
            "pip",
            "install",
            "--quiet",
            "bgslibrary",
            "opencv-python-headless",
        ]
        if subprocess.run(install).returncode:
            raise SystemExit("BGSLibrary did not build; install libopencv-dev, or name other cases")
    runs = measure(
        {"SuBSENSE": peer("subsense", frames, python), "rgb, masks": ours("rgb", frames, *MASKS)}
    )
    yield speed_up(runs, "rgb, masks", "SuBSENSE", 15)


def cameras(measure: Measure) -> Iterator[Target]:
    """Three cameras of 360x288, together and one by one."""
    singles = {path.stem: ours("rgb", path) for path in CAMPUS}
    runs = measure({"bgsub": ours("bgsub", "--views", *CAMPUS), **singles})
    separately = sum(runs[name].seconds for name in singles)
    yield Target("time of bgsub over three single runs", runs["bgsub"].seconds / separately, most=1)


def memory(measure: Measure) -> Iterator[Target]:
    """The largest jobs, with default outputs."""
    views = [video(f"sitting{camera}-1080p") for camera in (1, 2, 3, 4)]
    runs = measure(
        {"4K": ours("rgb", video("highway-4k")), "four 1080p": ours("bgsub", "--views", *views)}
    )
    for name, run in runs.items():
        yield Target(f"{name}, peak GB", run.gigabytes, most=4)


def length(measure: Measure) -> Iterator[Target]:
    """1,500 and 15,000 frames of 1080p, with default outputs."""
    names = ("highway-1080p", "highway-1080p-x10")
    short, long = measure({name: ours("rgb", video(name)) for name in names}).values()
    yield Target("growth of memory", long.gigabytes / short.gigabytes, most=1.2)
    yield Target("growth of time", long.seconds / short.seconds, most=11)


def scored(sequence: Path) -> Command:
    return ours("rgb", sequence, "--truth", sequence, "--write", "none")


def dusk(measure: Measure) -> Iterator[Target]:
    """The same fading of the light over 2,460 and over 50,000 frames."""
    runs = measure({name: scored(clip(name)) for name in ("dusk-short", "dusk-long")})
    yield score_loss(runs, "dusk-long", "dusk-short", 0.03)


def enlarged(measure: Measure) -> Iterator[Target]:
    """Scores of 1080p copies and of their originals."""
    for name in ("highway", "office"):
        copy = f"{name}-1080p"
        runs = measure({name: scored(DATA / "cdnet" / name), copy: scored(clip(copy))})
        yield score_loss(runs, copy, name, 0.02)


def each_output(footage: Path) -> dict[str, Command]:
    return {kinds: ours("rgb", footage, "--write", kinds) for kinds in ("none", *OUTPUTS, "all")}


def outputs_small(measure: Measure) -> Iterator[Target]:
    """Each kind of output alone, on 1,700 frames of 320x240."""
    measure(each_output(HIGHWAY / "input"))
    yield from ()


def outputs_large(measure: Measure) -> Iterator[Target]:
    """Each kind of output alone, on 1,500 frames of 1080p."""
    measure(each_output(video("highway-1080p")))
    yield from ()


def commands(measure: Measure) -> Iterator[Target]:
    """The other commands."""
    results = kept(ours("rgb", HIGHWAY, "--write", "model,mask-frames"))
    random = np.random.default_rng(0)
    coefficients = random.normal(size=(5, 300))
    views = [results / f"view{number}.npy" for number in range(3)]
    for path in views:
        np.save(
            path,
            random.normal(size=(20_000, 5)) @ coefficients + random.laplace(size=(20_000, 300)),
        )
    measure(
        {
            "--help": [*PROGRAM, "--help"],
            "apply, highway": ours("apply", results / "model.npz", HIGHWAY, *MASKS),
            "eval, highway": [*PROGRAM, "eval", results / "highway" / "masks", "--truth", HIGHWAY],
            "batch, seven Wallflower clips": ours("batch", DATA / "wallflower"),
            "fit, three views of 20,000 x 300": ours("fit", *views, "--rank", "5"),
        }
    )
    yield from ()


# Each with its rounds: several where a ratio of times is close, one where a run is long.
CASES = {
    "1080p": (full_hd, 3),
    "highway": (highway, 5),
    "subsense": (subsense, 1),
    "cameras": (cameras, 3),
    "memory": (memory, 1),
    "length": (length, 1),
    "dusk": (dusk, 1),
    "enlarged": (enlarged, 1),
    "outputs-small": (outputs_small, 1),
    "outputs-large": (outputs_large, 1),
    "commands": (commands, 1),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; default: all")
    parser.add_argument("--rounds", type=int, help="runs of each command; default: set per case")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    if not HIGHWAY.is_dir():
        parser.error(f"the footage is missing: {DATA}")
    print(f"{platform.platform()}, {available_cores()} cores\n")
    SCRATCH.parent.mkdir(parents=True, exist_ok=True)
    # Modules and kernels compile once per install, which is no part of any figure.
    compileall.compile_dir(ROOT / "niidmsl_cli", quiet=1)
    for footage in (HIGHWAY, video("highway-1080p")):
        run_once(ours("rgb", footage, "--end", "100", "--write", "all"))
    all_met = True
    for name in arguments.cases or CASES:
        case, rounds = CASES[name]
        print(f"## {name}: {case.__doc__}\n", flush=True)
        for target in case(partial(alternate, rounds=arguments.rounds or rounds)):
            print(target, flush=True)
            all_met &= target.is_met
        print()
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
