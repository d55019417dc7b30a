"""IDF1 on generated arenas, beside ByteTrack on the boxes of MOG2, and on PETS 2009."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from benchmarks.arena import RATE, Arena, Scores, arena, score
from niidmsl_cli import subtract_background

PEER = Path(__file__).with_name("tracks_peer.py")
# MOG2's own rate absorbs an animal that rests for two seconds, so a slow one is tried as well.
LEARNING_RATES = {"ByteTrack, MOG2": -1, "ByteTrack, MOG2 at rate 0.0001": 0.0001}


def our_boxes(footage: Path | np.ndarray, **settings: float) -> np.ndarray:
    boxes = subtract_background(footage, **settings).cameras[0].boxes
    return structured_to_unstructured(boxes[["frame", "track", "x", "y", "width", "height"]])


def our_score(footage: Arena) -> float:
    return footage.idf1(our_boxes(footage.frames, fps=RATE))


def pets_scores(data: Path) -> Scores:
    truth = np.loadtxt(data / "real/pets09_mot.txt", delimiter=",")[:, :6]
    return score(truth, our_boxes(data / "real/pets09.mp4", first_frame=1))


def peer_score(footage: Arena, python: str, learning_rate: float) -> float:
    with tempfile.TemporaryDirectory() as folder:
        frames, found = Path(folder, "frames.npy"), Path(folder, "found.npy")
        np.save(frames, footage.frames)
        subprocess.run([python, PEER, frames, found, str(RATE), str(learning_rate)], check=True)
        return footage.idf1(np.load(found))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="PYTHON", help="an interpreter that has `trackers`")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 110))
    parser.add_argument("--data", type=Path, help="the public footage, to score PETS 2009 too")
    options = parser.parse_args()
    if options.data:
        print("PETS 2009: IDF1 {:.3f}, MOTA {:.3f}, {} tracks\n".format(*pets_scores(options.data)))
    rates = LEARNING_RATES if options.peer else {}
    print("| Seed | Contacts |", " | ".join(["niidmsl", *rates]), "|")
    print("|---" * (3 + len(rates)) + "|")
    table = []
    for seed in options.seeds:
        footage = arena(seed)
        peers = [peer_score(footage, options.peer, rate) for rate in rates.values()]
        table.append([footage.contacts, our_score(footage), *peers])
        _print_row(seed, *table[-1])
    _print_row("Mean", *np.mean(table, axis=0))


def _print_row(name: object, contacts: float, *scores: float) -> None:
    print(
        f"| {name} | {contacts:.0f} |", " | ".join(f"{one:.3f}" for one in scores), "|", flush=True
    )


if __name__ == "__main__":
    main()
