"""An hour of simulated live footage through `niidmsl rgb -`: its memory, and the visits it finds.

The day fades into dusk, the camera switches to night mode, and later half a minute is lost.
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import IO

import av
import numpy as np
import psutil

from tests.scene.synthetic import BLUE, DARK, RED, SIZE, Clip, crossing, texture

RATE, MINUTES = 10, 60
DUSK, NIGHT, DROPOUT = 900, 2110, range(2880, 2910)  # in seconds
VISIT_EVERY, VISIT_SECONDS = 120, 6
VISITS = range(60, 60 * MINUTES, VISIT_EVERY)


def film(pipe: IO[bytes], process: psutil.Process) -> list[float]:
    """Feed the footage to the pipe. Returns the process's memory in MB after each minute."""
    length, random, memory = VISIT_SECONDS * RATE, np.random.default_rng(0), []
    visits = [
        Clip(length).add_object(crossing(length, 0, length), colour=c) for c in (RED, BLUE, DARK)
    ]
    patches, grain = texture(SIZE, 21, (48,))[..., None], random.normal(size=(50, *SIZE[::-1], 3))
    ys, xs = np.indices(SIZE[::-1])
    lamp = 0.4 + 0.8 * np.exp(-((xs - 80) ** 2 + (ys - 60) ** 2) / (2 * 50**2))[..., None]
    with av.open(pipe, "w", "mpegts") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "ultrafast", "crf": "22"})
        stream.codec_context.width, stream.codec_context.height = SIZE
        stream.codec_context.thread_count = 1
        for number in range(60 * MINUTES * RATE):
            second = number // RATE
            visit, step = divmod(number - VISITS[0] * RATE, VISIT_EVERY * RATE)
            clip = visits[visit % len(visits)]
            image = clip.frames[step] if step < length else clip.scenery
            dusk = np.interp(number / RATE, (DUSK, NIGHT), (0, 1))
            if second < NIGHT:
                image = (
                    image * (1 - dusk * np.array((0.8, 0.75, 0.6))) * (1 + 0.12 * dusk * patches)
                )
            else:
                image = image[..., 1:2] * lamp
            image = image + (1.5 + dusk) * grain[random.integers(len(grain))]
            if second not in DROPOUT:
                frame = av.VideoFrame.from_ndarray(image.clip(0, 255).astype(np.uint8), "rgb24")
                frame.pts = number
                container.mux(stream.encode(frame))
            if (number + 1) % (60 * RATE) == 0:
                memory.append(process.memory_info().rss / 1e6)
        container.mux(stream.encode())
    return memory


def main() -> None:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "niidmsl_cli", "rgb", "-", "-o", out, "-q"]
        with subprocess.Popen([*command, "--timeout", "2m"], stdin=subprocess.PIPE) as process:
            assert process.stdin is not None
            memory = film(process.stdin, psutil.Process(process.pid))
        with Path(out, "events.csv").open(newline="", encoding="utf-8") as file:
            starts = [float(row["start_time"]) for row in csv.DictReader(file)]
        (camera,) = json.loads(Path(out, "report.json").read_bytes())["cameras"]
    found = [visit for visit in VISITS if any(abs(start - visit) < 2 for start in starts)]
    print(
        f"{len(found)} of {len(VISITS)} visits found, and {len(starts) - len(found)} other events"
    )
    print(f"{camera['frames']} frames in scenes {[one['scene'] for one in camera['scenes']]}")
    print("MB after each ten minutes:", *(f"{size:.0f}" for size in memory[9::10]))


if __name__ == "__main__":
    main()
