"""Running the long job of these tests in a process of its own, and comparing its results."""

import json
import re
import subprocess
import sys
from contextlib import closing

import av
import numpy as np

from niidmsl_cli.index.reader import Index
from tests.batch.test_workers import started
from tests.pipeline.footage import PATIENCE, REPOSITORY, contents

OPTIONS = (
    *("--absorb-after", "40s", "--rank", "1"),
    *("--write", "default,boxes,tracks,overlay,clips,mask-frames,model"),
)
VIDEOS = "background.mp4", "foreground.mp4", "overlay.mp4", "masks.mkv"


def launch(recording, out, *options):
    words = "rgb", recording, "-o", out, *OPTIONS, *options
    command = [sys.executable, "-m", "tests.parts.program", *map(str, words)]
    return started(command, cwd=REPOSITORY, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def finish(recording, out, *options):
    with launch(recording, out, *options) as process:
        _, messages = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, messages
    return out


def finished_parts(out):
    """When each piece of work that is not yet published was finished, by its name."""
    folders = (one for one in out.glob(".niidmsl-partial/work/*/") if "draft" not in one.name)
    return {folder.name: (folder / "files.json").stat().st_mtime_ns for folder in folders}


def packets(path):
    with closing(av.open(path)) as container:
        found = [one for one in container.demux(video=0) if one.size]
        return [bytes(one) for one in found], np.array(
            [float(one.pts * one.time_base) for one in found]
        )


def assert_same_results(out, expected):
    """Every visible file is the same, but for timings and the footage's path."""
    ours, theirs = (
        {name: data for name, data in contents(folder).items() if name[0] != "."}
        for folder in (out, expected)
    )
    assert ours.keys() == theirs.keys()
    for name in ours.keys() - {"report.json", "report.html", "index.sqlite"}:
        if name.endswith(VIDEOS):
            (data, times), (known, known_times) = packets(out / name), packets(expected / name)
            assert data == known, name
            assert np.abs(times - known_times).max() < 1e-4
        else:
            assert ours[name] == theirs[name], name
    reports = [json.loads(one["report.json"]) for one in (ours, theirs)]
    for report in reports:
        del report["timings"], report["settings"]["threads"], report["cameras"][0]["source"]
    assert reports[0] == reports[1]
    pictures = [re.findall(rb"base64,[\w+/]+", one["report.html"]) for one in (ours, theirs)]
    assert pictures[0] == pictures[1] != []
    (camera,), (known,) = (Index(folder / "index.sqlite").cameras for folder in (out, expected))
    assert list(camera.records()) == list(known.records())
    assert not any(out.glob("*partial"))
