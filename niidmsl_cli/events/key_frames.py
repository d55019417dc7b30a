"""The few frames of a block that decide its events.

While the same objects go on moving or resting, an event can only last longer, reach a new peak, or
find that one of them has gone somewhere. The frames at both ends of such a stretch tell the rest.
"""

import numpy as np

from niidmsl_cli.events.motion import TRAVEL
from niidmsl_cli.index.blocks import Block, differing, runs


def key_frames(block: Block) -> np.ndarray:
    """Their positions in the block."""
    frames, seen = block.frames, block.sightings
    known, own = block.known_at, block.position_of(seen.frame)
    is_key = differing(frames.take, frames.scene)
    is_key[-1 - int(frames.open_frames[-1]) :] = True  # the next block may add to these
    dated = (change.since.frame for changes in block.changes.values() for change in changes)
    is_key[block.position_of(np.array([*block.ended, *block.changes, *dated], int))] = True
    # Within a run, each sighting became known one frame after the one before.
    firsts, lasts = runs(seen.track, seen.is_moving, known - np.arange(len(seen)))
    is_key[known[firsts]] = is_key[known[lasts]] = True
    is_key = np.convolve(is_key, np.ones(3, bool))[1:-1]

    # Twice the distance from the run's start is at least once the distance from any other point.
    centres = seen.cx + 1j * seen.cy
    starts = np.repeat(firsts, lasts + 1 - firsts)
    is_away = np.abs(centres - centres[starts]) > 2 * TRAVEL * np.sqrt(seen.area)
    never = np.repeat(~np.logical_or.reduceat(is_away, firsts), lasts + 1 - firsts)
    comes_back = np.repeat(~is_away[lasts], lasts + 1 - firsts)
    is_key[known[seen.is_moving & (never | (comes_back & is_away & differing(is_away)))]] = True

    # A late sighting comes with a key frame, and adds to the area that its own frame had.
    is_late = seen.known != seen.frame
    areas = np.bincount(own, seen.area * (seen.is_moving & ~is_late), len(frames))
    is_key[own[is_late]] |= areas[own[is_late]] > 0
    stretch = np.cumsum(is_key) - 1
    peaks = np.flatnonzero(areas == np.maximum.reduceat(areas, np.flatnonzero(is_key))[stretch])
    is_key[peaks[differing(stretch[peaks])]] = True
    return np.flatnonzero(is_key)
