"""Opening video with FFmpeg, and turning its frames into rasters."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import ColorRange, VideoReformatter

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.format import BT601, BT709, RED_AND_BLUE_WEIGHTS, UNSPECIFIED, Format
from niidmsl_cli.imaging.frame import Interleaved, Planar, Raster
from niidmsl_cli.media.limits import MAX_STORED_PIXELS, check_stored_size
from niidmsl_cli.media.listing import VIDEO_SUFFIXES
from niidmsl_cli.media.video.hevc import without_messages
from niidmsl_cli.media.video.packets import fraction
from niidmsl_cli.media.video.transport import Part

# Formats whose timestamps FFmpeg makes up.
UNTIMED_FORMATS = (
    *("h264", "hevc", "vvc", "av1", "obu", "h261", "h263", "vc1", "dirac", "dnxhd"),
    *("mjpeg", "mpjpeg", "jpeg_pipe", "png_pipe"),
)
# Only formats that hold their own frames. Playlists, concat lists and name patterns would make
# FFmpeg open other files and URLs. Sound formats are here to be recognised and refused.
SELF_CONTAINED_FORMATS = (
    *UNTIMED_FORMATS,
    *("mov", "matroska", "avi", "mpegts", "mpeg", "mpegvideo", "m4v", "ivf", "flv", "live_flv"),
    *("asf", "ogg", "nut", "mxf", "dv", "gif", "apng", "yuv4mpegpipe", "dhav", "ifv", "hxvs"),
    *("cine", "ser", "rm", "wtv", "swf", "nuv", "wav", "mp3", "flac", "aac"),
)
# A line of a playlist or a concat list: its heading, a URL, or the name of a video.
PLAYLIST_LINE = re.compile(
    r"^\W*(EXTM3U|ffconcat|MPD\b|playlist\b|asx\b|v=0|file\s|[a-z]+://)"
    rf"|({'|'.join(map(re.escape, sorted(VIDEO_SUFFIXES)))})['\"]?\s*$",
    re.IGNORECASE | re.MULTILINE | re.ASCII,
)
# These decoders patch over damage and flag the frame. Others stay silent unless told to fail.
CONCEALING_CODECS = frozenset({"h264", "mpeg4", "mpeg2video", "mpeg1video", "h263", "vc1"})
DECODER_OPTIONS = {"max_pixels": str(MAX_STORED_PIXELS)}
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless told to ignore that.
LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
)
_SWSCALE_MATRICES = {BT709: "ITU709", 4: "FCC", 7: "SMPTE240M"}

_log_lock = threading.RLock()


def open_file(path: Path, part: Part | None = None) -> InputContainer:
    """Open a local file, or a part of it, as exactly that, whatever its name and content."""
    try:
        return _open(path, part)
    except av.FFmpegError as error:
        if isinstance(error, PermissionError | FileNotFoundError):
            raise InputError(f"{path}: cannot be read: {error.strerror}") from error
        check_claimed_size(path)
        with path.open("rb") as file:
            head = file.read(1024)
        if head[4:8] == b"ftyp" and not head[8:12].startswith((b"hei", b"avif")):
            cause = "is an MP4 file whose index is missing or damaged; was it cut short?"
        elif b"\0\0" not in head and PLAYLIST_LINE.search(head.decode("latin-1").replace("\0", "")):
            cause = (
                "is a playlist or concat list, and a local file never opens others; "
                "pass the videos it names"
            )
        else:
            cause = "is not a video, or is damaged at its start"
        raise InputError(f"{path}: {cause}") from error


def _open(path: Path, part: Part | None = None) -> InputContainer:
    return av.open(
        f"subfile,,start,{part.start},end,{part.end},,:file:{path}" if part else f"file:{path}",
        format="mpegts" if part else None,
        options=DECODER_OPTIONS,
        container_options={"format_whitelist": ",".join(SELF_CONTAINED_FORMATS)},
        **LENIENT_TAGS,
    )


def check_claimed_size(path: Path) -> None:
    """Refuse a file whose frame size FFmpeg has turned down; only its log gives that size."""
    with logged_errors() as errors, suppress(av.FFmpegError):
        _open(path).close()
    for _, _, message in errors:
        if size := re.match(r"Picture size ([0-9]+)x([0-9]+)", message):
            check_stored_size(str(path), int(size[1]), int(size[2]))


@contextmanager
def logged_errors() -> Iterator[list[tuple[int, str, str]]]:
    """Collect FFmpeg's log, where alone it mentions some faults, as (level, source, message)."""
    with _log_lock:
        level, skipping = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(av.logging.ERROR)
        av.logging.set_skip_repeated(False)
        try:
            with av.logging.Capture(local=False), av.logging.Capture() as lines:
                yield lines
        finally:
            av.logging.set_level(level)
            av.logging.set_skip_repeated(skipping)


def video_stream(
    container: InputContainer, label: str, threads: int, part: Part | None = None
) -> av.VideoStream:
    """The main video track, with its decoder set up."""
    tracks = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    tracks = [track for track in tracks if part is None or track.id in part.pids]
    if not tracks:
        cause = "has sound but no video" if container.streams.audio else "has no video track"
        raise InputError(f"{label}: {cause}")
    decodable = [track for track in tracks if track.codec_context is not None]
    if not decodable:
        raise InputError(f"{label}: the video's codec is unknown or its header is damaged")
    stream = max(
        decodable, key=lambda track: track.codec_context.width * track.codec_context.height
    )
    decoder = stream.codec_context
    check_stored_size(label, decoder.width, decoder.height)
    strictness = "crccheck" if decoder.name in CONCEALING_CODECS else "crccheck+explode"
    decoder.options = {**DECODER_OPTIONS, "err_detect": strictness}
    if decoder.name == "hevc" and decoder.extradata:
        decoder.extradata = without_messages(decoder.extradata)
    decoder.thread_count = threads
    decoder.thread_type = "FRAME"
    return stream


class FrameConverter:
    """Makes every frame of a stream an upright raster in the colours of its first frame.

    A recording's later files take their `colours` from the converter of its first.
    """

    _layout: str
    _range: ColorRange
    format: Format

    def __init__(
        self, stream: av.VideoStream, first: av.VideoFrame, colours: FrameConverter | None = None
    ) -> None:
        self.stored_size = first.width, first.height
        self._transposed, self._flip = _orientation(first)
        self._layout = colours._layout if colours else _layout(first.format)
        self._is_yuv = self._layout.startswith("yuv")
        self._range = colours._range if colours else _colour_range(first)
        self._bits = av.VideoFormat(self._layout).components[0].bits
        aspect = fraction(stream.sample_aspect_ratio or 1)
        if not 1 / 16 <= aspect <= 16:
            aspect = Fraction(1)
        size = (first.height, first.width) if self._transposed else (first.width, first.height)
        matrix = first.colorspace if first.colorspace in RED_AND_BLUE_WEIGHTS else UNSPECIFIED
        self.format = (
            colours.format
            if colours
            else Format(
                *size,
                channels=1 if self._layout.startswith("gray") else 3,
                pixel_aspect=1 / aspect if self._transposed else aspect,
                matrix=matrix if self._is_yuv else BT601,
                full_range=self._is_yuv and self._range == ColorRange.JPEG,
                primaries=first.color_primaries,
                transfer=first.color_trc,
            )
        )
        # Files of one camera may differ in range or matrix, as its two streams often do.
        self._matrices: dict[str, Any] = {}
        if colours and self._is_yuv and first.format.name.startswith("yuv"):
            own, wanted = (
                _SWSCALE_MATRICES.get(one, "ITU601") for one in (matrix, self.format.matrix)
            )
            if own != wanted or _colour_range(first) != self._range:
                self._matrices = {"src_colorspace": own, "dst_colorspace": wanted}

    def raster(self, frame: av.VideoFrame) -> Raster:
        if frame.format.name != self._layout or self._matrices:
            frame = VideoReformatter().reformat(
                frame,
                format=self._layout,
                src_color_range=_colour_range(frame),
                dst_color_range=self._range if self._is_yuv else ColorRange.JPEG,
                threads=1,
                **self._matrices,
            )
        channels = 3 if self._layout.startswith("rgb") else 1
        planes = [self._upright(self._view(plane, channels)) for plane in frame.planes[:3]]
        if not self._is_yuv:
            return Interleaved(planes[0])
        y, u, v = (plane[:, :, 0] for plane in planes)
        across, down = (4 // frame.format.chroma_width(4), 4 // frame.format.chroma_height(4))
        return Planar(y, u, v, (down, across) if self._transposed else (across, down), self._bits)

    def _view(self, plane: av.video.plane.VideoPlane, channels: int) -> np.ndarray:
        size = 1 if self._bits == 8 else 2
        rows = np.ndarray(
            (plane.height, plane.width, channels),
            np.uint8 if size == 1 else np.uint16,
            memoryview(plane),
            strides=(abs(plane.line_size), channels * size, size),
        )
        return rows if plane.line_size > 0 else rows[::-1].copy()

    def _upright(self, image: np.ndarray) -> np.ndarray:
        if self._transposed:
            image = np.atleast_3d(cv2.transpose(image))
        return image if self._flip is None else np.atleast_3d(cv2.flip(image, self._flip))


def _layout(stored: av.VideoFormat) -> str:
    """The pixel format to read as: the stored one if it is planar YUV or grey, else RGB."""
    bits = max(component.bits for component in stored.components)
    if stored.is_bayer:
        bits = stored.bits_per_pixel
    if not stored.is_big_endian and bits <= 16 and stored.name.startswith(("yuv", "gray")):
        return stored.name if "f" not in stored.name else "gray16le"
    if len(stored.components) <= 2 and not stored.has_palette:
        return "gray" if bits <= 8 else "gray16le"
    return "rgb24" if bits <= 8 else "rgb48le"


def _colour_range(frame: av.VideoFrame) -> ColorRange:
    name = frame.format.name
    is_full = frame.format.is_rgb or name.startswith(("yuvj", "gray", "ya", "mono", "pal"))
    return ColorRange.JPEG if is_full or frame.color_range == ColorRange.JPEG else ColorRange.MPEG


def _orientation(frame: av.VideoFrame) -> tuple[bool, int | None]:
    """Whether to transpose, and then OpenCV's code for the flip, from the display matrix."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, None
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    transposed = abs(b) > abs(a)
    mirrored = (c < 0, b < 0) if transposed else (a < 0, d < 0)
    return transposed, {(True, False): 1, (False, True): 0, (True, True): -1}.get(mirrored)
