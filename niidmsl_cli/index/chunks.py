"""A stretch of records as two compressed tables of integers.

A row for every frame and sighting would take five times the room, and much longer to read.
"""

import zlib
from collections.abc import Sequence

import cv2
import numpy as np

from niidmsl_cli.index.blocks import Columns
from niidmsl_cli.tracking.records import POSE_DECIMALS, POSITION_DECIMALS, TIME_DECIMALS, Record

# Each column is stored multiplied by its entry here.
_FRAME_SCALES = 10.0 ** np.array([0, TIME_DECIMALS, 0, 0, 0, *[POSE_DECIMALS] * 6])
_SIGHTING_SCALES = 10.0 ** np.array([0, 0, 0, TIME_DECIMALS, *[0] * 5, *[POSITION_DECIMALS] * 2, 0])
_WORD = np.dtype("<i8")
COMPRESSION = 3


def encode(records: Sequence[Record], takes: Sequence[int]) -> tuple[bytes, bytes]:
    """The frames and the sightings."""
    frames = [
        (*one[:2], one.scene or 0, one.open_frames, take, *one.pose.terms)
        for one, take in zip(records, takes, strict=True)
    ]
    sightings = [
        (track, record.frame, frame, time, *box, area, cx, cy, is_moving)
        for record in records
        for frame, time, track, box, area, cx, cy, is_moving in record.sightings
    ]
    sightings.sort()  # one object changes little from frame to frame
    return _pack(frames, _FRAME_SCALES), _pack(sightings, _SIGHTING_SCALES)


def decode_frames(chunks: Sequence[bytes]) -> Columns:
    frame, time, scene, open_frames, take, *_ = table = _unpack(chunks, len(_FRAME_SCALES))
    return Columns(
        frame=frame,
        time=time / 10**TIME_DECIMALS,
        scene=scene,
        open_frames=open_frames,
        take=take,
        pose=table[5:].T / 10**POSE_DECIMALS,
    )


def decode_sightings(chunks: Sequence[bytes]) -> Columns:
    """By track, and then by frame. Each became known with the frame `known`."""
    table = _unpack(chunks, len(_SIGHTING_SCALES))
    table = table.take(table[0].argsort(kind="stable"), axis=1)
    track, known, frame, time, *_, area, cx, cy, is_moving = table
    return Columns(
        track=track,
        known=known,
        frame=frame,
        time=time / 10**TIME_DECIMALS,
        box=table[4:8].T,
        area=area,
        cx=cx / 10**POSITION_DECIMALS,
        cy=cy / 10**POSITION_DECIMALS,
        is_moving=is_moving > 0,
    )


def _pack(rows: Sequence[tuple[float, ...]], scales: np.ndarray) -> bytes:
    table = (np.array(rows, float).reshape(-1, len(scales)) * scales).round().astype(_WORD)
    steps = np.diff(table, axis=0, prepend=0).astype(_WORD)
    # With the sign in the lowest bit, the high bytes of small steps are all zero.
    folded = (steps << 1) ^ (steps >> 63)
    return zlib.compress(folded.view(np.uint8).T.tobytes(), COMPRESSION)


def _unpack(chunks: Sequence[bytes], columns: int) -> np.ndarray:
    """(columns, rows)."""
    tables = [np.empty((columns, 0), _WORD)]
    for packed in chunks:
        planes = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(8 * columns, -1)
        if planes.size:
            folded = cv2.transpose(planes).view(_WORD)  # several times as fast as NumPy's
            tables.append(((folded >> 1) ^ -(folded & 1)).cumsum(axis=0).T)
    return np.concatenate(tables, axis=1)
