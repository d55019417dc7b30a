"""Telling that a video file is cut short. For most formats FFmpeg just stops, without a word."""

import os
from typing import BinaryIO

import av

from niidmsl_cli.media.transport import ends_with_whole_packet

# Holds a whole Ogg page, and the part of an ASF header that states the file's size.
WINDOW = 2**16
ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
OGG_LAST_PAGE = 4
GIF_TRAILER = b";"


def is_cut_short(file: BinaryIO, stream: av.VideoStream, packets: int, packets_end: int) -> bool:
    """Whether a file lacks what its own structure promises.

    `packets` counts the stream's packets, and `packets_end` is the position after the last one.
    """
    head = file.read(WINDOW)
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - WINDOW, 0))
    tail = file.read()
    entries = stream.index_entries
    if len(entries) and (last := entries[len(entries) - 1]).pos + last.size > size:
        return True
    match stream.container.format.name:
        case "avi":
            return _riff_end(file) > size
        case "mpegts":
            return not ends_with_whole_packet(tail)
        case "yuv4mpegpipe" | "dv":
            return packets_end != size
        case "mxf":
            return packets < (stream.duration or 0)  # Counted in frames.
        case "asf":
            return int.from_bytes(head.partition(ASF_FILE_PROPERTIES)[2][24:32], "little") > size
        case "ogg":
            flags = tail.rpartition(b"OggS\0")[2][:1]
            return not int.from_bytes(flags) & OGG_LAST_PAGE
        case "gif":
            return not tail.rstrip(b"\0\r\n").endswith(GIF_TRAILER)
    return False


def _riff_end(file: BinaryIO) -> int:
    end = file.seek(0)
    while file.read(4) == b"RIFF":
        size = int.from_bytes(file.read(4), "little", signed=True)
        if size <= 0:  # Written to a pipe, so never filled in.
            break
        end = file.seek(size, os.SEEK_CUR)
    return end
