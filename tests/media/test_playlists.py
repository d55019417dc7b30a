"""HLS: which rendition is read, its time of day, and segments that are lost."""

from datetime import UTC, datetime

import av
import numpy as np
import pytest

from niidmsl_cli.media.opening import open_stream
from tests.media.recorder import RATE, number_of, numbered, record
from tests.media.servers import web_folder


def segments(folder, name, size=(96, 48), kind="mpegts", track="video"):
    """Ten seconds, in segments of one. Returns the playlist's heading and its entries."""
    path = record(folder / "whole.mp4", numbered(0, 10 * RATE, size))
    options = {"hls_time": "1", "hls_list_size": "0", "hls_segment_type": kind}
    playlist = folder / f"{name}.m3u8"
    with av.open(path) as whole, av.open(playlist, "w", "hls", options) as parts:
        copy = parts.add_stream_from_template(getattr(whole.streams, track)[0])
        for packet in whole.demux(**{track: 0}):
            if packet.size:
                packet.stream = copy
                parts.mux(packet)
    heading, *entries = playlist.read_text().replace("#EXT-X-ENDLIST\n", "").split("#EXTINF")
    return heading, ["#EXTINF" + entry for entry in entries]


def read(folder, playlist, on_request=lambda name: None, **options):
    (folder / "index.m3u8").write_text(playlist)
    with (
        web_folder(folder, on_request) as url,
        open_stream(f"{url}/index.m3u8", timeout=20, **options) as stream,
    ):
        frames = list(stream.frames())
    numbers = [number_of(frame.pixels()) for frame in frames]
    assert [frame.time for frame in frames] == pytest.approx(np.array(numbers) / RATE)
    return numbers, stream


@pytest.mark.parametrize("is_spooled", [False, True])
def test_only_the_largest_rendition_is_downloaded(tmp_path, is_spooled):
    for name, size in (("low", (48, 24)), ("high", (192, 96)), ("middle", (96, 48))):
        segments(tmp_path, name, size)
    segments(tmp_path, "english", track="audio")
    master = """#EXTM3U
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="French",URI="french.m3u8"
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="English",DEFAULT=YES,URI="english.m3u8"
#EXT-X-STREAM-INF:BANDWIDTH=9000,RESOLUTION=48x24,AUDIO="a"
low.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=50000,CODECS="avc1.64000a,mp4a.40.2",RESOLUTION=192x96,AUDIO="a"

high.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=60000,RESOLUTION=96x48,AUDIO="a"
middle.m3u8""".replace("\n", "\r\n")
    asked = []
    numbers, stream = read(tmp_path, master, asked.append, is_spooled=is_spooled)
    assert (numbers, stream.format.width, stream.warnings) == (list(range(100)), 192, [])
    names = {name.partition(".")[0].rstrip("0123456789") for name in asked}
    assert names == {"index", "high", *["english"] * is_spooled}


@pytest.mark.parametrize(
    ("stated", "start"),
    [
        ({}, None),
        ({2: "08:15:32", 5: "08:15:35"}, datetime(2026, 3, 14, 8, 15, 30, tzinfo=UTC)),
        ({0: "08:15:30", 5: "09:00:00"}, None),
    ],
)
def test_a_stored_playlist_has_the_time_that_it_states(tmp_path, stated, start):
    heading, entries = segments(tmp_path, "a")
    for index, time in stated.items():
        entries[index] = f"#EXT-X-PROGRAM-DATE-TIME:2026-03-14T{time}.000Z\n{entries[index]}"
    _, stream = read(tmp_path, "".join([heading, *entries, "#EXT-X-ENDLIST\n"]))
    assert stream.clock.start == start


@pytest.mark.parametrize("kind", ["mpegts", "fmp4"])
def test_segments_that_expire_unread_are_reported_as_a_gap(tmp_path, kind):
    heading, entries = segments(tmp_path, "a", kind=kind)
    later = "".join([heading.replace("SEQUENCE:0", "SEQUENCE:8"), *entries[8:], "#EXT-X-ENDLIST\n"])

    def move_on(name):
        if name.startswith("a1."):
            (tmp_path / "index.m3u8").write_text(later)

    before = datetime.now(UTC)
    numbers, stream = read(tmp_path, "".join([heading, *entries[:2]]), move_on)
    assert numbers == [*range(20), *range(80, 100)]
    assert before <= stream.clock.start <= datetime.now(UTC)
    assert stream.damaged
    (warning,) = stream.warnings
    assert "no video from 1.9 s to 8.0 s, before frame 20: its segments were missing" in warning
