"""A stretch of records as two compressed tables of integers.

A row for every frame and sighting would take five times the room, and much longer to read.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from niidmsl_cli.imaging.pose import STILL, Pose
from niidmsl_cli.tracking.records import (
    POSE_DECIMALS,
    POSITION_DECIMALS,
    TIME_DECIMALS,
    Box,
    Record,
    Sighting,
)

# Each column is stored multiplied by its entry here.
_FRAME_SCALES = 10.0 ** np.array([0, TIME_DECIMALS, 0, 0, *[POSE_DECIMALS] * 6])
_SIGHTING_SCALES = 10.0 ** np.array([0, 0, 0, TIME_DECIMALS, *[0] * 5, *[POSITION_DECIMALS] * 2, 0])
_WORD = np.dtype("<i8")
COMPRESSION = 3


def encode(records: Sequence[Record]) -> tuple[bytes, bytes]:
    """The frames and the sightings."""
    frames = [(*one[:2], one.scene or 0, one.open_frames, *one.pose.terms) for one in records]
    sightings = [
        (track, record.frame, frame, time, *box, area, cx, cy, is_moving)
        for record in records
        for frame, time, track, box, area, cx, cy, is_moving in record.sightings
    ]
    sightings.sort()  # one object changes little from frame to frame
    return _pack(frames, _FRAME_SCALES), _pack(sightings, _SIGHTING_SCALES)


def decode(frames: bytes, sightings: bytes) -> Iterator[Record]:
    known: dict[int, list[Sighting]] = defaultdict(list)
    for track, at, frame, time, *box, area, cx, cy, moves in _unpack(sightings, _SIGHTING_SCALES):
        known[at].append(Sighting(frame, time, track, Box(*box), area, cx, cy, bool(moves)))
    pose = STILL
    for frame, time, scene, open_frames, *terms in _unpack(frames, _FRAME_SCALES):
        pose = pose if tuple(terms) == pose.terms else Pose(tuple(terms))
        yield Record(frame, time, scene or None, pose, open_frames, known.get(frame, []))


def _pack(rows: Sequence[tuple[float, ...]], scales: np.ndarray) -> bytes:
    table = (np.array(rows, float).reshape(-1, len(scales)) * scales).round().astype(_WORD)
    steps = np.diff(table, axis=0, prepend=0).astype(_WORD)
    # With the sign in the lowest bit, the high bytes of small steps are all zero.
    folded = (steps << 1) ^ (steps >> 63)
    return zlib.compress(folded.view(np.uint8).T.tobytes(), COMPRESSION)


def _unpack(packed: bytes, scales: np.ndarray) -> Iterator[tuple]:
    planes = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(8 * len(scales), -1)
    folded = planes.T.copy().view(_WORD)
    table = ((folded >> 1) ^ -(folded & 1)).cumsum(axis=0)
    columns = (
        one if scale == 1 else one / scale for one, scale in zip(table.T, scales, strict=True)
    )
    return zip(*(column.tolist() for column in columns), strict=True)
