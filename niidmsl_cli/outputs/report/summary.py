"""A finished job as plain data, and the files that list it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from niidmsl_cli.events.answer import Answer
from niidmsl_cli.events.lines import DIRECTIONS
from niidmsl_cli.events.types import Event
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.media.time.clock import Clock, iso
from niidmsl_cli.outputs.tables import EVENT_COLUMNS, event_record
from niidmsl_cli.outputs.text import plain, write_csv, write_json
from niidmsl_cli.scene.types import Model, Stretch
lazy from niidmsl_cli.outputs.components import input_units
lazy from niidmsl_cli.scene.multiview.channels import sensor_models

if TYPE_CHECKING:  # a dataclass resolves even lazy imports, and a query has no use for the engine
    from niidmsl_cli.outputs.report.highlights import Shown
    from niidmsl_cli.scoring import Scorer
    from niidmsl_cli.solver import Mixture

FORMAT_VERSION = 1


@dataclass(frozen=True)
class ModelReport:
    rank: int
    iterations: int
    bounds: Sequence[float]
    noise: Mapping[str, Mixture]  # by view, in the input's units

    @classmethod
    def of_model(cls, model: Model, formats: Sequence[Format]) -> ModelReport:
        """Of each camera's commonest scene."""
        noise = {
            view: input_units(mixture, its_format)
            for camera, format in zip(model.cameras, formats, strict=True)
            for sensor, its_format in zip(sensor_models(camera), format.sensors, strict=True)
            for view, mixture in sensor.noise.items()
        }
        bounds = model.cameras[0].bounds
        return cls(max(camera.rank for camera in model.cameras), len(bounds), bounds, noise)

    def to_json(self) -> dict[str, Any]:
        return {
            "rank": self.rank,
            "iterations": self.iterations,
            "bound": self.bounds[-1] if len(self.bounds) else None,
            "bounds": self.bounds,
            "views": [
                {"name": view, "components": _components(mixture)}
                for view, mixture in self.noise.items()
            ],
        }


def _components(mixture: Mixture) -> list[dict[str, Any]]:
    rows = zip(count(1), mixture.weights, mixture.variances, mixture.shared, strict=False)
    return [dict(zip(("number", "weight", "variance", "shared"), row, strict=True)) for row in rows]


@dataclass(frozen=True)
class CameraReport:
    name: str
    frames: int
    format: Format
    events: Sequence[Event] = ()
    answer: Answer | None = None  # unless a stream's index could not be written
    scorer: Scorer | None = None
    highlights: Shown | None = None
    details: Mapping[str, Any] = field(default_factory=dict)  # further keys for report.json
    offset: float = 0.0  # added to its times to place it among the other cameras
    clock: Clock = field(default_factory=Clock)
    scenes: Sequence[Stretch] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "frames": self.frames,
            "width": self.format.width,
            "height": self.format.height,
            **self.details,
            "start_clock": iso(self.clock.at(0)),
            "offset": self.offset,
            "scenes": [asdict(stretch) | {"usable": stretch.usable} for stretch in self.scenes],
            "events": len(self.events),
            "scores": self.scorer.scores() if self.scorer else None,
            **(_totals(self.answer) if self.answer else {}),
        }

    def scene_at(self, frame: int) -> int | None:
        shown = (one.scene for one in self.scenes if one.first_frame <= frame <= one.last_frame)
        return next(shown, None)


def _totals(answer: Answer) -> dict[str, Any]:
    layout = answer.question.layout
    lines = {line.name: dict.fromkeys(DIRECTIONS, 0) for line in layout.lines}
    zones = {zone.name: {"visits": 0, "time_spent": 0.0} for zone in layout.zones}
    for (_, (name, direction, _)), tally in answer.tallies.items():
        if direction:
            lines[name][direction] += tally.count
        else:
            zones[name]["visits"] += tally.count
            zones[name]["time_spent"] = round(zones[name]["time_spent"] + tally.stay.seconds, 6)
    return {"tracks": len(answer.paths), "lines": lines, "zones": zones}


@dataclass(frozen=True)
class JobReport:
    command: str
    settings: Mapping[str, Any]
    timings: Mapping[str, float]
    warnings: Sequence[str]
    model: ModelReport | None  # a query has none
    cameras: Sequence[CameraReport] = ()
    details: Mapping[str, Any] = field(default_factory=dict)  # further keys for report.json

    def to_json(self) -> dict[str, Any]:
        """The content of report.json."""
        return plain(
            {
                "format_version": FORMAT_VERSION,
                "command": self.command,
                **self.details,
                "settings": self.settings,
                "timings": self.timings,
                "warnings": self.warnings,
                "model": self.model and self.model.to_json(),
                "cameras": [camera.to_json() for camera in self.cameras],
            }
        )


def write_report_json(path: Path, job: JobReport) -> None:
    write_json(path, job.to_json())


def write_events(path: Path, cameras: Sequence[CameraReport]) -> None:
    records = (event_record(camera.name, event) for camera in cameras for event in camera.events)
    write_csv(path, EVENT_COLUMNS, (record.values() for record in records))
