"""The noise that the page shows: each view's at its camera's busiest frame, grouped by fit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from niidmsl_cli.outputs.components import Component
from niidmsl_cli.outputs.report.highlights import Exhibit
from niidmsl_cli.outputs.report.summary import CameraReport

COLOURS = 8  # in the style sheet

type Key = tuple[float, int]  # a component's variance, and its number at the top level


class View(NamedTuple):
    camera: CameraReport
    name: str
    exhibit: Exhibit
    maps: dict[Key, tuple[Component, str]]


@dataclass
class Fit:
    """Views that have components in common. A refit gives a camera new ones."""

    views: list[View] = field(default_factory=list)

    @property
    def keys(self) -> list[Key]:
        return sorted({key for view in self.views for key in view.maps})

    def colour(self, key: Key) -> str:
        """The CSS class that marks a component wherever it appears."""
        return f"colour{self.keys.index(key) % COLOURS}"

    def colours(self, view: View) -> list[str]:
        return list(map(self.colour, view.maps))


def find_fits(cameras: Sequence[CameraReport]) -> list[Fit]:
    fits: list[Fit] = []
    for camera in cameras:
        if not (exhibit := camera.highlights and camera.highlights.exhibit):
            continue
        for name, mixture in exhibit.noise.items():
            keys = zip(mixture.variances.tolist(), mixture.shared.tolist(), strict=True)
            own = (pair for pair in exhibit.maps if pair[0].view == name)
            view = View(camera, name, exhibit, dict(zip(keys, own, strict=True)))
            # The widest is the same in every fit that adds one for objects.
            shared = list(view.maps)[:-1] or view.maps
            if not (fit := next((one for one in fits if set(shared) & set(one.keys)), None)):
                fits.append(fit := Fit())
            fit.views.append(view)
    return fits
