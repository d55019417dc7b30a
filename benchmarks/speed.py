"""Speed and memory of whole commands, beside FFmpeg, DVR-Scan and OpenCV scripts."""

import argparse
import compileall
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.speed_clips import CLIPS, DATA, ROOT, clip, video
from benchmarks.speed_timing import OUT, SCRATCH, Command, Measurement, alternate, run_once
from niidmsl_cli.options.settings import DEFAULT_OUTPUTS, OUTPUTS
from niidmsl_cli.runtime.resources import available_cores

HIGHWAY = DATA / "cdnet" / "highway"
CAMPUS = sorted((DATA / "multicam" / "campus4").glob("*.mp4"))
PEER_SCRIPT = Path(__file__).with_name("speed_peer.py")
PEERS = CLIPS.parent / "peers"
KEPT = CLIPS.parent / "kept"
MASKS = ("--write", "mask-frames")
API_SCRIPT = "import sys, niidmsl_cli; niidmsl_cli.subtract_background(sys.argv[1])"
# Idle threads spin, and the decoder's would count as the method's.
ONE_THREAD = dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "OPENCV_FFMPEG_THREADS"], "1"
)
REAL_CLIPS = ("thermal_runner.avi", "left_bag.avi", "wet_highway.mp4", "lake.mp4", "spiders.mp4")
LOOP_FOOTAGE: list[str | Path] = [
    HIGHWAY / "input",
    DATA / "cdnet" / "office" / "input",
    DATA / "clips" / "night_lane.mp4",
    DATA / "clips" / "wet_highway.mp4",
    DATA / "clips" / "crowd.avi",
    "quiet-1080p",
    "highway-1080p",
]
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
    return [*PROGRAM, *arguments, "--out", OUT, "--verbose"]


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


def decoding(footage: Path) -> Command:
    return ["ffmpeg", "-v", "error", "-i", footage, "-an", "-f", "null", "-"]


def dvr_scan(footage: Path, *options: str) -> Command:
    environment = peer_environment("dvr-scan", "dvr-scan[opencv-headless]~=1.8")
    return [environment / "dvr-scan", "-i", footage, "--scan-only", "--quiet", *options]


def peer_environment(name: str, *packages: str) -> Path:
    """The programs of a peer's own environment, since each wants another OpenCV."""
    folder = PEERS / name
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        if subprocess.run([folder / "bin" / "pip", "install", "--quiet", *packages]).returncode:
            raise SystemExit(
                f"{name} did not install; see docs/performance.md, or name other cases"
            )
        (folder / "installed").touch()
    return folder / "bin"


def scans(footage: Path) -> dict[str, Command]:
    return {
        "FFmpeg": decoding(footage),
        "DVR-Scan": dvr_scan(footage),
        "DVR-Scan, CNT": dvr_scan(footage, "-b", "CNT"),
        "events": ours("rgb", footage, "--write", "events"),
        "default outputs": ours("rgb", footage),
    }


def quiet(measure: Measure) -> Iterator[Target]:
    """3,243 frames of 1080p H.264 from a lane at night."""
    runs = measure(scans(video("quiet-1080p")))
    yield Target("events, over FFmpeg", runs["events"].seconds / runs["FFmpeg"].seconds, most=1.7)
    yield speed_up(runs, "events", "DVR-Scan, CNT", 2)
    yield speed_up(runs, "default outputs", "DVR-Scan", 3)
    yield Target("events, share in frame order", runs["events"].ordered_share, most=0.2)


def crowd(measure: Measure) -> Iterator[Target]:
    """341 frames of 720p H.264, with some forty people in each."""
    runs = measure(scans(DATA / "clips" / "crowd.avi"))
    yield speed_up(runs, "events", "DVR-Scan", 2)
    yield Target("events, share in frame order", runs["events"].ordered_share, most=0.2)


def sizes(measure: Measure) -> Iterator[Target]:
    """Other real clips as they are, from 448x324 to 1080p."""
    for name in REAL_CLIPS:
        print(f"{name}\n")
        measure(scans(DATA / "clips" / name))
    yield from ()


def busy(measure: Measure) -> Iterator[Target]:
    """1,500 frames of 1080p H.264, enlarged from `highway`."""
    footage = video("highway-1080p")
    model = kept(ours("rgb", footage, "--write", "model")) / "model.npz"
    runs = measure(
        {
            "FFmpeg": decoding(footage),
            "MOG2": peer("mog2", footage),
            "rgb, masks": ours("rgb", footage, *MASKS),
            "apply, masks": ours("apply", model, footage, *MASKS),
        }
    )
    yield speed_up(runs, "rgb, masks", "MOG2", 3)
    yield Target("share in frame order", runs["rgb, masks"].ordered_share, most=0.2)


def highway(measure: Measure) -> Iterator[Target]:
    """1,700 JPEG files of 320x240."""
    frames = HIGHWAY / "input"
    runs = measure({"MOG2": peer("mog2", frames), "rgb, masks": ours("rgb", frames, *MASKS)})
    yield speed_up(runs, "rgb, masks", "MOG2", 1.5)
    yield Target("share in frame order", runs["rgb, masks"].ordered_share, most=0.2)


def loop(measure: Measure) -> Iterator[Target]:
    """`Subtractor.apply` beside `MOG2.apply`, in milliseconds of processor time for each frame."""
    for footage in LOOP_FOOTAGE:
        path = video(footage) if isinstance(footage, str) else footage
        command = [sys.executable, "-m", "benchmarks.speed_loop", path]
        done = subprocess.run(
            command, stdout=subprocess.PIPE, check=True, cwd=ROOT, env=os.environ | ONE_THREAD
        )
        found = json.loads(done.stdout)
        limit = 0.5 if found["height"] >= 720 else 1
        for span in ("all", "settled"):
            own, rival = found["Subtractor"][span], found["MOG2"][span]
            what = f"{path.parent.name}/{path.name}, {span} frames: {own:.2f} over {rival:.2f}"
            yield Target(what, own / rival, most=limit)


def first_run(measure: Measure) -> Iterator[Target]:
    """A copy of the package with no compiled kernels, on `pond.mp4` and then on other footage."""
    with tempfile.TemporaryDirectory() as folder:
        unwanted = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / "niidmsl_cli", Path(folder, "niidmsl_cli"), ignore=unwanted)
        compileall.compile_dir(folder, quiet=1)  # as pip does
        copy = ["env", "-C", folder]
        pond: Command = [*copy, *ours("rgb", ROOT / "sample_videos" / "pond.mp4")]
        large: Command = [
            *copy,
            *ours("rgb", video("quiet-1080p"), "--end", "99", "--write", "all"),
        ]
        runs = alternate({"first": pond, "second": pond}, 1)
        compiled = set(Path(folder).rglob("*.nbc"))
        run_once(large)
        yield Target("seconds of the first run", runs["first"].seconds, most=10)
        yield Target(
            "kernels compiled later", len(set(Path(folder).rglob("*.nbc")) - compiled), most=0
        )


def subsense(measure: Measure) -> Iterator[Target]:
    """The same files against BGSLibrary, whose build needs OpenCV's headers (libopencv-dev)."""
    python = peer_environment("subsense", "bgslibrary", "opencv-python-headless") / "python"
    frames = HIGHWAY / "input"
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
    """1080p with default outputs: short, ten times as long, on many threads and in many scenes."""
    runs = measure(
        {
            "quiet": ours("rgb", video("quiet-1080p")),
            "quiet, ten times over": ours("rgb", video("quiet-1080p-x10")),
            "busy, 16 threads": ours("rgb", video("highway-1080p"), "--threads", "16"),
            "14 views": ours("rgb", video("tour-1080p")),
            "14 views, online": ours("rgb", video("tour-1080p"), "--online"),
        }
    )
    yield Target("peak GB", max(run.gigabytes for run in runs.values()), most=1)
    growth = runs["quiet, ten times over"].seconds / runs["quiet"].seconds
    yield Target("growth of time", growth, most=11)


def largest(measure: Measure) -> Iterator[Target]:
    """The largest jobs, with default outputs."""
    views = [video(f"sitting{camera}-1080p") for camera in (1, 2, 3, 4)]
    runs = measure(
        {"4K": ours("rgb", video("highway-4k")), "four 1080p": ours("bgsub", "--views", *views)}
    )
    for name, run in runs.items():
        yield Target(f"{name}, peak GB", run.gigabytes, most=4)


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


def each_output(measure: Measure, footage: Path, outputs: Sequence[str]) -> Iterator[Target]:
    runs = measure({kind: ours("rgb", footage, "--write", kind) for kind in ("default", *outputs)})
    for kind in ("component-videos", "residual"):
        yield Target(f"{kind}, over default", runs[kind].seconds / runs["default"].seconds, most=2)


def outputs_small(measure: Measure) -> Iterator[Target]:
    """Each kind of output alone, on 1,700 frames of 320x240."""
    return each_output(measure, HIGHWAY / "input", OUTPUTS)


def outputs_large(measure: Measure) -> Iterator[Target]:
    """Each kind of output alone, on 1,500 frames of 1080p. The stacks would take 87 GB."""
    kinds = [kind for kind in OUTPUTS if kind not in ("stacks", *DEFAULT_OUTPUTS)]
    return each_output(measure, video("highway-1080p"), kinds)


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
            "online, highway": ours("rgb", HIGHWAY, "--online", *MASKS),
            "region, highway": ours("rgb", HIGHWAY, "--roi", "0,120,320,120", *MASKS),
            "aligned, ClosePerson": ours(
                "bgsub", "--aligned", "--views", *DATA.glob("extra/Close*")
            ),
            "Python API, highway": [sys.executable, "-c", API_SCRIPT, HIGHWAY],
            "fit, three views of 20,000 x 300": ours("fit", *views, "--rank", "5"),
        }
    )
    yield from ()


# Each with its rounds: several where a ratio of times is close, one where a run is long.
CASES = {
    "quiet": (quiet, 3),
    "busy": (busy, 3),
    "highway": (highway, 7),
    "crowd": (crowd, 5),
    "sizes": (sizes, 1),
    "loop": (loop, 1),
    "first-run": (first_run, 1),
    "subsense": (subsense, 1),
    "cameras": (cameras, 3),
    "memory": (memory, 1),
    "largest": (largest, 1),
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
    if not shutil.which("ffmpeg"):
        parser.error("ffmpeg is not on the PATH")
    print(f"{platform.platform()}, {available_cores()} cores\n")
    SCRATCH.parent.mkdir(parents=True, exist_ok=True)
    # Modules and kernels compile once per install, which is no part of any figure.
    compileall.compile_dir(ROOT / "niidmsl_cli", quiet=1)
    run_once(ours("rgb", HIGHWAY, "--end", "100"))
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
