"""Drop the blobs that have little evidence, that may be twigs, or are a shadow in every view."""

from collections.abc import Sequence

import numpy as np

from niidmsl_cli.imaging.runs import LABEL, ROW, START, STOP, connect
from niidmsl_cli.kernels.arrays import Bools1, Bytes2, Doubles2, Floats2, Floats3, Ints2
from niidmsl_cli.kernels.jit import kernel
from niidmsl_cli.masks.evidence import CELL, Evidence
from niidmsl_cli.masks.sway import swaying

# A blob is dropped unless its cells have this much evidence on average.
BLOB_EVIDENCE = 1.5
# Where things sway, a blob of up to this area needs a mean probability of up to this much above a
# half. A larger one needs less, in proportion.
TWIG_AREA, SWAY_DOUBT = 24**2, 0.45
# A dark blob is a shadow if its texture correlates this well with the ground's. Texture is the
# steps between pixels, between these sizes in grey levels, so that an outline counts for little.
SHADOW_CORRELATION, FAINT_TEXTURE, TEXTURE = 0.8, 1.0, np.float32(4)


def drop_false_blobs(
    runs: np.ndarray, views: Sequence[Evidence], cells: np.ndarray, probability: np.ndarray
) -> None:
    """`runs` are where `probability` is above a half, and `cells` is the views' evidence."""
    count, is_shadow = connect(runs), np.ones(1, bool)
    for view in views:
        sums = np.zeros((count, 6))
        _sum_blobs(runs, cells, view.frame[1], view.background[1], sums)
        area, evidence, residual, shared, seen, known = sums.T
        has_texture = np.minimum(seen, known) > area * FAINT_TEXTURE**2
        beyond_chance = SHADOW_CORRELATION + area**-0.5
        shows_ground = has_texture & (shared > beyond_chance * np.sqrt(seen * known))
        is_shadow = is_shadow & shows_ground & (residual < 0)
    sums = np.zeros((count, 2))
    _sum_sway(runs, views[0].past.sway, probability, sums)
    sway, belief = sums.T / area
    is_twig = belief < 0.5 + SWAY_DOUBT * sway * np.minimum(TWIG_AREA / area, 1)
    _drop(runs, is_shadow | is_twig | (evidence <= BLOB_EVIDENCE * area), probability)


@kernel
def _sum_blobs(
    runs: Ints2, cells: Floats2, frame: Floats2, background: Floats2, sums: Doubles2
) -> None:
    """Each blob's area, evidence and residual, and the products of the pictures' textures."""
    for run in range(len(runs)):
        y, start, stop = runs[run, ROW], runs[run, START], runs[run, STOP]
        evidence = residual = shared = seen = known = np.float32(0)
        for x in range(start, stop):
            here, before = np.uintp(x), np.uintp(max(x - 1, start))
            new = min(max(frame[y, here] - frame[y, before], -TEXTURE), TEXTURE)
            old = min(max(background[y, here] - background[y, before], -TEXTURE), TEXTURE)
            evidence += cells[y // CELL, np.uintp(x // CELL)]
            residual += frame[y, here] - background[y, here]
            shared, seen, known = shared + new * old, seen + new * new, known + old * old
        totals = np.float32(stop - start), evidence, residual, shared, seen, known
        for index, total in enumerate(totals):
            sums[runs[run, LABEL], index] += total


@kernel
def _sum_sway(runs: Ints2, sway: Floats3, probability: Bytes2, sums: Doubles2) -> None:
    """Each blob's sway and probability."""
    for run in range(len(runs)):
        y, swayed, belief = runs[run, ROW], 0.0, 0
        for x in range(runs[run, START], runs[run, STOP]):
            swayed, belief = swayed + swaying(sway, y, x), belief + probability[y, np.uintp(x)]
        sums[runs[run, LABEL], 0] += swayed
        sums[runs[run, LABEL], 1] += belief / 255


@kernel
def _drop(runs: Ints2, is_false: Bools1, probability: Bytes2) -> None:
    for run in range(len(runs)):
        if is_false[runs[run, LABEL]]:
            probability[runs[run, ROW], runs[run, START] : runs[run, STOP]] = 127
