"""What the content of two files shows: a repeat, a continuation, or another view."""

from collections.abc import Iterator
from copy import copy
from itertools import islice, zip_longest

import cv2
import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.video.file import VideoFile

# Pictures are compared at this size, which averages out most of the noise of coding.
THUMBNAIL = (64, 48)
# Frames. If this many match one for one, the two files are in step.
MOST_COMPARED = 300
# Grey levels of a thumbnail's pixel. Noise and keyframes change it by less.
LEAST_MOTION = 10.0
# A repeat differs from its original by less than this share of the change from frame to frame.
REPEAT_MISMATCH = 1 / 3
# Frames on each side of a joint, which tell how fast the picture usually changes.
JOINT_FRAMES = 8
# The mean change, in grey levels, that a new keyframe may bring to a still picture.
KEYFRAME_CHANGE = 2.0
# The correlation of fine detail. Two views of one yard reach 0.25; one view keeps about 0.5.
SAME_VIEW = 0.4
# One recorder's channels share the black lines around their pictures.
INTERIOR = np.s_[3:-3, 3:-3]


def repeated_packets(earlier: VideoFile, later: VideoFile, may_be_copy: bool) -> int | None:
    """The frame of one file from which the next holds the very same video."""
    first, second = earlier.timeline, later.timeline
    sizes = second.sizes[second.undecodable_start :]

    def fits(packet: int) -> bool:
        # The first packet of a file may also carry the codec's headers.
        shared = first.sizes[packet:][: len(sizes)]
        is_telling = len(shared) > 2 or shared[0] == sizes[0]
        return is_telling and np.array_equal(shared[1:], sizes[1 : len(shared)])

    found = list(filter(fits, first.keyframes.tolist()))
    if may_be_copy and np.array_equal(first.sizes, second.sizes):
        found = found[:1]
    elif len(found) > 1:
        found = [packet for packet in found if first.sizes[packet] == sizes[0]]
    if len(found) != 1:
        return None
    frame = int(first.frame_of_packet[found[0]])
    if frame < 0 or not (frame or may_be_copy):
        return None
    # A still picture gives the same packets at any time, but for the noise in its keyframes.
    own, other = _thumbnails(earlier, frame - 1, frame + 1), _thumbnails(later, 0, 1)
    if not len(other) or [np.array_equal(one, other[0]) for one in own] not in ([0, 1], [1]):
        return None
    count = min(len(first.sizes) - found[0], len(sizes))
    pairs = zip_longest(
        _packet_data(earlier, found[0], count), _packet_data(later, second.undecodable_start, count)
    )
    try:
        return frame if all(a == b for a, b in islice(pairs, 1, None)) else None
    except InputError:
        return None


def repeated_pictures(earlier: VideoFile, later: VideoFile, near: range) -> int | None:
    """The frame of one file from which the next shows the same moments, encoded anew.

    Different moments of a still scene look alike, so only motion that matches is evidence.
    """
    head = _thumbnails(later, 0, min(earlier.timeline.frames - near.start, MOST_COMPARED))
    changes = np.abs(np.diff(head, axis=0, prepend=head[:1])).max(axis=(1, 2))
    motion = np.maximum.accumulate(changes)
    if not len(head) or motion[-1] < LEAST_MOTION:
        return None
    tail = _thumbnails(earlier, near.start, near.stop + len(head))

    def matches(shift: int) -> bool:
        shared = tail[shift:][: len(head)]
        most = motion[len(shared) - 1]
        errors = (cv2.norm(a, b, cv2.NORM_INF) for a, b in zip(shared, head, strict=False))
        return most >= LEAST_MOTION and all(error < REPEAT_MISMATCH * most for error in errors)

    # Motion that recurs, such as a blinking lamp, matches more than once.
    found = list(filter(matches, range(min(len(near), len(tail)))))
    return near[found[0]] if len(found) == 1 else None


def carries_on(earlier: VideoFile, later: VideoFile) -> bool:
    """Whether the picture changes about as little between the files as within them."""
    tail, head = _joint(earlier, later, JOINT_FRAMES)
    if not (len(tail) and len(head)):
        return False
    changes = np.abs(np.diff(np.concatenate([tail, head]), axis=0)).mean(axis=(1, 2))
    usual = np.delete(changes, len(tail) - 1).max(initial=0)
    return bool(changes[len(tail) - 1] <= 2 * usual + KEYFRAME_CHANGE)


def is_same_view(earlier: VideoFile, later: VideoFile) -> bool:
    """Whether the files show the same edges, whatever the light, or one carries on."""
    pictures = np.concatenate(_joint(earlier, later, 1))
    edges = [(one - cv2.GaussianBlur(one, (0, 0), 2))[INTERIOR] for one in pictures]
    if not edges or cv2.matchTemplate(edges[0], edges[-1], cv2.TM_CCOEFF_NORMED).item() > SAME_VIEW:
        return True
    return carries_on(earlier, later)


def _joint(earlier: VideoFile, later: VideoFile, count: int) -> tuple[np.ndarray, np.ndarray]:
    end = earlier.timeline.frames
    return _thumbnails(earlier, end - count, end), _thumbnails(later, 0, count)


def _thumbnails(file: VideoFile, first: int, end: int) -> np.ndarray:
    """(frames, height, width) in grey, up to the first frame that cannot be read."""
    file = copy(file)  # Reading settles a file's colours, which must wait for the first file's.
    wanted = np.arange(max(first, 0), min(end, file.timeline.frames))
    found: list[np.ndarray] = []
    try:
        for index, raster in file.rasters(wanted, lambda _: None, None):
            if index != wanted[len(found)]:
                break
            assert file.converter
            pixels = raster.pixels(file.converter.format, max(raster.size[0] // 640 * 2, 1))
            small = cv2.resize(pixels.astype(np.float32), THUMBNAIL, interpolation=cv2.INTER_AREA)
            found.append(np.atleast_3d(small).mean(axis=2))
    except InputError:
        found.clear()  # Whoever reads its frames reports that.
    return np.array(found, np.float32).reshape(-1, *THUMBNAIL[::-1])


def _packet_data(file: VideoFile, first: int, count: int) -> Iterator[bytes | None]:
    packets = file.packets(first, first + count)
    return (packet and bytes(packet) for position, _, packet in packets if position >= first)
