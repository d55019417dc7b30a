"""A Matroska video of PNG frames, for masks and probabilities.

PyAV refuses PNG frames in Matroska, although FFmpeg reads and writes that pairing, so the few
elements that such a file needs (RFC 9559) are written here. The lossless codecs that it allows
take 4.6 ms (x264) and 7.9 ms (FFV1) for a 1080p mask, and all the rest of a default run about 8.
"""

import struct
from fractions import Fraction
from pathlib import Path

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.media.images.stills import writing
from niidmsl_cli.media.write.video import TimedWriter

MICROSECONDS = 1_000_000
ELEMENT_IDS = {
    **{"EBML": 0x1A45DFA3, "DocType": 0x4282, "DocTypeVersion": 0x4287, "Void": 0xEC},
    **{"DocTypeReadVersion": 0x4285, "Segment": 0x18538067},
    **{"SeekHead": 0x114D9B74, "Seek": 0x4DBB, "SeekID": 0x53AB, "SeekPosition": 0x53AC},
    **{"Info": 0x1549A966, "TimestampScale": 0x2AD7B1, "Duration": 0x4489},
    **{"MuxingApp": 0x4D80, "WritingApp": 0x5741},
    **{"Tracks": 0x1654AE6B, "TrackEntry": 0xAE, "TrackNumber": 0xD7, "TrackUID": 0x73C5},
    **{"TrackType": 0x83, "DefaultDuration": 0x23E383, "CodecID": 0x86, "CodecPrivate": 0x63A2},
    **{"Video": 0xE0, "PixelWidth": 0xB0, "PixelHeight": 0xBA},
    **{"DisplayWidth": 0x54B0, "DisplayHeight": 0x54BA, "DisplayUnit": 0x54B2},
    **{"Cluster": 0x1F43B675, "Timestamp": 0xE7, "SimpleBlock": 0xA3},
    **{"Cues": 0x1C53BB6B, "CuePoint": 0xBB, "CueTime": 0xB3, "CueTrackPositions": 0xB7},
    **{"CueTrack": 0xF7, "CueClusterPosition": 0xF1},
}
UNKNOWN_SIZE = 2**56 - 1
KEYFRAME_OF_TRACK_ONE = b"\x81\x00\x00\x80"
UNIT_ASPECT_RATIO = 3


class PngVideoWriter(TimedWriter):
    """Each frame goes to the file at once, so what was written plays even after a kill."""

    def __init__(self, path: Path, format: Format) -> None:
        super().__init__(format, Fraction(1, MICROSECONDS))
        self._path = path
        self._format = format
        self._cues = bytearray()
        self._next_cue = 0
        with writing(path):
            self._file = path.open("wb")
            self._file.write(self._head(None))
        self._segment_start = self._file.tell() - len(self._metadata(None))

    def write(self, png: bytes, time: float) -> None:
        stamp = self._stamp(time)
        if stamp >= self._next_cue:
            self._next_cue = stamp + MICROSECONDS
            place = _elements(CueTrack=1, CueClusterPosition=self._position())
            self._cues += _elements(CuePoint=_elements(CueTime=stamp, CueTrackPositions=place))
        block = _elements(Timestamp=stamp, SimpleBlock=KEYFRAME_OF_TRACK_ONE + png)
        with writing(self._path):
            self._file.write(_elements(Cluster=block))
            self._file.flush()

    def _finish(self) -> None:
        with writing(self._path), self._file:
            if self._cues:
                cues_at = self._position()
                self._file.write(_elements(Cues=bytes(self._cues)))
                head = self._head(cues_at, self._position())
                self._file.seek(0)
                self._file.write(head)

    def _position(self) -> int:
        return self._file.tell() - self._segment_start

    def _head(self, cues_at: int | None, segment_size: int = UNKNOWN_SIZE) -> bytes:
        """All that precedes the frames. It is as long before the end is known as after."""
        kind = _elements(DocType=b"matroska", DocTypeVersion=4, DocTypeReadVersion=2)
        return _elements(EBML=kind) + _opening("Segment", segment_size) + self._metadata(cues_at)

    def _metadata(self, cues_at: int | None) -> bytes:
        seek = _elements(SeekID=ELEMENT_IDS["Cues"].to_bytes(4), SeekPosition=cues_at or 0)
        seek_head = _elements(SeekHead=_elements(Seek=seek))
        duration = _elements(Duration=struct.pack(">d", self._last_stamp + self._period))
        if cues_at is None:
            seek_head, duration = _blank(seek_head), _blank(duration)
        info = _elements(TimestampScale=1000, MuxingApp=b"niidmsl", WritingApp=b"niidmsl")
        return seek_head + _elements(Info=info + duration, Tracks=_track(self._format))


def _track(format: Format) -> bytes:
    width, height = format.width, format.height
    shape = format.pixel_aspect * width / height
    video = _elements(
        PixelWidth=width,
        PixelHeight=height,
        DisplayWidth=shape.numerator,
        DisplayHeight=shape.denominator,
        DisplayUnit=UNIT_ASPECT_RATIO,
    )
    bitmap_info = struct.pack("<IiiHH4s20x", 40, width, height, 1, 24, b"MPNG")
    entry = _elements(
        TrackNumber=1,
        TrackUID=1,
        TrackType=1,
        DefaultDuration=round(10**9 / format.rate),
        CodecID=b"V_MS/VFW/FOURCC",
        CodecPrivate=bitmap_info,
        Video=video,
    )
    return _elements(TrackEntry=entry)


def _elements(**contents: int | bytes) -> bytes:
    """Numbers and sizes always take eight bytes, so that they can be filled in later."""
    bodies = {name: c.to_bytes(8) if isinstance(c, int) else c for name, c in contents.items()}
    return b"".join(_opening(name, len(body)) + body for name, body in bodies.items())


def _opening(name: str, size: int) -> bytes:
    return ELEMENT_IDS[name].to_bytes(4).lstrip(b"\0") + b"\x01" + size.to_bytes(7)


def _blank(element: bytes) -> bytes:
    return _elements(Void=bytes(len(element) - len(_opening("Void", 0))))
