"""What an event is."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from niidmsl_cli.imaging.pose import STILL, Pose
from niidmsl_cli.tracking.records import Box

MOST_LISTED = 10_000  # events, and objects, in a report: each takes about 3 kB with its picture

Kind = Literal["motion", "left", "removed"]
Phase = Literal["start", "end"]


@dataclass(slots=True)
class Event:
    """Both ends are included. `box` and `track` are those of its main object at `peak_frame`.

    A left or removed event runs from when that happened until it was recognised.
    """

    number: int  # 0 until the event is certain
    start_frame: int
    start_time: float
    end_frame: int = 0
    end_time: float = 0.0
    duration: float = 0.0  # includes the time for which the last frame is shown
    peak_frame: int = 0
    peak_area: int = 0
    kind: Kind = "motion"
    box: Box = Box(0, 0, 0, 0)  # noqa: RUF009
    track: int | None = None
    thumbnail: bytes = field(default=b"", repr=False)  # JPEG, unless its track's will do
    clip: str | None = None  # its file, within the camera's folder
    start_clock: datetime | None = None  # the time of day, if it is known
    end_clock: datetime | None = None
    file: str | None = None  # the source file in which it starts
    file_time: float | None = None  # seconds into that file
    label: str | None = None  # of its main object, if the tracks are classified
    scene: int | None = None
    pose: Pose = field(default=STILL, repr=False)  # of the frame that `box` is in
    clip_start: float = 0.0  # the time of its clip's first frame
