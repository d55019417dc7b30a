"""Weights that need no training, because they only smooth the mixture's odds and cut them."""

from pathlib import Path

import numpy as np

from niidmsl_cli.masks.network.features import FEATURES

# The mean odds' plane, and the value of it at which an object is as likely as not.
PLANE, THRESHOLD = 1, 0.15


def write_odds_weights(path: Path) -> None:
    stem, head = np.zeros((16, FEATURES, 2, 2)), np.zeros((4, 16, 1, 1))
    stem[0, PLANE], head[:, 0] = 1, 5
    smoothing, nothing = np.zeros((2, 16, 16, 3, 3))
    smoothing[0, 0] = np.outer([1, 4, 1], [1, 4, 1]) / 36
    layers = {"stem": stem, "down0": nothing, "up0": smoothing, "head": head}
    arrays = {f"{name}.weight": weights for name, weights in layers.items()}
    arrays |= {f"{name}.bias": np.zeros(len(weights)) for name, weights in layers.items()}
    arrays["stem.bias"][0], arrays["head.bias"][:] = 2, -5 * (2 + 4 * THRESHOLD)
    with path.open("wb") as file:
        np.savez(file, **arrays)
