"""Tiny clips with known truth, and ways to run and watch a batch."""

import json
import sys
import time
from fnmatch import fnmatch

import av
import numpy as np

from tests.scoring.files import HEIGHT, WIDTH, save

PROGRAM = [sys.executable, "-m", "niidmsl_cli"]


def scene(frames=12, seed=0):
    """A red square that crosses a noisy textured floor: (frames, truth)."""
    random = np.random.default_rng(seed)
    floor = random.integers(70, 110, (HEIGHT, WIDTH, 3))
    pictures = (floor + random.integers(-2, 3, (frames, HEIGHT, WIDTH, 3))).astype(np.uint8)
    truth = np.zeros((frames, HEIGHT, WIDTH), np.uint8)
    for number in range(frames):
        row, column = 2 + 7 * (number // 12 % 3), 2 * (number % 12) + 2
        truth[number, row : row + 6, column : column + 6] = 255
    pictures[truth > 0] = (250, 20, 20)
    return pictures, truth


def save_clip(path, frames=12, seed=0, truth=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    pictures, masks = scene(frames, seed)
    with path.open("wb") as file, av.open(file, "w", format="matroska") as container:
        stream = container.add_stream("ffv1", 25, pix_fmt="bgr0", width=WIDTH, height=HEIGHT)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    for number, mask in enumerate(masks if truth else ()):
        save(truth / f"{number}.png", mask)
    return path


def save_sequence(folder, seed=0, truth_of=lambda mask: mask):
    """CDnet's layout."""
    for number, (picture, mask) in enumerate(zip(*scene(seed=seed), strict=True), 1):
        save(folder / "input" / f"in{number:06}.png", picture)
        save(folder / "groundtruth" / f"gt{number:06}.png", truth_of(mask))
    return folder


def summary_of(out):
    return json.loads((out / "summary.json").read_text())


def jobs_of(out):
    return {job["name"]: job for job in summary_of(out)["jobs"]}


def wait_for(find, seconds=180):
    """Poll until `find` returns something."""
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
    return found


def busy_process(processes, job):
    """The process that has this job's unpublished folder open, if any has."""
    for process in processes:
        if any(
            fnmatch(file.path, f"*/.{job}-*.niidmsl-partial/*") for file in process.open_files()
        ):
            return process
    return None
