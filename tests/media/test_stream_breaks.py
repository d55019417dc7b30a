"""Streams that break, and come back or do not."""

import socket
import struct
import threading
import time

import av
import numpy as np
import pytest

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.opening import open_stream
from tests.media import clips
from tests.media.servers import Reply, web_camera

FRAMES = clips.scene(64)
GONE = Reply(status=503, framing="length")


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """The bytes, and where each frame starts in them. Every eighth frame is a keyframe."""
    path = tmp_path_factory.mktemp("live") / "a.ts"
    clips.write_h264(path, FRAMES, "keyint=8:bframes=0:scenecut=0")
    with av.open(path) as container:
        return path.read_bytes(), [packet.pos for packet in container.demux() if packet.size]


def breaks(data, at):
    """Each way in which a reply can stop after `at` bytes."""
    return {
        "reset": Reply(data[:at], "reset"),
        "stall": Reply(data[:at], "stall"),
        "half sent": Reply(data, framing="length", sent=at),
        "mid-chunk": Reply(data, framing="chunks", sent=10 + at),
        "no last chunk": Reply(data[:at], framing="chunks", sent=-5),
    }


def read(*replies, **options):
    options = {"timeout": 1, "reconnect": 30} | options
    with web_camera(*replies) as url, open_stream(url, **options) as stream:
        frames = list(stream.frames())
    assert "hunter2" not in str(stream.warnings)
    assert [frame.number for frame in frames] == list(range(len(frames)))
    return frames, stream


def assert_frames(frames, numbers):
    assert [frame.time * 25 for frame in frames] == pytest.approx(numbers)
    assert clips.error(np.array([frame.pixels() for frame in frames]), FRAMES[numbers]) < 3


@pytest.mark.parametrize("how", breaks(b"", 0))
def test_a_break_between_two_frames_is_never_taken_for_the_end(recording, how):
    data, starts = recording
    frames, stream = read(breaks(data, starts[30])[how], GONE, reconnect=0.5)
    assert len(frames) >= 28
    assert stream.damaged
    (warning,) = stream.warnings
    assert "stopped after 1." in warning


@pytest.mark.parametrize("how", ["reset", "mid-chunk", "stall"])
def test_a_feed_is_joined_again_and_keeps_its_times(recording, how):
    data, starts = recording
    tables = data[: starts[0]]
    frames, stream = read(breaks(data, starts[30])[how], GONE, Reply(tables + data[starts[48] :]))
    assert len(frames) >= 28 + 16
    assert_frames(frames, [*range(len(frames) - 16), *range(48, 64)])
    assert stream.damaged
    (warning,) = stream.warnings
    assert f" s to 1.9 s, before frame {len(frames) - 16}: " in warning


def test_each_gap_is_listed_and_timed_by_the_clock_when_timestamps_start_again(tmp_path):
    sizes = [(64, 48), (64, 48), (128, 96)]
    parts = [
        clips.write_h264(tmp_path / "a.ts", clips.scene(30, *size, seed=seed)).read_bytes()
        for seed, size in enumerate(sizes)
    ]
    frames, stream = read(Reply(parts[0], "reset"), Reply(parts[1], "reset"), Reply(parts[2]))
    steps = np.diff([frame.time for frame in frames])
    assert np.flatnonzero(~np.isclose(steps, 0.04)).tolist() == [29, 59]
    assert min(steps[[29, 59]]) >= 0.25  # the pause before an attempt
    assert {frame.pixels().shape for frame in frames} == {(48, 64, 3)}
    assert sum("no video from" in warning for warning in stream.warnings) == 2


def test_a_recording_that_starts_again_gives_no_frame_twice(recording):
    data, starts = recording
    frames, stream = read(breaks(data, starts[30])["half sent"], Reply(data, framing="length"))
    assert_frames(frames, [*range(30), *range(32, 64)])
    assert stream.damaged


@pytest.mark.parametrize(("then", "attempts"), [("the same", 1), ("refused", 1), ("gone", 3)])
def test_attempts_are_bounded(recording, then, attempts):
    data, starts = recording
    cut = breaks(data, starts[30] + 200)["mid-chunk"]
    later = {"the same": cut, "refused": Reply(status=403, framing="length"), "gone": GONE}[then]
    heard = []
    with (
        web_camera(cut, later, heard=heard) as url,
        open_stream(url, timeout=20, reconnect=1.5 if then == "gone" else 600) as stream,
    ):
        assert 30 <= len(list(stream.frames())) <= 31
    assert 1 <= len(heard) - 1 <= attempts
    assert "cut short" in stream.warnings[-1]


def test_closing_ends_the_attempts_and_reports_the_break(recording):
    with (
        web_camera(Reply(recording[0], framing="chunks", sent=-5), GONE) as url,
        open_stream(url, timeout=600) as stream,
    ):
        threading.Timer(1, stream.close).start()
        assert len(list(stream.frames())) == 64
    assert stream.damaged


def test_a_tcp_feed_that_is_reset_is_joined_again(recording):
    data, starts = recording

    def serve():
        with server.accept()[0] as first:
            first.sendall(data[: starts[32]])
            time.sleep(0.3)
            first.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        with server.accept()[0] as second:
            second.sendall(data[: starts[0]] + data[starts[48] :])

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        with open_stream(f"tcp://127.0.0.1:{server.getsockname()[1]}", timeout=20) as stream:
            assert_frames(list(stream.frames()), [*range(32), *range(48, 64)])
    assert stream.damaged


def test_a_playlist_that_lacks_a_segment_is_not_complete(recording):
    data, starts = recording
    segments = "".join(f"#EXTINF:1.28,\n{name}.ts\n" for name in "ab")
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n{segments}#EXT-X-ENDLIST\n"
    listing = Reply(playlist.encode(), framing="length", kind="application/x-mpegURL")
    first = Reply(data[: starts[32]])
    frames, stream = read(listing, first, Reply(data[: starts[0]] + data[starts[32] :]))
    assert (len(frames), stream.damaged) == (64, False)
    frames, stream = read(listing, first, GONE, reconnect=0)
    assert (len(frames), stream.damaged) == (32, True)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("#EXTINF:1,\n{file}", ""),
        ('#EXT-X-KEY:METHOD=AES-128,URI="key"\n#EXTINF:1,\na.ts', "encrypted"),
    ],
)
def test_a_playlist_of_local_files_or_encrypted_segments_is_refused(tmp_path, entry, cause):
    entry = entry.format(file=clips.write_h264(tmp_path / "a.ts", FRAMES).as_uri())
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n{entry}\n#EXT-X-ENDLIST\n"
    with pytest.raises(InputError, match=f"http://127.0.0.1.*{cause}"):
        read(Reply(playlist.encode(), kind="application/x-mpegURL"), Reply(bytes(16)))


def test_data_lost_within_a_connection_is_reported_as_a_gap(recording):
    data, starts = recording
    frames, stream = read(Reply(data[: starts[16]] + data[starts[48] :]))
    assert_frames(frames, [*range(16), *range(48, 64)])
    assert stream.warnings[-1].endswith("0.6 s to 1.9 s, before frame 16: data was lost on the way")
