"""Changes that objects cause around themselves: cast shade, and the blur of their outlines.

Crops are flat (see `filters`), and `frame` and `background` are tuples of three of them.
"""

import numpy as np

from niidmsl_cli.jit import kernel
from niidmsl_cli.masks.filters import box_max, box_mean, roughness
from niidmsl_cli.masks.rules import Rules

Crops = tuple[np.ndarray, np.ndarray, np.ndarray]

# Keeps ratios sane in the dark, in squared grey levels.
DARKNESS = np.float32(30)
# Roughness below this, in grey levels, is noise and not texture.
FLAT = np.float32(0.1)
# The share of the neighbours that must keep their texture, so that shade includes its own edge.
KEPT_SHARE = np.float32(0.15)
# An object is at least this share as large as its shadow.
LEAST_CASTER = 0.6
# The score of a sure part of an object, and the pixels by which two such parts enclose another.
SOLID, BODY_REACH = np.float32(3), np.float32(16)


@kernel
def doubt_halos(
    scores: np.ndarray, frame: Crops, background: Crops, width: int, rules: Rules
) -> None:
    (r, g, b), (red, green, blue) = frame, background
    contrast = np.empty_like(scores)
    for i in range(len(scores)):
        contrast[i] = max(abs(r[i] - red[i]), max(abs(g[i] - green[i]), abs(b[i] - blue[i])))
    strongest = box_max(contrast, width, np.int64(2))
    share, doubtful = np.float32(rules.halo_share), np.float32(rules.doubtful)
    for i in range(len(scores)):
        relative = contrast[i] / (share * strongest[i] + np.float32(1e-6))
        scores[i] = min(scores[i], max(relative, doubtful))


@kernel
def doubt_shade(
    scores: np.ndarray, frame: Crops, background: Crops, width: int, rules: Rules
) -> None:
    (r, g, b), (red, green, blue) = frame, background
    gain, grey, untinted = np.empty_like(r), np.empty_like(r), np.empty_like(r)
    tint, deepest = np.float32(rules.shade_tint**2), np.float32(rules.deep_shade)
    for i in range(len(scores)):
        energy = red[i] * red[i] + green[i] * green[i] + blue[i] * blue[i] + DARKNESS
        ratio = (r[i] * red[i] + g[i] * green[i] + b[i] * blue[i] + DARKNESS) / energy
        dr, dg, db = r[i] - ratio * red[i], g[i] - ratio * green[i], b[i] - ratio * blue[i]
        same_hue = dr * dr + dg * dg + db * db < tint * energy
        gain[i] = ratio
        grey[i] = (red[i] + green[i] + blue[i]) * np.float32(1 / 3)
        untinted[i] = same_hue & (ratio < np.float32(1)) & (ratio > deepest)

    # Under shade the gain is smooth. Under a plain object it is as rough as the ground it hides.
    rough, texture = roughness(gain, width), roughness(grey, width)
    kept, tolerance = np.empty_like(r), np.float32(rules.kept_texture)
    for i in range(len(scores)):
        keeps = rough[i] * grey[i] + FLAT < tolerance * texture[i] * gain[i]
        kept[i] = untinted[i] * np.float32(keeps & (gain[i] < np.float32(0.9)))
    kept = box_mean(kept, width, np.int64(4))
    doubtful = np.float32(rules.doubtful)
    cast, casting, shaded = np.float32(rules.cast_shade), 0, 0
    for i in range(len(scores)):
        shade = (kept[i] > KEPT_SHARE) & (untinted[i] > 0)
        scores[i] = min(scores[i], doubtful) if shade else scores[i]
        untinted[i] *= np.float32(gain[i] > cast)
        changed = scores[i] > np.float32(1)
        casting += changed & (untinted[i] == 0)
        shaded += changed & (untinted[i] > 0)
    # With nothing there to cast it, this is a grey object on grey ground.
    if casting > LEAST_CASTER * shaded:
        inside = _between_objects(scores, untinted, width)
        for i in range(len(scores)):
            shade = (untinted[i] > 0) & (inside[i] == 0)
            scores[i] = min(scores[i], doubtful) if shade else scores[i]


@kernel
def _between_objects(scores: np.ndarray, untinted: np.ndarray, width: int) -> np.ndarray:
    """Positive where an object lies close both above and below: a grey shirt, a windscreen."""
    size = len(scores)
    inside, reach = np.ones(size, np.float32), np.empty(width, np.float32)
    for first, last, step in ((0, size, width), (size - width, -width, -width)):
        reach[:] = 0
        for start in range(first, last, step):
            score, shade, out = scores[start:], untinted[start:], inside[start:]
            for x in range(width):
                solid = (score[x] > SOLID) & (shade[x] == 0)
                reach[x] = BODY_REACH if solid else max(reach[x] - np.float32(1), np.float32(0))
                out[x] *= reach[x]
    return inside
