"""Footage in and pictures out: sources, frame selection, camera alignment and writers."""

from niidmsl_cli.address import is_stream, public_address
from niidmsl_cli.media.format import Format, Picture
from niidmsl_cli.media.frame import Frame
from niidmsl_cli.media.matroska import PngVideoWriter
from niidmsl_cli.media.opening import open_source, open_stream
from niidmsl_cli.media.roi import read_roi
from niidmsl_cli.media.selection import ABSENT, align_cameras, select_frames, within
from niidmsl_cli.media.source import Footage, Source
from niidmsl_cli.media.stills import read_image, write_image
from niidmsl_cli.media.writers import VideoWriter

__all__ = [
    "ABSENT",
    "Footage",
    "Format",
    "Frame",
    "Picture",
    "PngVideoWriter",
    "Source",
    "VideoWriter",
    "align_cameras",
    "is_stream",
    "open_source",
    "open_stream",
    "public_address",
    "read_image",
    "read_roi",
    "select_frames",
    "within",
    "write_image",
]
