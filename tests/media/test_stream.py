"""Live streams, from a pipe and from a server on loopback."""

import subprocess
import sys
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.live.receiver import Pace
from niidmsl_cli.media.opening import open_stream
from niidmsl_cli.options.address import public_address
from tests.media import clips
from tests.media.recorder import numbered, record
from tests.media.servers import Reply, web_camera

FRAMES = clips.scene(60)
READ_STANDARD_INPUT = """
from niidmsl_cli.media.opening import open_stream
with open_stream("-", timeout=3) as stream:
    print(len(list(stream.frames())), stream.damaged, *stream.warnings)
"""


def camera(data, stays_connected=False):
    return web_camera(Reply(data, "stall" if stays_connected else "close"))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return clips.write_h264(tmp_path_factory.mktemp("live") / "a.ts", FRAMES).read_bytes()


def test_url_gives_every_frame_with_its_time(recording):
    with camera(recording) as url, open_stream(url, timeout=20) as stream:
        frames = list(stream.frames())
    assert clips.error(np.array([frame.pixels() for frame in frames]), FRAMES) < 3
    assert [frame.time for frame in frames] == pytest.approx(np.arange(60) / 25)
    assert (stream.damaged, stream.warnings) == (False, [])
    assert "hunter2" not in stream.name + stream.label


def test_silent_server_ends_the_stream(recording):
    with (
        camera(recording, stays_connected=True) as url,
        open_stream(url, timeout=1, reconnect=0) as stream,
    ):
        assert len(list(stream.frames())) >= 55
    assert stream.damaged
    assert "no video arrived for 1 s" in stream.warnings[0]
    assert "hunter2" not in stream.warnings[0]


def test_closing_wakes_a_waiting_reader(recording):
    with camera(recording, stays_connected=True) as url, open_stream(url, timeout=600) as stream:
        threading.Timer(0.2, stream.close).start()
        assert len(list(stream.frames())) > 0
    assert not stream.damaged


@pytest.mark.parametrize(("repeats", "skips"), [(1, True), (20, False)])
def test_late_frames_are_skipped_unless_the_stream_is_a_recording(
    recording, monkeypatch, repeats, skips
):
    monkeypatch.setattr("niidmsl_cli.media.live.stream.MAX_DELAY", 0.1)
    with (
        camera(recording * repeats, True) as url,
        open_stream(url, timeout=3, reconnect=0) as stream,
    ):
        time.sleep(0.4)
        count = len(list(stream.frames()))
    assert (count < 55 * repeats) == skips
    assert any("to keep up" in warning for warning in stream.warnings) == skips


@pytest.mark.parametrize(
    ("data", "password", "cause"),
    [
        (b"", "hunter3", "401"),
        (b"", "hunter2", "no video"),
    ],
)
def test_failure_to_open_is_one_line_without_the_password(data, password, cause):
    with camera(data, stays_connected=not data) as url, pytest.raises(InputError) as failure:
        open_stream(url.replace("hunter2", password), timeout=1)
    assert cause in str(failure.value)
    assert "hunter" not in str(failure.value)
    assert failure.value.__context__ is None


def test_url_of_a_local_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="starts with one of"):
        open_stream(clips.write_h264(tmp_path / "a.ts", FRAMES[:3]).as_uri(), timeout=1)


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://admin:secret@cam.test:554/main", "rtsp://cam.test:554"),
        ("rtsp://admin:se@cr#et@[::1]:554", "rtsp://[::1]:554"),
        ("rtsp://cam.test/user=admin&password=secret", "rtsp://cam.test"),
        ("http://cam.test?pwd=secret", "http://cam.test"),
        ("http://cam.test/video?pwd=a@secret", "http://..."),
        ("rtsp://admin:sec/ret@cam.test", "rtsp://..."),
        ("rtsp://admin:secret", "rtsp://..."),
        ("cam:1.mp4", "cam:1.mp4"),
    ],
)
def test_public_address_holds_no_secret(address, shown):
    assert public_address(address) == shown


def test_mp4_can_be_redirected_and_a_pipe_says_why_not():
    command = [sys.executable, "-c", READ_STANDARD_INPUT]
    path = Path(__file__).parents[2] / "sample_videos" / "pond.mp4"
    with path.open("rb") as file:
        assert subprocess.check_output(command, stdin=file).split() == [b"300", b"False"]
    piped = subprocess.run(command, input=path.read_bytes(), capture_output=True)
    assert b"cannot be piped" in piped.stderr


@pytest.mark.parametrize("falls_silent", [False, True])
def test_standard_input(recording, falls_silent):
    command = [sys.executable, "-c", READ_STANDARD_INPUT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(recording)
        process.stdin.flush() if falls_silent else process.stdin.close()
        count, damaged, *warning = process.stdout.read().decode().split()
        assert process.wait(60) == 0
    assert int(count) >= (55 if falls_silent else 60)
    assert (damaged == "True") == ("(--timeout)" in warning) == falls_silent


@pytest.mark.parametrize(
    ("name", "kind"), [("a.mp4", "video/mp4"), ("a.mkv", ""), ("a.mjpeg", "multipart")]
)
def test_a_file_is_read_over_http_wherever_its_index_is(tmp_path, name, kind):
    frames = clips.scene(60, 320, 240)
    if kind == "multipart":
        data = b"".join(jpeg_part(frame) for frame in frames)
        reply = Reply(data, framing="chunks", kind="multipart/x-mixed-replace; boundary=edge")
    else:
        reply = Reply(clips.write_h264(tmp_path / name, frames).read_bytes(), framing="ranges")
    with web_camera(reply, digest=True) as url, open_stream(url, timeout=20) as stream:
        assert clips.error(np.array([frame.pixels() for frame in stream.frames()]), frames) < 3
    assert not stream.damaged


def jpeg_part(frame):
    jpeg = cv2.imencode(".jpg", frame[:, :, ::-1])[1].tobytes()
    head = b"--edge\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
    return head + jpeg + b"\r\n"


@pytest.mark.parametrize(("fps", "skips"), [(None, True), (10, False)])
def test_a_fast_camera_without_timestamps_is_live(monkeypatch, fps, skips):
    """200 frames at once are 8 s ahead at the assumed rate, and under 2 s at a fast camera's."""
    monkeypatch.setattr("niidmsl_cli.media.live.stream.MAX_DELAY", 0.1)
    data = b"".join(map(jpeg_part, clips.scene(200)))
    with camera(data, True) as url, open_stream(url, timeout=3, reconnect=0, fps=fps) as stream:
        time.sleep(0.4)
        assert (len(list(stream.frames())) < 190) == skips


@pytest.mark.parametrize("rate", [10, 60, 500])
def test_a_feed_is_live_at_any_rate_and_after_a_backlog(rate):
    pace, started = Pace(None, False), time.monotonic()
    backlog = 8
    verdicts = [
        pace.is_recording(played, started + max(played - backlog, 0), True)
        for played in np.arange(0, 60, 1 / rate)
    ]
    assert verdicts[backlog * rate]
    assert not any(verdicts[45 * rate :])


def test_srt_is_refused_with_a_way_round():
    with pytest.raises(InputError, match="through ffmpeg"):
        open_stream("srt://127.0.0.1:9", timeout=1)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
@pytest.mark.parametrize("server", [{}, {"is_aligned": True}, {"states_total": False}])
def test_a_server_that_caps_its_ranges_gives_every_frame(tmp_path, name, server):
    options = (
        {"muxer": {"movflags": "faststart"}}
        if name == "a.mp4" and server.get("states_total") is False
        else {}
    )
    data = clips.write_h264(tmp_path / name, FRAMES, **options).read_bytes()
    reply = Reply(data, framing="ranges", block=len(data) // 5, **server)
    with web_camera(reply) as url, open_stream(url, timeout=20) as stream:
        assert clips.error(np.array([frame.pixels() for frame in stream.frames()]), FRAMES) < 3
    assert (stream.damaged, stream.warnings) == (False, [])


@pytest.mark.parametrize("is_piped", [False, True])
@pytest.mark.parametrize(
    ("name", "clock"), [("a.mkv", "2026-03-14 08:15:30+00:00"), ("a.ts", "None")]
)
def test_a_stored_file_on_standard_input_has_its_tags_time_or_none(tmp_path, name, clock, is_piped):
    path = record(tmp_path / name, numbered(0, 20), tags={"creation_time": "2026-03-14T08:15:30Z"})
    program = READ_STANDARD_INPUT + "    print(stream.clock.at(0))"
    with path.open("rb") as file:
        given = {"input": file.read()} if is_piped else {"stdin": file}
        printed = subprocess.check_output([sys.executable, "-c", program], **given)
    assert printed.decode().splitlines() == ["20 False", clock]


def test_a_motion_jpeg_camera_that_hangs_up_between_frames_is_joined_again():
    kind, parts = "multipart/x-mixed-replace; boundary=edge", list(map(jpeg_part, FRAMES))
    halves = [Reply(b"".join(half), kind=kind) for half in (parts[:30], parts[30:])]
    with (
        web_camera(*halves, Reply(status=403, framing="length")) as url,
        open_stream(url, timeout=20, fps=25) as stream,
    ):
        assert clips.error(np.array([frame.pixels() for frame in stream.frames()]), FRAMES) < 3
    assert stream.damaged
    assert stream.clock.start is not None
    assert stream.warnings[0].endswith("before frame 30: the server hung up")


def test_a_stored_file_that_is_slow_at_first_loses_the_time_of_the_run(recording):
    program = """
from niidmsl_cli.media.opening import open_stream
with open_stream("-", timeout=60) as stream:
    print(stream.clock.start is None, flush=True)
    print(len(list(stream.frames())), stream.clock.start is None)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        process.stdin.write(recording)
        process.stdin.flush()
        assert process.stdout.readline().split() == [b"False"]
        assert process.communicate(recording * 30)[0].split() == [b"1860", b"True"]
