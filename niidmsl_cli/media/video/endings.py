"""Telling that a video file is cut short. For most formats FFmpeg just stops, without a word."""

import os
from typing import BinaryIO

import av

from niidmsl_cli.media.video.transport import ends_with_whole_packet

# Holds a whole Ogg page, and the part of an ASF header that states the file's size.
WINDOW = 2**16
FRAGMENT_REACH = 2**24  # How far past damage the next fragment of an MP4 file is looked for.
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
            return riff_end(file) > size
        case "mov,mp4,m4a,3gp,3g2,mj2":
            return _fragments_break_off(file, size)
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


def riff_end(file: BinaryIO) -> int:
    """Where an AVI file says that it ends; 0 if it does not."""
    end = file.seek(0)
    while file.read(4) == b"RIFF":
        size = int.from_bytes(file.read(4), "little", signed=True)
        if size <= 0:  # Written to a pipe, so never filled in.
            break
        end = file.seek(size, os.SEEK_CUR)
    return end


def _fragments_break_off(file: BinaryIO, size: int) -> bool:
    """A fragmented MP4 file has no index of all its frames, so its boxes must lead to its end."""
    at, has_fragments = 0, False
    while at < size:
        file.seek(at)
        header = file.read(16)
        length, name = int.from_bytes(header[:4]), header[4:8]
        length = {0: size - at, 1: int.from_bytes(header[8:])}.get(length, length)
        if length < 8 or at + length > size or not name.rstrip().isalnum():
            rest = header + file.read(FRAGMENT_REACH)  # It may be just a recorder's own trailer.
            return has_fragments and (b"moof" in rest or b"mdat" in rest)
        has_fragments |= name == b"moof"
        at += length
    return False
