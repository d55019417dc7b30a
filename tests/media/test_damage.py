"""Whole jobs on damaged copies of the sample videos, in a worker with capped memory and time."""

import json
import multiprocessing
import os
import resource
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from niidmsl_cli.cli.main import run
from tests.media import clips

SAMPLES = sorted((Path(__file__).parents[2] / "sample_videos").glob("*.mp4"))
CONTAINERS = (".mp4", ".mkv", ".ts", ".flv", ".h264")
COPIES = 200
EXCERPT_FRAMES = 16
MEMORY_CAP = 3 * 2**30
TIME_CAP = 300  # Seconds; the first job may have to compile every kernel on a busy machine.
OPTIONS = ["--scale", "0.25", "--write", "masks,background", "--threads", "2"]


def damage(data, random):
    """Cut, flip bytes anywhere or in the header, overwrite a stretch, or take one out."""
    data = np.frombuffer(data, np.uint8).copy()
    start, length = random.integers(len(data)), random.integers(1, 2000)
    kind = random.integers(5)
    if kind == 0:
        return data[:start]
    if kind == 1:
        return np.concatenate([data[:start], data[start + length :]])
    if kind == 2:
        data[start : start + length] = random.choice([0, 255])
    else:
        places = random.integers(len(data) if kind == 3 else 1000, size=random.integers(1, 20))
        data[places] = random.integers(256, size=len(places))
    return data


def serve(connection):
    """Run jobs, and answer with the exit code and all that reached standard error."""
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    for arguments in iter(connection.recv, None):
        with tempfile.TemporaryFile("w+") as messages:
            os.dup2(messages.fileno(), 2)
            code = run(arguments)
            messages.seek(0)
            connection.send((code, messages.read()))


def check_outcome(path, out, code, messages):
    assert "Traceback" not in messages
    if code == 1:
        (error,) = (line for line in messages.splitlines() if not line.startswith("Warning"))
        assert error.startswith(f"Error: {path}: ")
        assert not out.exists()
        return
    assert code in (0, 3), messages
    report = json.loads((out / "report.json").read_text())
    (camera,) = report["cameras"]
    for name in ("masks.mkv", "background.mp4"):
        assert len(clips.ffmpeg_frames(out / camera["name"] / name)[0]) == camera["frames"] > 0
    assert code == 0 or any("damaged" in warning for warning in report["warnings"])


def test_damaged_copies_end_in_a_result_or_one_line(tmp_path):
    originals = [
        clips.remux(sample, tmp_path / (sample.stem + suffix), EXCERPT_FRAMES)
        for sample in SAMPLES
        for suffix in CONTAINERS
    ]
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    worker = context.Process(target=serve, args=[theirs])
    worker.start()
    theirs.close()  # So that a crash of the worker ends our wait.
    codes = Counter()
    try:
        for seed in range(COPIES):
            original = originals[seed % len(originals)]
            path, out = original.with_stem(f"copy{seed}"), tmp_path / f"out{seed}"
            path.write_bytes(damage(original.read_bytes(), np.random.default_rng(seed)))
            print(path)
            ours.send(["rgb", str(path), "--out", str(out), *OPTIONS])
            assert ours.poll(TIME_CAP), "the job hangs"
            code, messages = ours.recv()
            check_outcome(path, out, code, messages)
            codes[code] += 1
    finally:
        worker.kill()
        worker.join()
    assert codes[1] > 0
    assert codes[3] > COPIES // 4
