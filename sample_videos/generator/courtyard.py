"""The world that every sample camera films: a road that crosses a courtyard between two gates."""

import numpy as np
from scipy.ndimage import map_coordinates

from sample_videos.generator.solids import Paint, Solid, Vector, normalised

SEED = 2019
SUN = normalised(np.array([-0.5, -0.28, 0.76]))
GATE_X = 6.5  # the side walls stand at plus and minus this; whatever is beyond them is hidden

_LATTICE = np.random.default_rng(SEED).uniform(-1, 1, (48, 48, 48))


def mottle(points: np.ndarray, per_metre: float) -> np.ndarray:
    """Smooth noise in -1 to 1, shaped (n, 1), with about this many blotches per metre."""
    return map_coordinates(_LATTICE, (points * per_metre).T, order=1, mode="grid-wrap")[:, None]


def plain(colour: Vector, grain: float = 0.1, per_metre: float = 9) -> Paint:
    return lambda points: np.array(colour) * (1 + grain * mottle(points, per_metre))


def _blocks(u: np.ndarray, v: np.ndarray, width: float, height: float) -> np.ndarray:
    """Shading (n, 1) of staggered bricks or slabs."""
    row = np.floor(v / height)
    across = u / width + row / 2
    tone = 1 + 0.13 * mottle(np.stack([np.floor(across), row, 0 * row], -1), 1)
    is_joint = (across % 1 < 0.035 / width) | (v / height % 1 < 0.035 / height)
    return np.where(is_joint[:, None], 0.72, tone)


def _pond_radius(points: np.ndarray) -> np.ndarray:
    """Below 1 on the water."""
    return np.hypot((points[:, 0] + 1.6) / 2.1, (points[:, 1] + 3.1) / 1.05)


def _ground(points: np.ndarray) -> np.ndarray:
    x, y = points[:, 0], points[:, 1]
    colours = plain((0.33, 0.53, 0.22), 0.3, 11)(points) * (1 + 0.16 * mottle(points, 1.1))
    paving = plain((0.76, 0.71, 0.62), 0.06)(points) * _blocks(x, y, 0.8, 0.5)
    asphalt = plain((0.4, 0.41, 0.44), 0.1, 13)(points) * (1 + 0.07 * mottle(points, 0.9))
    is_dash = (abs(y - 1.7) < 0.06) & (x % 2 < 1) & (abs(x - 2.5) > 1.4)
    is_crossing = (abs(x - 2.5) < 0.9) & (y % 0.68 > 0.34)
    asphalt[is_dash | is_crossing] *= 2.05
    for where, surface in (
        ((y > -1.5) & (y < 4.9), paving),
        ((y > -0.12) & (y < 3.52), plain((0.66, 0.66, 0.64))(points)),
        ((y > 0) & (y < 3.4), asphalt),
        (_pond_radius(points) < 1.13, plain((0.62, 0.6, 0.56), 0.3, 6)(points)),
        (_pond_radius(points) < 1, plain((0.2, 0.43, 0.6), 0.1, 1.5)(points)),
    ):
        colours[where] = surface[where]
    return colours


def _house(centre: Vector, half_size: Vector, brick: Vector, has_gate: bool) -> Solid:
    def paint(local: np.ndarray) -> np.ndarray:
        points = local + centre
        along, z = points[:, 1 if has_gate else 0], points[:, 2]
        colours = plain(brick)(points) * _blocks(along, z, 0.5, 0.22)
        u, v = abs(along % 2.2 - 1.1), abs(z % 2.6 - 1.65)
        is_clear = (z > 3.4) | (abs(along - 1.5) > 3.9) if has_gate else True
        colours[(u < 0.56) & (v < 0.7) & is_clear] = (0.9, 0.88, 0.82)
        is_glass = (u > 0.035) & (u < 0.47) & (v < 0.61) & is_clear
        colours[is_glass] = plain((0.25, 0.37, 0.5), 0.3, 1.2)(points[is_glass])
        if has_gate:
            arch = (abs(along - 1.5) / 3.3) ** 4 + (z / 3) ** 4
            colours[arch < 1.3] = plain((0.74, 0.71, 0.65))(points[arch < 1.3])
            colours[arch < 1] = plain((0.13, 0.13, 0.15))(points[arch < 1])
        return colours

    return Solid(centre, half_size, paint)


def _leaves(points: np.ndarray) -> np.ndarray:
    return plain((0.27, 0.5, 0.17), 0.6, 8)(points) * (1 + 0.3 * mottle(points, 2.5))


def _tree(x: float, y: float, random: np.random.Generator) -> list[Solid]:
    trunk = Solid((x, y, 1.1), (0.11, 0.11, 1.1), plain((0.38, 0.27, 0.17), 0.3))
    clumps = np.array([x, y, 2.8]) + random.uniform(-1, 1, (14, 3)) * (0.8, 0.45, 0.65)
    return [trunk, *(Solid(clump, (0.52, 0.48, 0.45), _leaves, rounded=True) for clump in clumps)]


def scenery() -> list[Solid]:
    random = np.random.default_rng(SEED)
    wood, iron = plain((0.6, 0.38, 0.2), 0.2), plain((0.17, 0.2, 0.2))
    return [
        Solid((0, 0, -1), (60, 60, 1), _ground),
        _house((0, 9, 6), (20, 2, 6), (0.84, 0.72, 0.52), has_gate=False),
        _house((-GATE_X - 6, 0, 3), (6, 12, 3), (0.7, 0.38, 0.29), has_gate=True),
        _house((GATE_X + 6, 0, 3), (6, 12, 3), (0.66, 0.47, 0.38), has_gate=True),
        *_tree(-3.4, 5.8, random),
        *_tree(3.9, 5.8, random),
        Solid((0.2, 5.5, 0.45), (0.9, 0.22, 0.04), wood),
        Solid((0.2, 5.75, 0.75), (0.9, 0.03, 0.16), wood),
        *(Solid((x, 5.5, 0.22), (0.04, 0.2, 0.22), iron) for x in (-0.55, 0.95)),
        Solid((4.2, -1.8, 1.3), (0.045, 0.045, 1.3), iron),
        Solid((4.2, -1.8, 2.75), (0.2, 0.2, 0.2), plain((0.98, 0.96, 0.85)), rounded=True),
    ]


def is_leafy(solid: Solid) -> bool:
    return solid.paint is _leaves


def is_water(points: np.ndarray) -> np.ndarray:
    return (_pond_radius(points) < 1) & (points[:, 2] < 0.01)


def ripples(points: np.ndarray, seconds: float) -> np.ndarray:
    """The factor (n, 1) by which waves change the water's brightness."""
    return 1 + 0.22 * mottle(points * (0.6, 1.6, 0) + (0.2 * seconds, 0, 0.5 * seconds), 5)
