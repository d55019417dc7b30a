"""Whether two pictures show one scene: judged on thumbnails, by the edges that they share.

An object hides some of a scene's edges and leaves the rest as they were. Light leaves the edges
and changes the colours between them. Another view has other edges.
"""

from dataclasses import dataclass
from enum import Enum

import cv2
import numpy as np

from niidmsl_cli.imaging.planes import CLIPPED
from niidmsl_cli.kernels.arrays import Floats3
from niidmsl_cli.kernels.jit import kernel

THUMBNAIL_SIZE = (64, 48)
# Added to grey levels before they are compared, so that noise in the dark counts for little.
DARKNESS = 8.0
# A step of log brightness above this is an edge, and a colour has changed past twice as much.
EDGE = 0.06
# An edge shows in another picture if the cosine between their gradients is above this.
SAME_DIRECTION = 0.93
# This share of a picture is too much change to put down to a few objects without a closer look.
MUCH_CHANGED = 0.3
# A scene shows if this share of its edges does. A direction needs edges on this share of it.
SHOWN_EDGES, LEAST_EDGES = 0.08, 0.0128
# Clipped colours are left out of the gain if this share of the colours is not clipped.
LEAST_UNCLIPPED = 0.08
# Light that is this many times brighter or dimmer, or more or less colourful, is another scene's.
LIGHT_RANGE = 2.5
# Cards and bars are mostly drawn in this many colours or fewer.
CARD_COLOURS = 12
# They cover this share of it, and this share of its middle.
CARD_SHARE, CARD_MIDDLE_SHARE = 0.7, 0.3


class Verdict(Enum):
    SAME = "the same scene, perhaps partly occluded"
    RELIT = "the same view in another light"
    OTHER = "another view"


class Thumbnail:
    def __init__(self, planes: np.ndarray) -> None:
        """From planes (3, h, w)."""
        small = np.stack([shrunk(plane) for plane in planes])
        light = np.log(small.mean(axis=0) + np.float32(DARKNESS))
        self.gradients = np.stack([cv2.Sobel(light, -1, *d, ksize=1) for d in ((1, 0), (0, 1))])
        self.colours = np.stack([cv2.blur(plane, (3, 3)) for plane in small])


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    changed: float  # the share of the picture that the gain does not explain
    gain: np.ndarray  # (3,): the light of the picture seen, over that of the one known
    shows_edges: bool

    @property
    def is_gain_sure(self) -> bool:
        return self.shows_edges or self.changed < MUCH_CHANGED


def shrunk(plane: np.ndarray) -> np.ndarray:
    """At the size of a thumbnail."""
    # OpenCV averages over whole blocks many times as fast as over parts of pixels.
    across, down = THUMBNAIL_SIZE
    larger = cv2.resize(plane, (4 * across, 4 * down))
    return cv2.resize(larger, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)


def compare(known: Thumbnail, seen: Thumbnail, region: np.ndarray | None = None) -> Comparison:
    """`region`, a mask of any size, confines the comparison."""
    inside = np.ones(THUMBNAIL_SIZE[::-1], bool)
    if region is not None and (touched := shrunk(region) > 127).any():
        inside = touched
    edges, shown = _shared_edges(known.gradients, seen.gradients)
    # A camera that turns sideways keeps its level edges, so each direction must have its share.
    counts = (edges & inside).sum(axis=(1, 2))
    shares = (shown & inside).sum(axis=(1, 2)) / np.maximum(counts, 1)
    shares = shares[counts > LEAST_EDGES * inside.sum()]
    proof = shown.any(axis=0) & inside
    shows_scene = len(shares) > 0 and shares.min() > SHOWN_EDGES
    old, new = (_at(one.colours, proof if shows_scene else inside) for one in (known, seen))
    gain = _gain(old, new)

    lit = np.minimum(known.colours * gain[:, None, None], 255)
    errors = np.abs(seen.colours - lit) / (np.maximum(seen.colours, lit) + 4 * DARKNESS)
    changed = (errors.max(axis=0) > 2 * EDGE) & inside
    share = float(changed.sum() / inside.sum())
    brighter = float(gain.mean())
    more_colourful = _colourfulness(new) / _colourfulness(old)
    is_relit = max(brighter, 1 / brighter, more_colourful, 1 / more_colourful) > LIGHT_RANGE
    if shows_scene:
        is_relit |= (changed & proof).sum() > MUCH_CHANGED * min(counts.sum(), 2 * proof.sum())
        verdict = Verdict.RELIT if is_relit else Verdict.SAME
    else:  # a plain scene has no edges to lose, and only a change of nearly all of it tells
        is_other = share > (MUCH_CHANGED / 2 if len(shares) else 1 - MUCH_CHANGED) or is_relit
        verdict = Verdict.OTHER if is_other else Verdict.SAME
    return Comparison(verdict, share, gain, shows_scene)


def is_card(pixels: np.ndarray) -> bool:
    """Whether uint8 (h, w, channels) is a blank screen, a title, a test pattern or static.

    A plain wall is not: its shades run into each other, where a card's colours stand apart.
    """
    some = cv2.resize(pixels, THUMBNAIL_SIZE, interpolation=cv2.INTER_NEAREST).astype(np.int32)
    some = np.atleast_3d(some)
    if np.abs(cv2.Laplacian(np.ascontiguousarray(pixels[::4]), cv2.CV_16S)).mean() > 200:
        return True  # no photograph's neighbours differ by a fifth of the range
    codes = some @ 256 ** np.arange(some.shape[2])
    free, painted = np.ones(codes.shape, bool), np.zeros(codes.shape, bool)
    for _ in range(CARD_COLOURS):
        if free.any():
            _, first, counts = np.unique(codes[free], return_index=True, return_counts=True)
            distances = np.abs(some - some[free][first[counts.argmax()]]).max(axis=2)
            painted |= distances < DARKNESS / 2
            free &= distances > 4 * DARKNESS
    # The bars beside an upright video are one colour too, but its middle is not.
    middle = np.array_split(painted, 5, axis=1)[2]
    return bool(painted.mean() > CARD_SHARE and middle.mean() > CARD_MIDDLE_SHARE)


def _at(colours: np.ndarray, where: np.ndarray) -> np.ndarray:
    """(3, n). Indexing would interleave the channels, and then sums take ten times as long."""
    return colours.reshape(3, -1).compress(where.ravel(), axis=1)


def _gain(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Of each channel, over the colours (3, n) whose ratio is near the median."""
    unclipped = np.maximum(old[1], new[1]) < CLIPPED
    if unclipped.mean() > LEAST_UNCLIPPED:
        old, new = _at(old, unclipped), _at(new, unclipped)
    ratios = np.log((new.sum(axis=0) + 3) / (old.sum(axis=0) + 3))
    near = np.abs(ratios - np.partition(ratios, len(ratios) // 2)[len(ratios) // 2]) < 2 * EDGE
    return (_at(new, near).mean(axis=1) + 0.1) / (_at(old, near).mean(axis=1) + 0.1)


def _colourfulness(colours: np.ndarray) -> float:
    """How much the hue varies over the colours (3, n), which a tint does not change."""
    balanced = colours / (colours.mean(axis=1, keepdims=True) + DARKNESS)
    return float(np.abs(balanced - balanced.mean(axis=0)).mean()) + EDGE / 8


@kernel
def _shared_edges(known: Floats3, seen: Floats3) -> tuple[np.ndarray, np.ndarray]:
    """The known edges and those of them that show, as (2, rows, columns): upright, then level."""
    rows, columns = known.shape[1:]
    edges, shown = np.zeros(known.shape, np.bool_), np.zeros(known.shape, np.bool_)
    votes = np.zeros((rows, columns), np.int32)
    for y in range(rows):
        for x in range(columns):
            a, b, c, d = known[0, y, x], known[1, y, x], seen[0, y, x], seen[1, y, x]
            old, new = a * a + b * b, c * c + d * d
            if old > EDGE**2:
                edges[np.int64(abs(b) > abs(a)), y, x] = True
                agrees = a * c + b * d > SAME_DIRECTION * np.sqrt(old * new) and 16 * new > old
                votes[y, x] = 1 if agrees else -1
    for y in range(rows):
        for x in range(columns):
            if votes[y, x] > 0:  # by chance, unless most of the edges around it show too
                total = 0
                for row in range(max(y - 2, 0), min(y + 3, rows)):
                    for column in range(max(x - 2, 0), min(x + 3, columns)):
                        total += votes[row, column]
                shown[np.int64(edges[1, y, x]), y, x] = total > 3
    return edges, shown
