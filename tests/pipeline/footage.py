"""Footage with planted truth, ways to run the program on it, and readers for what it wrote."""

import csv
import json
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from niidmsl_cli.cli.main import run
from tests.scene.synthetic import SIZE, Clip, decode, route

REPOSITORY = Path(__file__).parents[2]
PROGRAM = [sys.executable, "-m", "niidmsl_cli"]
# Long enough to compile every kernel on a busy machine; only a hang should reach it.
PATIENCE = 300


def walker(frames=60, size=SIZE, seed=0, first=15, last=45):
    """An object crosses the frame from frame `first` to `last`."""
    width, height = size
    path = route(frames, (first, 0.1 * width, height / 2), (last, 0.9 * width, height / 2))
    return Clip(frames, size, seed).add_object(path, (width // 7, height // 3))


def write_video(path, frames, times=None, rate=25):
    """Lossless RGB or grey, in Matroska, with the given timestamps."""
    times = np.arange(len(frames)) / rate if times is None else times
    grey = frames.ndim == 3
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file, av.open(file, "w", "matroska") as container:
        stream = container.add_stream("ffv1", rate=rate)
        stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
        stream.codec_context.pix_fmt = "gray" if grey else "bgr0"
        stream.codec_context.time_base = Fraction(1, 1000)
        for pixels, seconds in zip(frames, times, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, format="gray" if grey else "rgb24")
            frame.pts, frame.time_base = round(1000 * seconds), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_images(folder, images, numbers=None, prefix="in"):
    folder.mkdir(parents=True)
    for number, image in zip(
        range(len(images)) if numbers is None else numbers, images, strict=True
    ):
        image = image * np.uint8(255) if image.dtype == bool else image
        stored = image[..., ::-1] if image.ndim == 3 else image
        cv2.imwrite(str(folder / f"{prefix}{number:06}.png"), stored)
    return folder


def niidmsl(*arguments):
    """Run in this process; returns the exit code."""
    return run([str(argument) for argument in arguments])


def succeed(out, *arguments):
    """Run with this output folder; returns its report."""
    assert niidmsl(*arguments, "-o", out, "-q") == 0
    return read_report(out)


def start(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen([*PROGRAM, *map(str, arguments)], **options)


def wait_until(condition, process):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def only_error(capsys):
    """The one line that a failed run printed, after any warnings and progress."""
    output = capsys.readouterr()
    errors = [line for line in output.err.splitlines() if line.startswith("Error: ")]
    assert output.out == ""
    assert errors == output.err.splitlines()[-1:] != []
    return errors[0]


def read_report(out):
    return json.loads((out / "report.json").read_text())


def read_masks(folder):
    return decode(folder / "masks.mkv", "gray") > 0


def read_csv(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def frame_times(path):
    with av.open(str(path)) as container:
        return np.array([frame.time for frame in container.decode(video=0)])


def contents(folder):
    """Every file's bytes and every folder, hidden ones included, by relative path."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def f_measure(masks, truth):
    assert masks.shape == truth.shape
    return 2 * (masks & truth).sum() / (masks.sum() + truth.sum())


def masks_of(subtractor, frames, **arguments):
    return np.stack([subtractor.apply(frame, **arguments) for frame in frames])
