"""How each of a recording's files follows the one before it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from niidmsl_cli.media.recording.evidence import carries_on, repeated_packets, repeated_pictures
from niidmsl_cli.media.recording.readings import Reading, camera_words
from niidmsl_cli.media.video.file import VideoFile

# Seconds. Names and tags are rounded, so files that seem this far apart may touch.
JOINT_TOLERANCE = 1.05
# The share of a long file's length by which a camera's rate drifts from the one that it states.
DRIFT = 0.005


@dataclass(slots=True)
class Joint:
    earlier: VideoFile
    later: VideoFile
    step: float  # Seconds from the one's first frame to the other's, by their stated times.
    tolerance: float
    repeat: int | None = None  # The frame of the earlier file from which the later repeats it.
    is_part: bool = False  # The later file states the same time, but carries on.

    @property
    def frames_between(self) -> int:
        return self.earlier.timeline.frames if self.repeat is None else self.repeat

    @property
    def repeated(self) -> int:
        return min(self.earlier.timeline.frames - self.frames_between, self.later.timeline.frames)

    @property
    def is_copy(self) -> bool:
        return self.repeated == self.later.timeline.frames

    @property
    def gap(self) -> float:
        """The seconds for which there is no footage; negative if there is more than fits."""
        played = self.earlier.duration if self.repeat is None else self.earlier.times[self.repeat]
        return self.step - float(played)

    @property
    def fits(self) -> bool:
        return abs(self.gap) <= self.tolerance

    @property
    def overruns(self) -> bool:
        return -self.gap > max(self.tolerance, DRIFT * self.earlier.duration)


def find_joints(readings: Mapping[VideoFile, Reading]) -> list[Joint]:
    """In order of time. A file that is wholly a repeat is not the earlier one of any joint."""
    files = sorted(readings, key=lambda file: readings[file].instant)
    joints: list[Joint] = []
    earlier, played = files[0], 0.0  # The length of the parts that come before it.
    for later in files[1:]:
        step = readings[later].instant - readings[earlier].instant
        joint = join(earlier, later, step - played, readings[later].resolution)
        is_alike = camera_words(readings[earlier].series) == camera_words(readings[later].series)
        if not step and is_alike and joint.repeat is None and carries_on(earlier, later):
            joint.step, joint.is_part = earlier.duration, True
        joints.append(joint)
        if not joint.is_copy:
            earlier, played = later, (played + earlier.duration) * joint.is_part
    return joints


def join(earlier: VideoFile, later: VideoFile, step: float, resolution: float) -> Joint:
    """The stated times only say where to look for a repeat. The content must show it."""
    tolerance = max(resolution - JOINT_TOLERANCE, JOINT_TOLERANCE)
    joint = Joint(earlier, later, step + later.lead - earlier.lead, tolerance)
    if -joint.gap > later.period / 2:
        joint.repeat = repeated_packets(
            earlier, later, may_be_copy=step < min(tolerance, -joint.gap)
        )
    if joint.repeat is None and -joint.gap > tolerance:
        near = np.searchsorted(earlier.times, [joint.step - tolerance, joint.step + tolerance])
        joint.repeat = repeated_pictures(earlier, later, range(*near))
    return joint
