"""What is measured of each frame. Events and tables are made from these alone.

Positions are in the pixels of the frame's own mask. Its pose places them on its scene.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol, Self

from niidmsl_cli.imaging.pose import STILL, Pose
from niidmsl_cli.media.time.clock import Clock

# Records are rounded to these decimals as they are made, so that they are stored without loss.
TIME_DECIMALS, POSITION_DECIMALS, POSE_DECIMALS = 6, 2, 4


class Moment(NamedTuple):
    frame: int
    time: float


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def gap(self, other: Self) -> int:
        """The pixels between two boxes; negative if they overlap."""
        across = max(self.x - other.x - other.width, other.x - self.x - self.width)
        down = max(self.y - other.y - other.height, other.y - self.y - self.height)
        return max(across, down)

    def surrounds(self, other: Self) -> bool:
        """Without touching it."""
        return (
            self.x < other.x
            and self.y < other.y
            and other.x + other.width < self.x + self.width
            and other.y + other.height < self.y + self.height
        )

    def share_of(self, other: Self) -> float:
        """How much of the other box lies within this one."""
        across = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        down = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        return max(across, 0) * max(down, 0) / (other.width * other.height)


class Sighting(NamedTuple):
    """One object in one frame."""

    frame: int
    time: float
    track: int
    box: Box
    area: int
    cx: float
    cy: float
    is_moving: bool


type State = Literal["present", "put down", "parked", "gone", "appeared"]


class Change(NamedTuple):
    """News of a place at which something is still.

    The object there was `present` when its scene first showed, has been `put down`, has `parked`
    by itself, has `gone`, or `appeared` as the scene changed and is in no mask.
    """

    place: int
    state: State
    since: Moment
    box: Box
    area: int
    track: int | None
    crop: bytes = b""  # JPEG


class Crop(NamedTuple):
    """A small picture of a track. It replaces an earlier one of the same `rank`."""

    track: int
    rank: int  # 0 is from about when it was largest, and the others are from set ages
    box: Box  # where it is, in per cent of the picture
    jpeg: bytes


class Origin(Protocol):
    """Where a camera's frames came from, and when."""

    @property
    def clock(self) -> Clock: ...

    def place_of(self, number: int, time: float) -> tuple[str, float] | tuple[None, None]: ...


class Record(NamedTuple):
    """What became known with one frame.

    A track is reported once it is believed, so its first sightings are of earlier frames.
    """

    frame: int
    time: float
    scene: int | None = 1  # None if the frame has no usable picture
    pose: Pose = STILL  # in the pixels of the mask
    open_frames: int = 0  # how many, up to this one, may still gain sightings
    sightings: Sequence[Sighting] = ()  # by track, and then by frame
    ended: Sequence[int] = ()  # the tracks that will not be seen again
    changes: Sequence[Change] = ()
    crops: Sequence[Crop] = ()


class Recorded(Protocol):
    """A frame's record, with or without its pixels."""

    @property
    def record(self) -> Record: ...
