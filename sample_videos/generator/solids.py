"""Boxes and ellipsoids, and rays cast at them. Lengths are metres; z is up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

Vector = Sequence[float] | np.ndarray
# Points (n, 3) measured from a solid's centre along its own axes -> RGB (n, 3) in 0-1.
Paint = Callable[[np.ndarray], np.ndarray]

_NEAREST_HIT = 1e-3  # keeps a surface from shading itself


@dataclass(frozen=True)
class Solid:
    centre: Vector
    half_size: Vector
    paint: Paint
    rounded: bool = False  # an ellipsoid instead of a box
    swing: float = 0.0  # rotation about the y axis, in radians

    def distances(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """How far each ray goes before it enters the solid; infinite if it misses."""
        start = self.local(origins) / self.half_size
        step = directions @ self._axes() / self.half_size
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.rounded:
                a, b = (step * step).sum(-1), (start * step).sum(-1)
                entry = (-b - np.sqrt(b * b - a * ((start * start).sum(-1) - 1))) / a
            else:
                entry = ((-np.sign(step) - start) / step).max(-1)
                entry[entry > ((np.sign(step) - start) / step).min(-1)] = np.inf
        return np.where(entry > _NEAREST_HIT, entry, np.inf)

    def normals(self, points: np.ndarray) -> np.ndarray:
        unit = self.local(points) / self.half_size
        if not self.rounded:
            unit = unit * (abs(unit) == abs(unit).max(-1, keepdims=True))
        return normalised(unit / self.half_size) @ self._axes().T

    def local(self, points: np.ndarray) -> np.ndarray:
        return (points - self.centre) @ self._axes()

    def _axes(self) -> np.ndarray:
        cos, sin = np.cos(self.swing), np.sin(self.swing)
        return np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])


@dataclass(frozen=True)
class Hits:
    """The nearest surface along each ray."""

    distances: np.ndarray
    points: np.ndarray
    normals: np.ndarray
    colours: np.ndarray
    solids: np.ndarray  # index of the solid that was hit


def normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def cast(solids: Sequence[Solid], origin: np.ndarray, directions: np.ndarray) -> Hits:
    each = np.array([solid.distances(origin, directions) for solid in solids])
    nearest, distances = each.argmin(0), each.min(0)
    is_hit = np.isfinite(distances)
    points = origin + directions * np.where(is_hit, distances, 0)[:, None]
    normals, colours = np.zeros_like(points), np.zeros_like(points)
    for index, solid in enumerate(solids):
        here = is_hit & (nearest == index)
        normals[here] = solid.normals(points[here])
        colours[here] = solid.paint(solid.local(points[here]))
    return Hits(distances, points, normals, colours, nearest)


def blocked(solids: Sequence[Solid], points: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Which points have a solid between them and a distant light."""
    return np.any([np.isfinite(solid.distances(points, direction)) for solid in solids], axis=0)


def passing_near(
    solids: Sequence[Solid], origins: np.ndarray, directions: np.ndarray
) -> np.ndarray:
    """Indices of the rays that cross a sphere around all the solids; the rest cannot hit them."""
    centres = np.array([solid.centre for solid in solids])
    middle = centres.mean(0)
    sizes = np.linalg.norm([solid.half_size for solid in solids], axis=1)
    radius = (np.linalg.norm(centres - middle, axis=1) + sizes).max()
    offsets = middle - origins
    along = np.einsum("...i,...i", offsets, directions)
    return np.flatnonzero(np.einsum("...i,...i", offsets, offsets) - along**2 < radius**2)
