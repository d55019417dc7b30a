"""From masks to objects, their tracks and events.

`EventLog` turns each separation into an `Observation`, which the sinks here and in `report` take.
"""

from niidmsl_cli.events.clips import event_clips
from niidmsl_cli.events.log import EventLog, Phase
from niidmsl_cli.events.overlay import OverlayVideo
from niidmsl_cli.events.paths import Trajectories, Trajectory
from niidmsl_cli.events.regions import Box
from niidmsl_cli.events.types import Event, Observation

__all__ = [
    "Box",
    "Event",
    "EventLog",
    "Observation",
    "OverlayVideo",
    "Phase",
    "Trajectories",
    "Trajectory",
    "event_clips",
]
