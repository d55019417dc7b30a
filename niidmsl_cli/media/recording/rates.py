"""Correcting a frame rate that the times of a recording's files contradict."""

from collections.abc import Sequence
from fractions import Fraction
from statistics import median_high

from niidmsl_cli.media.recording.joints import Joint
from niidmsl_cli.media.recording.readings import Readings
from niidmsl_cli.media.recording.summer_time import is_repeated_hour

# A gap looks like a lower rate, so that is believed only of this many files in a row.
STEADY_FILES = 3


def correct_rate(joints: Sequence[Joint], readings: Readings) -> Fraction | None:
    """If file after file holds more than fits before the next, time them by their names.

    Returns the usual rate, if it has been corrected.
    """
    joints = [joint for joint in joints if not (joint.is_copy or joint.is_part)]
    overrunning = [
        joint
        for joint in joints
        if joint.overruns and joint.step > joint.tolerance
        if not is_repeated_hour(readings.of_file[joint.later].clock)
    ]
    is_confirmed = any(joint.repeated and joint.fits for joint in joints)
    if is_confirmed or len(overrunning) < max(2, len(joints) / 2):
        return None
    median = median_high(_rate([joint]) for joint in overrunning)
    rate = usual = _rate([joint for joint in overrunning if _suits(median, joint)])
    for index, joint in enumerate(joints):
        if _suits(usual, joint):
            rate = usual
        elif joint.step > joint.tolerance:
            own, run = _rate([joint]), joints[index : index + STEADY_FILES]
            is_steady = sum(_suits(own, one) for one in run) == STEADY_FILES or _suits(rate, joint)
            if joint.repeated or own > rate or (is_steady and joint.gap <= joint.tolerance):
                rate = own  # Many cameras change their rate with the light.
        joint.earlier.set_rate(rate)
    joints[-1].later.set_rate(rate)
    return usual


def _suits(rate: Fraction, joint: Joint) -> bool:
    # A rate that comes from one joint is itself off by the rounding of two names.
    return abs(joint.frames_between / float(rate) - joint.step) <= 2 * joint.tolerance


def _rate(joints: Sequence[Joint]) -> Fraction:
    frames = sum(joint.frames_between for joint in joints)
    return frames / Fraction(sum(joint.step for joint in joints)).limit_denominator(1000)
