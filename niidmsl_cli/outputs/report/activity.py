"""Where things moved in one camera's view, collected in bounded memory."""

import heapq
import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from niidmsl_cli.events.paths import Trajectories, Trajectory
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.outputs.report.pictures import jpeg_url, png_url, reduced
from niidmsl_cli.tracking.recorder import Observation
from niidmsl_cli.tracking.records import Record

MOST_PATHS = 400  # the longest are kept
MOST_PATH_POINTS = 120
MAP_SIDE, HEAT_SIDE = 960, 240
HEAT_LEVELS = 32  # few enough for a small PNG
HEAT_OPACITY = 0.75


class ActivityMap:
    """`still` gives the background that the map is drawn on, once the frames have ended."""

    def __init__(self, format: Format, still: Callable[[], np.ndarray]) -> None:
        self._format, self._still = format, still
        self.counts: np.ndarray | None = None
        self._longest: list[tuple[float, int, dict[str, Any]]] = []
        self._trajectories = Trajectories(self._keep)
        self.journeys = 0

    def add(self, observation: Observation) -> None:
        self.add_record(observation.record)
        if any(one.is_moving for one in observation.record.sightings):
            mask = observation.separation.coarse_mask
            if self.counts is None:
                self.counts = np.zeros(mask.shape, np.uint32)
            self.counts += mask & 1

    def add_record(self, record: Record) -> None:
        """For the paths alone."""
        self._trajectories.add(record)

    def close(self) -> None:
        self._trajectories.close()

    def background(self) -> str:
        return jpeg_url(reduced(self._still(), MAP_SIDE))

    def heat(self) -> str | None:
        """How often each place was foreground during motion, on a logarithmic scale."""
        if self.counts is None or not self.counts.any():
            return None
        heat = np.log1p(reduced(self.counts.astype(np.float32), HEAT_SIDE))
        heat = np.ceil(heat / heat.max() * HEAT_LEVELS) / HEAT_LEVELS
        colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)
        opacity = (255 * HEAT_OPACITY * heat).astype(np.uint8)
        return png_url(np.dstack([colours[..., ::-1], opacity]))

    def paths(self) -> list[dict[str, Any]]:
        """In the order of their tracks."""
        return [path for *_, path in sorted(self._longest, key=lambda kept: kept[1])]

    def _keep(self, path: Trajectory) -> None:
        if not path.is_journey:
            return
        self.journeys += 1
        points = [*path.points[:: math.ceil(len(path.points) / MOST_PATH_POINTS)], path.last]
        described = {
            "track": path.track,
            "start": round(path.start.time, 3),
            "end": round(path.end.time, 3),
            "colour": "#" + bytes(path.colour).hex(),
            "points": " ".join(f"{x + 0.5:.0f},{y + 0.5:.0f}" for x, y in points),
        }
        add = heapq.heappush if len(self._longest) < MOST_PATHS else heapq.heappushpop
        add(self._longest, (path.length, path.track, described))
