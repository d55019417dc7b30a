"""Time and memory for a recording of many short files, against few and against one long file.

The frames are small, so that the cost of each file is as large a share of the work as it can be.
"""

import argparse
import csv
import os
import sys
from collections.abc import Sequence
from datetime import datetime, timedelta
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np

from benchmarks.speed_timing import OUT, SCRATCH, run_once

WIDTH, HEIGHT, RATE, SECONDS = 160, 120, 25, 10
SAMPLE_RATE = 16_000
PIECES = 6  # Distinct files, which repeat. An object crosses from the second into the third.
FEW = 15
START = datetime(2026, 3, 14, 22)


def write_piece(path: Path, piece: int) -> Path:
    ground = np.random.default_rng(0).uniform(50, 170, (12, 16, 3))
    ground = cv2.resize(ground, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    random = np.random.default_rng(piece + 1)
    with av.open(path, "w") as output:
        video = output.add_stream("libx264", RATE, {"preset": "veryfast", "g": str(2 * RATE)})
        video.codec_context.width, video.codec_context.height = WIDTH, HEIGHT
        sound = output.add_stream("aac", SAMPLE_RATE, layout="mono")
        for index in range(SECONDS * RATE):
            image = ground + random.normal(0, 2, ground.shape)
            left = round(((piece - 2) * SECONDS + index / RATE) * 40 + WIDTH / 2)
            image[40:80, max(left, 0) : max(left + 16, 0)] = 240, 40, 40
            output.mux(video.encode(av.VideoFrame.from_ndarray(image.astype(np.uint8), "rgb24")))
            hiss = random.normal(0, 0.01, (1, SAMPLE_RATE // RATE)).astype(np.float32)
            samples = av.AudioFrame.from_ndarray(hiss, "fltp", "mono")
            samples.sample_rate, samples.pts = SAMPLE_RATE, index * hiss.size
            output.mux(sound.encode(samples))
        output.mux([*video.encode(None), *sound.encode(None)])
    return path


def name(index: int) -> str:
    return f"{START + timedelta(seconds=SECONDS * index):%Y%m%d_%H%M%S}.mp4"


def link_files(folder: Path, pieces: Sequence[Path], count: int) -> Path:
    folder.mkdir()
    for index in range(count):
        os.link(pieces[index % PIECES], folder / name(index))
    return folder


def join_files(path: Path, pieces: Sequence[Path], count: int) -> Path:
    with av.open(path, "w") as output:
        with av.open(pieces[0]) as first:
            tracks = [output.add_stream_from_template(stream) for stream in first.streams]
        for index in range(count):
            with av.open(pieces[index % PIECES]) as piece:
                for packet in piece.demux():
                    if packet.size and packet.pts >= 0:
                        shift = int(index * SECONDS / Fraction(packet.time_base))
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = tracks[packet.stream.index]
                        output.mux(packet)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1500)
    count = parser.parse_args().files
    SCRATCH.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=SCRATCH.parent) as temporary:
        folder = Path(temporary)
        pieces = [write_piece(folder / f"{piece}.mp4", piece) for piece in range(PIECES)]
        inputs = {
            f"{FEW} files": link_files(folder / "few", pieces, FEW),
            f"{count:,} files": link_files(folder / "many", pieces, count),
            "The same in one file": join_files(folder / name(0), pieces, count),
        }
        program = [sys.executable, "-m", "niidmsl_cli", "rgb", "--write", "events", "-q", "-o", OUT]
        run_once([*program, folder / "few"])  # compiles the kernels
        print("| Input | CPU seconds | Peak MB | Events |\n|---|---|---|---|")
        runs, events = [], []
        for label, footage in inputs.items():
            runs.append(run := run_once([*program, footage]))
            with (SCRATCH / "events.csv").open(encoding="utf-8-sig") as file:
                events.append([(e["start_clock"], e["end_clock"]) for e in csv.DictReader(file)])
            figures = f"{run.cpu_seconds:.1f} | {1000 * run.gigabytes:.0f} | {len(events[-1])}"
            print(f"| {label} | {figures} |", flush=True)
    few, many, one = runs
    print(f"\nMemory, against {FEW} files: {many.gigabytes / few.gigabytes:.2f}")
    print(f"CPU time, against one file: {many.cpu_seconds / one.cpu_seconds:.2f}")
    print(f"Events at the same times of day as in one file: {events[1] == events[2]}")


if __name__ == "__main__":
    main()
