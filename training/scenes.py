"""The real footage that the weights learn from, and how it is held out for scoring."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("NIIDMSL_DATA") or ROOT.parent / "shared" / "data")
LABELS = ROOT / "build" / "labels"

# Footage with its publishers' truth: where that is, and the number of its first frame.
PUBLISHED = {
    **{f"cdnet/{name}": (f"cdnet/{name}", 0) for name in ("highway", "canoe", "traffic", "fall")},
    **{f"sbi/{name}": (f"sbi/{name}", 0) for name in ("Board", "CaVignal", "Foliage")},
    **{f"sbi/{name}": (f"sbi/{name}", 0) for name in ("IBMtest2", "Toscana")},
    **{f"ucsd/{name}": (f"ucsd/{name}", 0) for name in ("birds", "freeway", "ocean", "peds")},
    "real/windy_tree.mp4": ("real/windy_tree_truth", 1),
}
# Footage of which `training.labelling` labels this many frames.
MODEL_LABELLED = {
    "real/avenue.mp4": 24,
    "real/motorway.mp4": 12,
    "real/suburb.mp4": 16,
    "real/town_centre.mp4": 12,
    "clips/crowd.avi": 8,
    "real/shop_door.mp4": 12,
    "clips/wet_highway.mp4": 10,
    "multicam/campus4/campus4-c0.mp4": 12,
    "real/snow.mp4": 6,
}
# Footage in which these frames show no object.
EMPTY = {
    "wallflower/WavingTrees": slice(200),
    "wallflower/Camouflage": slice(200),
    "wallflower/MovedObject": slice(600),
    "multicam/sitting/cam1/background.avi": slice(100),
    "clips/lake.mp4": slice(None),
    "real/surf.mp4": slice(None),
    "real/rain_yard.mp4": slice(None),
    "real/night_gate.mp4": slice(3200, 4400),
}
SCENES = (*PUBLISHED, *MODEL_LABELLED, *EMPTY)

# Footage that is held out together, with what was generated from it. Any other footage either is
# never scored or is never trained on.
FOLDS = (
    (
        *("cdnet/highway", "sbi/Board", "sbi/CaVignal", "ucsd/birds", "wallflower/WavingTrees"),
        *("real/suburb.mp4", "real/town_centre.mp4", "real/rain_yard.mp4"),
    ),
    (
        *("cdnet/canoe", "cdnet/traffic", "sbi/Foliage", "ucsd/peds", "wallflower/Camouflage"),
        *("real/motorway.mp4", "real/surf.mp4", "real/night_gate.mp4"),
    ),
    (
        *("cdnet/fall", "real/windy_tree.mp4", "reports/slow_truck.mp4", "real/avenue.mp4"),
        *("sbi/IBMtest2", "sbi/Toscana", "ucsd/freeway", "ucsd/ocean", "wallflower/MovedObject"),
    ),
)
NEVER_SCORED = tuple(name for name in SCENES if not any(name in fold for fold in FOLDS))


def labels_folder(name: str) -> Path:
    return LABELS / Path(name).stem


def held_out_weights(footage: Path, folds: Path) -> Path | None:
    """Weights that never saw it, from the folder of `make folds`; None for the shipped ones."""
    name = "/".join(footage.parts[-2:])
    fold = next((number for number, names in enumerate(FOLDS) if name in names), None)
    if fold is not None and not (folds / f"{fold}.npz").exists():
        raise SystemExit(f"the shipped weights saw {name}; run `make folds` to score it")
    return None if fold is None else folds / f"{fold}.npz"
