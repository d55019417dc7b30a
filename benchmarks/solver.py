"""Time a sweep against OpenCV's MOG2 and a fit against the dense reference, on one thread.

python -m benchmarks.solver [FOOTAGE]    # its first 300 frames, resized to 160x120
"""

import argparse
import os
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle pools would count as CPU time

import cv2
import numpy as np

from niidmsl_cli.media.opening import open_source
from niidmsl_cli.solver import fit
from niidmsl_cli.solver.kernels import BIN_CENTRES
from niidmsl_cli.solver.subspace import Subspace

FRAMES, SIZE, RANK, ITERATIONS = 300, (160, 120), 3, 15
SAMPLE = Path(__file__).parents[1] / "sample_videos" / "cam2.mp4"


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", nargs="?", type=Path, default=SAMPLE)
    with open_source(parser.parse_args().footage) as source:
        chosen = source.read(np.arange(min(FRAMES, len(source.numbers))))
        frames = np.array(
            [cv2.resize(frame.pixels(), SIZE, interpolation=cv2.INTER_AREA) for frame in chosen]
        )
    views = list(frames.reshape(len(frames), -1, 3).T)
    cv2.setNumThreads(1)

    fitted = fit(views, RANK, iterations=ITERATIONS, step=1)
    fast = min(
        cpu_seconds(lambda: fit(views, RANK, iterations=ITERATIONS, tolerance=0, step=1))
        for _ in range(3)
    )
    memory = peak_megabytes()

    subspace = Subspace(views, 255, fitted.coefficients, map)
    residuals = 255 * np.sqrt(BIN_CENTRES)
    table = np.array([255**2 * noise.expected_precision(residuals) for noise in fitted.noise])

    def mog2_pass() -> None:
        subtractor = cv2.createBackgroundSubtractorMOG2()
        for frame in frames:
            subtractor.apply(frame)

    pairs = [(cpu_seconds(lambda: subspace.sweep(table)), cpu_seconds(mog2_pass)) for _ in range(9)]
    sweep, mog2 = np.median(pairs, axis=0)
    print(f"{len(frames)} frames of {SIZE[0]}x{SIZE[1]} RGB at rank {RANK}, CPU time")
    print(f"One sweep {sweep * 1e3:.0f} ms, MOG2's pass {mog2 * 1e3:.0f} ms: {sweep / mog2:.2f}")
    print(f"Fit of {ITERATIONS} iterations {fast:.2f} s, process peak {memory:.0f} MB", flush=True)

    from tests.solver import reference  # late, so that SciPy is not in the peak above

    scaled = [view / 255 for view in views]
    dense = cpu_seconds(lambda: reference.fit(scaled, fitted.coefficients, ITERATIONS))
    print(f"Dense reference {dense:.0f} s, {peak_megabytes():.0f} MB: {dense / fast:.0f} times")


if __name__ == "__main__":
    main()
