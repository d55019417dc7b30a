"""Objects that visit a zone."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from niidmsl_cli.events.bins import Bins
from niidmsl_cli.events.layout import CLEARANCE, Shape
from niidmsl_cli.index.blocks import Columns, runs

GRID, GRID_MARGIN = 64, 0.25  # points along each side of a zone, and the share that they add to it


@dataclass(slots=True)
class Stay:
    """Time and distance inside a zone."""

    seconds: float = 0.0
    pixels: float = 0.0
    units: float = 0.0

    def add(self, other: Stay) -> None:
        self.seconds += other.seconds
        self.pixels += other.pixels
        self.units += other.units


@dataclass(slots=True)
class Visit:
    zone: str
    track: int
    start_time: float
    end_time: float = 0.0
    stays: dict[int, Stay] = field(default_factory=lambda: defaultdict(Stay))  # by bin

    @property
    def total(self) -> Stay:
        total = Stay()
        for stay in self.stays.values():
            total.add(stay)
        return total


class ZoneWatch:
    """A visit lasts until its object is clear of the zone, but only the time inside counts."""

    def __init__(self, zone: Shape, bins: Bins, period: float) -> None:
        self._zone, self._bins, self._period = zone, bins, period
        self.visits: list[Visit] = []
        self._grid = np.full(GRID**2, np.nan, np.float32)  # depths, as they are needed
        # By track: its visit, its last frame near the zone, and its readings if it was inside.
        self._latest: dict[int, tuple[Visit, int, list[float] | None]] = {}

    def add(self, steps: Columns) -> None:
        (left, top), (right, bottom) = self._zone.points.min(axis=0), self._zone.points.max(axis=0)
        x, y, reach = steps.place.real, steps.place.imag, CLEARANCE * steps.size
        is_around = (np.maximum(left - x, x - right) <= reach) & self._zone.applies(steps.scene)
        rows = np.flatnonzero(is_around & (np.maximum(top - y, y - bottom) <= reach))
        depths = self._depths(steps.place[rows], reach[rows])
        is_near = depths >= -reach[rows]
        names = "track", "frame", "previous", "time", "pixels", "units"
        near = Columns(**{name: getattr(steps, name) for name in names})[rows[is_near]]
        is_inside = depths[is_near] >= 0
        bins = self._bins.of(near.time)
        passage = np.cumsum(near.previous != np.roll(near.frame, 1))
        firsts, lasts = runs(near.track, passage, is_inside, bins)
        readings = "time", "pixels", "units"
        for (track, previous, *start), (frame, *end), inside, bin in zip(
            near[firsts].rows("track", "previous", *readings),
            near[lasts].rows("frame", *readings),
            is_inside[firsts].tolist(),
            bins[firsts].tolist(),
            strict=True,
        ):
            visit, reached, before = self._latest.pop(track, (None, None, None))
            if reached != previous:
                visit = before = None
            if inside:
                if not visit:
                    self.visits.append(visit := Visit(self._zone.name, track, start[0]))
                before = before or [start[0] - self._period, *start[1:]]
                visit.stays[bin].add(Stay(*(b - a for a, b in zip(before, end, strict=True))))
                visit.end_time = end[0]
            if visit:
                self._latest[track] = visit, frame, end if inside else None

    def _depths(self, places: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """The depth at a point of a grid will do, unless a place may lie across 0 or -`reach`."""
        low, size = self._zone.points.min(axis=0), np.ptp(self._zone.points, axis=0)
        origin, pitch = low - GRID_MARGIN * size, (1 + 2 * GRID_MARGIN) * size / (GRID - 1)
        column, row = (
            np.rint((one - origin[axis]) / pitch[axis]).clip(0, GRID - 1)
            for axis, one in enumerate((places.real, places.imag))
        )
        points = complex(*origin) + pitch[0] * column + 1j * pitch[1] * row
        cells = (row * GRID + column).astype(int)
        unknown = np.flatnonzero(np.isnan(self._grid[cells]))
        unknown = unknown[np.unique(cells[unknown], return_index=True)[1]]
        self._grid[cells[unknown]] = self._zone.depths(points[unknown])
        depths = self._grid[cells].astype(float)
        is_close = (
            np.minimum(np.abs(depths), np.abs(depths + reach)) <= np.abs(places - points) + 0.01
        )
        depths[is_close] = self._zone.depths(places[is_close])
        return depths
