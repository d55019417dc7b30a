"""F-measure on real footage, through `niidmsl batch`, beside the peers' scores.

Ordinary footage is then measured by its objects too, with a contact sheet of every clip.
Each sequence is separated by weights that never saw it.
Options that are not listed here, such as --rank 3, are passed on to `niidmsl batch`.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.accuracy_copies import COPIES, make_copy
from benchmarks.accuracy_objects import measure, object_table, ordinary_clips, write_sheet
from benchmarks.accuracy_sheet import write_sheets
from benchmarks.accuracy_tables import camera_table, f_measures, sequence_table
from niidmsl_cli.options.settings import Settings
from training.scenes import DATA, held_out_weights

ROOT = Path(__file__).resolve().parents[1]
GROUPS = ("cdnet", "sbi", "ucsd", "wallflower")
CLIPS_PER_SHEET = 6
SAMPLE_CAMERAS = [ROOT / "sample_videos" / f"cam{number}.mp4" for number in (1, 2, 3)]


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add(
        "--data",
        type=Path,
        default=DATA,
        help=f"holds {'/, '.join(GROUPS)}/",
    )
    add("--build", type=Path, default=ROOT / "build/accuracy", help="where results and copies go")
    add("--folds", type=Path, default=ROOT / "build/folds", help="the weights of `make folds`")
    add("--only", nargs="+", metavar="NAME", help="these groups or sequences, such as sbi highway")
    add("--copies", nargs="+", choices=COPIES, default=[], help="also score these altered copies")
    add("--cameras", action="store_true", help="instead: the sample cameras, joint and separate")
    add("--label", help="this run's folder; by default named after the options passed on")
    add("--against", metavar="LABEL", help="show an earlier run's scores too")
    add("--no-sheets", action="store_true", help="skip the contact sheets, which is faster")
    return parser.parse_known_args()


def find_sequences(data: Path, only: Sequence[str] | None) -> list[Path]:
    sequences = [path for group in GROUPS for path in sorted(data.glob(f"{group}/*/"))]
    if not sequences:
        sys.exit(f"{data} holds no sequences; point --data at them")
    paths = [*sequences, *ordinary_clips(data)]
    if unknown := set(only or ()) - {name for one in paths for name in (one.parent.name, one.stem)}:
        sys.exit(f"{data} holds no {', '.join(sorted(unknown))}")
    return [path for path in sequences if not only or set(path.parts[-2:]) & set(only)]


def run_batch(
    sources: Sequence[Path], out: Path, flags: Sequence[str], weights: Path | None = None
) -> dict[str, Any]:
    """Always from scratch: a batch's rerun would not notice edits to the code."""
    shutil.rmtree(out, ignore_errors=True)
    command = [sys.executable, "-m", "niidmsl_cli", "batch", *sources, "-o", out, "--json", *flags]
    command += ["--weights", weights] if weights else []
    result = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=False)
    if not result.stdout:
        sys.exit(result.returncode)
    return json.loads(result.stdout)


def run_held_out(
    sources: Sequence[Path], out: Path, flags: Sequence[str], folds: Path
) -> dict[str, Any]:
    """A batch for each set of weights, as one summary whose jobs are named group/sequence."""
    shutil.rmtree(out, ignore_errors=True)
    weights, jobs = {path: held_out_weights(path, folds) for path in sources}, []
    for one in dict.fromkeys(weights.values()):
        chosen = [path for path in sources if weights[path] == one]
        folder = out / (one.stem if one else "shipped")
        for job in run_batch(chosen, folder, flags, one)["jobs"]:
            path = next(path for path in chosen if path.name == job["name"].split("/")[-1])
            names = {"name": "/".join(path.parts[-2:]), "category": path.parent.name}
            jobs.append(job | names | {"folder": str(folder / job["name"])})
    summary = {"jobs": sorted(jobs, key=lambda job: job["name"])}
    (out / "summary.json").write_text(json.dumps(summary), encoding="utf-8")
    return summary


def score_sequences(
    options: argparse.Namespace, flags: list[str], folder: Path
) -> tuple[str, list[dict[str, Any]]]:
    sequences = find_sequences(options.data, options.only)
    if not sequences:
        return "", []
    columns = {}
    if options.against:
        earlier = options.build / options.against / "original" / "summary.json"
        if not earlier.exists():
            sys.exit(f"there is no run labelled {options.against} in {options.build}")
        columns[options.against] = f_measures(json.loads(earlier.read_bytes()))
    outputs = "none" if options.no_sheets else "mask-frames,background"
    summaries = {}
    for kind in ("original", *options.copies):
        sources = sequences
        if kind in COPIES:
            sources = [make_copy(path, kind, options.build / "copies") for path in sequences]
        summaries[kind] = run_held_out(
            sources, folder / kind, ["--write", outputs, *flags], options.folds
        )
        if not options.no_sheets:
            for sheet in write_sheets(summaries[kind], folder / kind):
                print(f"Worst frames: {sheet}", file=sys.stderr)
    columns |= {kind: f_measures(summaries[kind]) for kind in options.copies}
    return sequence_table(summaries["original"], columns), list(summaries.values())


def score_objects(options: argparse.Namespace, flags: list[str], folder: Path) -> str:
    """Of the options that are passed on, only --online applies here."""
    clips = [
        path
        for path in ordinary_clips(options.data)
        if not options.only or {path.stem, path.parent.name} & set(options.only)
    ]
    settings = [
        Settings(
            weights=held_out_weights(path, options.folds), online="--online" in flags, threads=1
        )
        for path in clips
    ]
    with ProcessPoolExecutor() as pool:
        outcomes = list(pool.map(measure, clips, settings))
    for first in range(0, 0 if options.no_sheets else len(outcomes), CLIPS_PER_SHEET):
        sheet = folder / f"objects-{first // CLIPS_PER_SHEET + 1}.jpg"
        write_sheet(outcomes[first : first + CLIPS_PER_SHEET], sheet)
        print(f"Contact sheet: {sheet}", file=sys.stderr)
    return object_table(outcomes) if outcomes else ""


def score_cameras(flags: list[str], folder: Path) -> tuple[str, list[dict[str, Any]]]:
    manifest = folder / "joint.toml"
    views = json.dumps([str(path) for path in SAMPLE_CAMERAS], ensure_ascii=False)
    manifest.write_text(f"[[job]]\nviews = {views}\n", encoding="utf-8")
    flags = ["--write", "report", *flags]
    joint = run_batch([manifest], folder / "joint", flags)
    separate = run_batch(SAMPLE_CAMERAS, folder / "separate", flags)
    return camera_table(joint, separate), [joint, separate]


def main() -> int:
    options, flags = parse_arguments()
    label = options.label or "-".join(re.findall(r"\w[\w.]*", " ".join(flags))) or "default"
    folder = options.build / label
    folder.mkdir(parents=True, exist_ok=True)
    if options.cameras:
        table, summaries = score_cameras(flags, folder)
    else:
        table, summaries = score_sequences(options, flags, folder)
        table += "\n" * bool(table) + score_objects(options, flags, folder)
    (folder / ("cameras.md" if options.cameras else "table.md")).write_text(table, encoding="utf-8")
    print(table, end="")
    return int(any(job["error"] for summary in summaries for job in summary["jobs"]))


if __name__ == "__main__":
    sys.exit(main())
