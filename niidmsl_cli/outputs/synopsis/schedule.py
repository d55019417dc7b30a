"""When each tube plays: at the earliest time at which it covers least of the others."""

import math
from collections.abc import Callable, Sequence
from itertools import batched, groupby
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from niidmsl_cli.outputs.synopsis.tubes import Tube

# So many tubes share so many seconds at most. More would hide each other.
REEL_TUBES, REEL_SECONDS = 200, 110
CELLS = 32  # along each side of the picture


class Reel(NamedTuple):
    """Tubes of one scene that play together."""

    scene: int
    tubes: Sequence[Tube]


def schedule(
    tubes: Sequence[Tube], rate: float, recorded: float, extent: Callable[[Tube], np.ndarray]
) -> list[Reel]:
    """Sets each tube's start. `extent` gives its left, top, right and bottom, from 0 to 1.

    The synopsis takes no more than half the `recorded` seconds, unless one tube does.
    """
    frames = rate * min(REEL_SECONDS, recorded / 2 / math.ceil(len(tubes) / REEL_TUBES or 1))
    reels, begun = [], 0
    by_scene = sorted(tubes, key=lambda tube: tube.path.scene)
    for scene, own in groupby(by_scene, lambda tube: tube.path.scene):
        for together in batched(own, REEL_TUBES, strict=False):
            share = len(together) / min(len(tubes), REEL_TUBES)
            length = max(int(share * frames), *(len(one.rows) for one in together))
            taken = np.zeros((length, CELLS**2), np.float32)
            for tube in together:
                cells = _cells(extent(tube))
                start = int(_overlaps(taken, cells).argmin())
                taken[start : start + len(cells)] += cells
                tube.start = begun + start
            reels.append(Reel(scene, together))
            begun = max(one.end for one in together)
    return reels


def _cells(extents: np.ndarray) -> np.ndarray:
    """(frames, cells): 1 where the tube is."""
    left, top, right, bottom = (CELLS * extents).T[..., None]
    edges = np.arange(CELLS)
    across, down = (edges + 1 > left) & (edges < right), (edges + 1 > top) & (edges < bottom)
    return (down[:, :, None] & across[:, None]).reshape(len(extents), -1).astype(np.float32)


def _overlaps(taken: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """For each start that the tube may have."""
    used = cells.any(axis=0)
    pairs = cells[:, used] @ taken[:, used].T  # by the tube's frame and the reel's
    return np.einsum("isi->s", sliding_window_view(pairs, len(cells), axis=1))
