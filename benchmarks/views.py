"""Joint against separate runs: aligned cameras, a stack's channels, and cameras that differ."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.views_footage import cells, weak_camera
from niidmsl_cli import subtract_background
from niidmsl_cli.media.opening import open_source

TROUBLES = ("covered", "dark", "noisy")


def f_measure(masks, truth):
    return 2 * np.count_nonzero(truth & (masks > 0)) / (np.count_nonzero(masks) + truth.sum())


def signal_error(differences, planted):
    """For each channel, the relative error of the mean signal over the cells that show in it."""
    pairs = zip(differences.swapaxes(0, 1), np.moveaxis(planted, 3, 0), strict=True)
    return np.array([found[true > 0].mean() / true[true > 0].mean() - 1 for found, true in pairs])


def row(case, separate, joint, note=""):
    alone = ", ".join(f"{score:.3f}" for score in separate)
    print(f"| {case} | {alone} | {joint:.3f} | {note} |", flush=True)


def aligned(data):
    colour, thermal = (data / "extra" / f"ClosePerson_{kind}" for kind in ("RGB", "T"))

    def score(footage, truth, **options):
        options |= {"first_frame": 1, "keep_masks": False, "threads": 1}
        cameras = subtract_background(footage, truth=truth, **options).cameras
        return [camera.scores["f_measure"] for camera in cameras]

    pair = [colour, thermal]
    separate = [score([one], [one])[0] for one in pair]
    joint = score(pair, pair, aligned=True)
    row("Aligned: colour, thermal", separate, min(joint), "The lower of the two cameras' scores")
    with open_source(thermal) as source:
        first, rate = next(source.read([0])).pixels()[..., 0], float(source.format.rate)
        shape = len(source.numbers), *first.shape
    rng = np.random.default_rng(0)
    blind = np.clip(first + 3 * rng.standard_normal(shape, np.float32), 0, 255).astype(np.uint8)
    failed = {"blind": blind, "static": rng.integers(0, 256, shape, np.uint8)}
    for name, frames in failed.items():
        joint = score([thermal, frames], [thermal] * 2, aligned=True, fps=rate)
        row(f"Aligned: thermal, and a view that is {name}", separate[1:], joint[0])


def channels(data, counts=(2, 3, 4, 5), size=(192, 144)):
    def run(frames, **options):
        return subtract_background(frames, fps=1, threads=1, **options).cameras[0]

    for count in counts:
        stack = cells(count, size=size, seed=count)
        separate = [f_measure(run(stack.frames[..., n]).masks, stack.truth) for n in range(count)]
        joint = run(stack.frames, keep_stacks=True)
        error = np.abs(signal_error(joint.differences, stack.signal)).max()
        case = f"{count} channels, {size[0]}x{size[1]}"
        row(case, separate, f_measure(joint.masks, stack.truth), f"Signal within {error:.1%}")


def large_channels(data):
    channels(data, (2,), (512, 384))


def cameras(data):
    for trouble in TROUBLES:
        frames, truth = weak_camera(trouble)
        separate, joint = (
            f_measure(subtract_background(given, fps=25, threads=1).cameras[-1].masks, truth)
            for given in (frames[1:], frames)
        )
        row(f"Different pixels: a {trouble} camera beside a good one", [separate], joint)


def main():
    cases = {case.__name__: case for case in (aligned, channels, large_channels, cameras)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    arguments = parser.parse_args()
    print("| Views | F, each alone | F, joint | Note |\n|---|---|---|---|")
    for name in arguments.cases:
        cases[name](arguments.data)


if __name__ == "__main__":
    main()
