"""Let neighbours vote: a Potts field whose outlines are cheap along the frame's edges."""

import numpy as np

from niidmsl_cli.jit import kernel
from niidmsl_cli.masks.doubts import Crops
from niidmsl_cli.masks.filters import Whole
from niidmsl_cli.masks.rules import Rules

# No one pixel says more than this, in nats, against or for being foreground.
MOST_AGAINST, MOST_FOR = np.float32(0.8), np.float32(1.5)
# The share of an outline's price that even the sharpest edge costs.
LEAST_PRICE = np.float32(0.15)
# Columns hear the rows a little faintly, or each pixel's evidence would count twice.
DAMPING = np.float32(0.7)
MOST_SEED_MASS = np.float32(4)


@kernel
def beliefs(
    scores: np.ndarray, before: np.ndarray, frame: Crops, width: Whole, margin: Whole, rules: Rules
) -> np.ndarray:
    """Log odds of foreground: exact max-product along each row, then along each column.

    `before` is the previous mask. Pixels within `margin` of the crop's edge have no vote.
    """
    size, persistence = len(scores), np.float32(rules.persistence / 255)
    own = np.empty_like(scores)
    for i in range(size):
        # A rational stand-in for the logarithm, which vectorises.
        odds = np.float32(2) * (scores[i] - np.float32(1)) / (scores[i] + np.float32(1))
        own[i] = min(max(odds, -MOST_AGAINST), MOST_FOR) + persistence * before[i]
    rows = np.zeros_like(scores)
    prices = _prices(frame, np.int64(1), rules)
    for start in range(margin * width, size - margin * width, width):
        first, last = start + margin, start + width - margin
        said, heard, price = own[first:last], rows[first:last], prices[first:last]
        rightward = leftward = np.float32(0)
        for x in range(len(said) - 1):
            mirrored = len(said) - 2 - x
            rightward = min(max(rightward + said[x], -price[x]), price[x])
            leftward = min(max(leftward + said[mirrored + 1], -price[mirrored]), price[mirrored])
            heard[x + 1] += rightward
            heard[mirrored] += leftward
    for i in range(size):
        own[i], rows[i] = own[i] + DAMPING * rows[i], own[i] + rows[i]
    prices = _prices(frame, width, rules)
    top, bottom = margin * width, size - (margin + 1) * width
    for first, last, step in ((top, bottom, width), (bottom, top, -width)):
        message = np.zeros(width, np.float32)
        for start in range(first, last, step):
            said, heard, price = own[start:], rows[start + step :], prices[start + min(step, 0) :]
            for x in range(width):
                message[x] = min(max(message[x] + said[x], -price[x]), price[x])
                heard[x] += message[x]
    return rows


@kernel
def keep_seeded(
    odds: np.ndarray,
    scores: np.ndarray,
    credit: np.ndarray,
    width: Whole,
    margin: Whole,
    rules: Rules,
) -> np.ndarray:
    """The blobs of positive odds that hold enough strong evidence, as flat 0 or 255.

    `credit` is how much each pixel's evidence counts.
    """
    size = len(odds)
    free, kept = np.zeros(size, np.uint8), np.zeros(size, np.uint8)
    for start in range(margin * width + margin, size - margin * width, width):
        source, target = odds[start:], free[start:]
        for x in range(width - 2 * margin):
            target[x] = source[x] > 0
    runs = np.empty((size // 2 + 1, 2), np.int32)
    for origin in range(size):
        if not free[origin]:
            continue
        count = _take_run(free, origin, runs, np.int64(0))
        done, surplus = 0, -rules.seed_mass
        while done < count:
            first, last = runs[done, 0], runs[done, 1]
            done += 1
            surplus += _seed_mass(scores[first:last], credit[first:last], rules)
            for offset in (-width, width):
                for neighbour in range(first + offset - 1, last + offset + 1):
                    if free[neighbour]:
                        count = _take_run(free, neighbour, runs, count)
        for run in range(count if surplus > 0 else 0):
            kept[runs[run, 0] : runs[run, 1]] = 255
    return kept


@kernel
def _prices(frame: Crops, stride: Whole, rules: Rules) -> np.ndarray:
    """What an outline costs between each pixel and the one `stride` further on."""
    r, g, b = frame
    next_r, next_g, next_b = r[stride:], g[stride:], b[stride:]
    prices = np.zeros_like(r)
    full, unit = np.float32(rules.outline_price), np.float32(1 / (3 * rules.edge_contrast**2))
    for i in range(len(next_r)):
        dr, dg, db = next_r[i] - r[i], next_g[i] - g[i], next_b[i] - b[i]
        step = (dr * dr + dg * dg + db * db) * unit
        prices[i] = full * (LEAST_PRICE + np.float32(1) / (np.float32(1) + step))
    return prices


@kernel
def _take_run(free: np.ndarray, inside: int, runs: np.ndarray, count: Whole) -> Whole:
    first, last = inside, inside
    while free[first - 1]:
        first -= 1
    while free[last]:
        last += 1
    free[first:last] = 0
    runs[count, 0], runs[count, 1] = first, last
    return count + 1


@kernel
def _seed_mass(scores: np.ndarray, credit: np.ndarray, rules: Rules) -> float:
    mass, seed, density = np.float32(0), np.float32(rules.seed), np.float32(rules.seed_density)
    for i in range(len(scores)):
        mass += credit[i] * (min(max(scores[i] - seed, np.float32(0)), MOST_SEED_MASS) - density)
    return np.float64(mass)
