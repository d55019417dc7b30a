"""What a TIFF file says about its axes, its channels and its calibration."""

import json
import math
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

import numpy as np
lazy from tifffile import TiffFile, TiffPage

from niidmsl_cli.errors import UsageError
from niidmsl_cli.media.images.ome import OmeImage, find_image

Plane = int | str | None  # of a stack with depth: from 1, or "max"

_MINISBLACK = 1
_SECONDS = {
    **{"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "msec": 1e-3},
    **{"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60},
    **{"h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400},
}
_MICROMETRES = {
    **{"pm": 1e-6, "å": 1e-4, "nm": 1e-3, "um": 1, "µm": 1, "micron": 1},
    **{"mm": 1e3, "cm": 1e4, "m": 1e6, "meter": 1e6, "in": 25400, "inch": 25400},
}


@dataclass(frozen=True)
class Description:
    # The sizes of T, Z and C among the pages, slowest first. Q is an axis without a name.
    axes: list[tuple[str, int]] = field(default_factory=list)
    names: list[str | None] = field(default_factory=list)  # of the channels
    interval: float | None = None  # seconds
    pixel_size: tuple[float, float] | None = None  # micrometres across and down
    has_sample_channels: bool = False  # a pixel's samples are sensors, not colours
    ome: OmeImage | None = None

    @property
    def rate(self) -> float | None:
        """Within the range of --fps."""
        return min(max(1 / self.interval, 1e-5), 1e4) if self.interval else None


UNSTATED = Description()


def describe(file: TiffFile) -> Description:
    first = file.pages.first
    if first.is_ome and (image := find_image(file)):
        return _ome(first, image)
    if first.is_imagej:
        return _imagej(first, file.imagej_metadata or {})
    if not (first.is_shaped and first.description.startswith("{")):
        return Description(has_sample_channels=_has_grey_samples(first))
    stated = json.loads(first.description)
    letters = stated.get("axes", "").upper()
    letters = letters if len(letters) == len(stated["shape"]) else "Q" * len(stated["shape"])
    axes = [(one, size) for one, size in zip(letters, stated["shape"], strict=True) if size > 1]
    count = len(axes) - sum(size > 1 for size in first.shape)
    within = dict(axes[count:])
    is_planar = first.axes.startswith("S") and "C" in within
    return Description(
        [(one if one in "TZC" else "Q", size) for one, size in axes[:count]],
        has_sample_channels=is_planar or _has_grey_samples(first),
    )


def chosen_planes(label: str, depth: int, plane: Plane) -> list[int]:
    """Positions along the depth, whose brightest value makes the frame."""
    if depth == 1 or plane == "max":
        return list(range(depth))
    if not isinstance(plane, int) or plane > depth:
        raise UsageError(
            f"{label}: has {depth} planes in depth; choose one with --plane 1 to --plane {depth}, "
            "or their maximum projection with --plane max"
        )
    return [plane - 1]


def _has_grey_samples(page: TiffPage) -> bool:
    is_grey = page.photometric == _MINISBLACK
    # Three samples are RGB that was not declared, and an extra one may be declared as alpha.
    is_picture = page.samplesperpixel in (1, 3) or any(page.extrasamples)
    return is_grey and not is_picture


def _imagej(first: TiffPage, stated: dict[str, Any]) -> Description:
    keys = {"T": "frames", "Z": "slices", "C": "channels"}
    axes = [(axis, stated[key]) for axis, key in keys.items() if key in stated]
    across, down = (first.tags.valueof(f"{axis}Resolution", (0, 1)) for axis in "XY")
    unit = stated.get("unit")
    sizes = [
        _measure(length / pixels if pixels else 0, name, _MICROMETRES)
        for (pixels, length), name in ((across, unit), (down, stated.get("yunit", unit)))
    ]
    return Description(
        axes or [("Q", stated.get("images", 1))],
        interval=_measure(stated.get("finterval"), stated.get("tunit", "s"), _SECONDS),
        pixel_size=_pair(*sizes),
    )


def _ome(first: TiffPage, image: OmeImage) -> Description:
    pixels, stated = image.pixels, image.pixels.attrib
    interval = _measure(stated.get("TimeIncrement"), stated.get("TimeIncrementUnit", "s"), _SECONDS)
    across, down = (
        _measure(stated.get(key), stated.get(f"{key}Unit", "µm"), _MICROMETRES)
        for key in ("PhysicalSizeX", "PhysicalSizeY")
    )
    return Description(
        image.axes,
        [channel.get("Name") for channel in pixels.findall("{*}Channel")],
        interval or _usual_interval(pixels),
        _pair(across, down),
        _has_grey_samples(first),
        image,
    )


def _usual_interval(pixels: ElementTree.Element) -> float | None:
    """From the time of each plane, which is all that some microscopes write."""
    times = {
        int(plane.get("TheT", 0)): seconds
        for plane in pixels.findall("{*}Plane")
        if plane.get("TheZ") == plane.get("TheC") == "0"
        if (seconds := _measure(plane.get("DeltaT"), plane.get("DeltaTUnit", "s"), _SECONDS))
    }
    steps = [times[n + 1] - time for n, time in times.items() if n + 1 in times]
    return _measure(np.median(steps), "s", _SECONDS) if steps else None


def _measure(value: Any, unit: Any, units: dict[str, float]) -> float | None:
    """None unless it is a positive number of a known unit."""
    name = str(unit).lower().replace("\\u00b5", "µ").replace("\N{GREEK SMALL LETTER MU}", "µ")
    try:
        measure = float(value) * units.get(name, units.get(name.removesuffix("s"), 0))
    except TypeError, ValueError:
        return None
    return measure if 0 < measure < math.inf else None


def _pair(across: float | None, down: float | None) -> tuple[float, float] | None:
    return (across, down or across) if across else None
