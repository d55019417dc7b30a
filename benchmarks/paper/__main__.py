"""Print each experiment's tables, and save them with the plots."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in the command line

from benchmarks.paper import recovery, s_curve, videos
from niidmsl_cli import NiidmslError

SAMPLES = Path(__file__).parents[2] / "sample_videos"
EXPERIMENTS = ("s-curve", "recovery", "wallflower", "i2r", "scenes")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.paper", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("paper_niidmsl"))
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS)
    parser.add_argument("--data", type=Path, help="holds wallflower/ and multicam/campus4/")
    parser.add_argument("--i2r", type=Path, help="holds a folder for each I2R sequence")
    for scene in videos.SCENES:
        parser.add_argument(f"--{scene}", type=Path, nargs="+", default=[], metavar="CAMERA")
        parser.add_argument(f"--{scene}-truth", type=Path, nargs="+", default=[], metavar="TRUTH")
    return parser.parse_args()


def tables(options: argparse.Namespace) -> Iterator[str]:
    samples = sorted(SAMPLES.glob("cam*.mp4"))
    if "s-curve" in options.only:
        yield from s_curve.run(options.out)
    if "recovery" in options.only:
        filmed = sorted(options.data.glob("multicam/campus4/*.mp4")) if options.data else []
        yield f"Images come from {'campus4' if filmed else 'the sample scene'}.\n"
        yield from recovery.run(options.out, filmed or samples)
    if "wallflower" in options.only:
        if options.data and (options.data / "wallflower").is_dir():
            yield from videos.wallflower(options.data / "wallflower")
        else:
            yield "Wallflower was skipped: --data holds no wallflower/ folder.\n"
    if "i2r" in options.only:
        yield from videos.i2r(options.i2r) if options.i2r else ["I2R was skipped: no --i2r.\n"]
    if "scenes" in options.only:
        truths = [SAMPLES / "truth" / f"{path.stem}.mkv" for path in samples]
        yield from videos.scene("Sample scene", samples, truths)
        for scene, published in videos.SCENES.items():
            if cameras := getattr(options, scene):
                truths = getattr(options, f"{scene}_truth")
                yield from videos.scene(scene.upper(), cameras, truths, published)


def main() -> None:
    options = parse()
    options.out.mkdir(parents=True, exist_ok=True)
    with (options.out / "tables.md").open("w", encoding="utf-8") as saved:
        try:
            for text in tables(options):
                print(text, flush=True)
                print(text, file=saved)
        except NiidmslError as error:
            raise SystemExit(f"Error: {error}") from None
    print(f"Tables and plots are in {options.out}")


if __name__ == "__main__":
    main()
