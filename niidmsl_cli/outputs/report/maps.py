"""Each scene's picture and heat map, as the page's script takes them."""

from collections import Counter
from typing import Any

import cv2
import numpy as np

from niidmsl_cli.events.answer import Answer
from niidmsl_cli.outputs.backdrops import read_backdrop, size_within
from niidmsl_cli.outputs.report.pictures import jpeg_url, png_url

MAP_SIDE, SMALL_MAP_SIDE = 960, 400
LARGE_MAPS, MOST_MAPS = 8, 100  # of a camera's scenes, those with the most tracks first
HEAT_LEVELS = 32  # few enough for a small PNG
HEAT_OPACITY = 0.6


def scene_maps(answer: Answer) -> list[dict[str, Any]]:
    """The scene that the page opens on comes first."""
    frames, tracks = Counter[int](), Counter(path.scene for path in answer.paths)
    for shot in answer.coverage.shots:
        frames[shot.scene or 0] += shot.frames
    scenes = sorted(filter(None, frames), key=lambda one: (-tracks[one], -frames[one], one))
    format, maps = answer.camera.format, list[dict[str, Any]]()
    for scene in scenes[:MOST_MAPS]:
        side = MAP_SIDE if len(maps) < LARGE_MAPS else SMALL_MAP_SIDE
        picture = jpeg_url(read_backdrop(answer.camera, scene, size_within(format.shape, side)))
        maps.append({"number": scene, "picture": picture, "heat": _heat(answer.heat.of(scene))})
    return maps


def _heat(counts: np.ndarray | None) -> str | None:
    """On a logarithmic scale."""
    if counts is None or not counts.any():
        return None
    heat = np.ceil(np.log1p(counts) / np.log1p(counts.max()) * HEAT_LEVELS) / HEAT_LEVELS
    colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)
    opacity = (255 * HEAT_OPACITY * heat).astype(np.uint8)
    return png_url(np.dstack([colours[..., ::-1], opacity]))
