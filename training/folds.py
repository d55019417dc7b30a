"""The real footage that the weights learn from, and how it is held out for scoring."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("NIIDMSL_DATA") or ROOT.parent / "shared" / "data")

# Scenes that are held out together. Those of the benchmark that are in no fold are never used.
FOLDS = (
    ("cdnet/highway", "sbi/Board", "sbi/CaVignal", "ucsd/birds", "wallflower/WavingTrees"),
    ("cdnet/canoe", "cdnet/traffic", "sbi/Foliage", "ucsd/peds", "wallflower/Camouflage"),
    (
        "cdnet/fall",
        "sbi/IBMtest2",
        "sbi/Toscana",
        "ucsd/freeway",
        "ucsd/ocean",
        "wallflower/MovedObject",
    ),
)
# Footage whose first frames, this many, are known to show no object.
EMPTY = {
    "wallflower/WavingTrees": 200,
    "wallflower/Camouflage": 200,
    "wallflower/MovedObject": 600,
    "multicam/sitting/cam1/background.avi": 100,
    "multicam/sitting/cam3/background.avi": 100,
}
SCENES = tuple(dict.fromkeys([*(name for fold in FOLDS for name in fold), *EMPTY]))
# Footage that shows one of those scenes, and is held out with it.
SAME_SCENE = {"real/windy_tree.mp4": "cdnet/fall", "reports/slow_truck.mp4": "cdnet/fall"}


def held_out_weights(sequence: Path, folds: Path) -> Path | None:
    """Weights that never saw it, from the folder of `make folds`; None for the shipped ones."""
    name = "/".join(sequence.parts[-2:])
    name = SAME_SCENE.get(name, name)
    fold = next((number for number, names in enumerate(FOLDS) if name in names), None)
    if fold is not None and not (folds / f"{fold}.npz").exists():
        raise SystemExit(f"the shipped weights saw {name}; run `make folds` to score it")
    return None if fold is None else folds / f"{fold}.npz"
