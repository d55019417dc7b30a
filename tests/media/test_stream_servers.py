"""A real media server, and servers whose certificates are self-signed."""

from itertools import islice

import numpy as np
import pytest

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.live.stream import LiveStream
from niidmsl_cli.media.opening import open_stream
from tests.media import clips
from tests.media.servers import MediaServer, Reply, self_signed, web_camera


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return self_signed(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def live(tmp_path_factory, certificate):
    server = MediaServer(tmp_path_factory.mktemp("mediamtx"), certificate)
    with server.running() as shown:
        yield server, shown


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return clips.write_h264(tmp_path_factory.mktemp("live") / "a.ts", clips.scene()).read_bytes()


def assert_shows(frames, shown):
    """The frames are consecutive ones of those that the camera repeats."""
    pixels = np.array([frame.pixels() for frame in frames])
    shifts = range(len(shown))
    assert min(clips.error(pixels, np.roll(shown, -n, 0)[: len(frames)]) for n in shifts) < 3


def refusal(url):
    with pytest.raises(InputError) as failure:
        open_stream(url, timeout=20)
    assert "hunter" not in str(failure.value)
    return str(failure.value)


def test_rtsp_gives_the_cameras_frames(live):
    server, shown = live
    with open_stream(server.url("rtsp"), timeout=20) as stream:
        frames = list(islice(stream.frames(), 30))
    assert_shows(frames, shown)
    assert np.diff([frame.time for frame in frames]) == pytest.approx(0.04)
    assert not stream.damaged
    assert "401" in refusal(server.url("rtsp").replace("hunter2", "hunter3"))


def test_rtsp_is_timed_wherever_it_is_joined(live, monkeypatch):
    decode = LiveStream._decode

    def without_first_stamp(stream, packet, has_begun):
        frames = decode(stream, packet, has_begun)
        if frames and not has_begun:  # as when the session starts with a keyframe
            frames[0].pts = None
        return frames

    monkeypatch.setattr(LiveStream, "_decode", without_first_stamp)
    with open_stream(live[0].url("rtsp"), timeout=20) as stream:
        assert stream.warnings == []


def test_an_rtsp_server_that_restarts_is_joined_again(tmp_path, certificate):
    server = MediaServer(tmp_path, certificate)
    with server.running():
        stream = open_stream(server.url("rtsp"), timeout=20, reconnect=2)
    with stream:
        arriving, frames = stream.frames(), []
        with server.running() as shown:
            while not any("no video from" in warning for warning in stream.warnings):
                frames.append(next(arriving))
            frames += islice(arriving, 20)
        assert_shows(frames[-21:], shown)
        frames += arriving
    assert min(np.diff([frame.time for frame in frames])) > 0
    assert stream.damaged
    assert "stopped after" in stream.warnings[-1]


@pytest.mark.parametrize("scheme", ["rtsps", "rtmps", "hls"])
def test_a_self_signed_server_is_read_only_on_request(live, certificate, monkeypatch, scheme):
    server, shown = live
    assert "--no-tls-verify" in refusal(server.url(scheme))
    with open_stream(server.url(scheme), timeout=20, tls_verify=False) as stream:
        assert_shows(list(islice(stream.frames(), 5)), shown)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    with open_stream(server.url(scheme), timeout=20) as stream:
        assert_shows(list(islice(stream.frames(), 5)), shown)


@pytest.mark.parametrize("route", ["https", "redirect", "playlist"])
def test_the_password_goes_to_no_untrusted_server(certificate, recording, route):
    heard = []
    with web_camera(Reply(recording), certificate=certificate, heard=heard) as secure:
        segment = secure.replace("live", "a.ts")
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{segment}\n#EXT-X-ENDLIST\n"
        pointer = Reply(status=302, location=secure)
        if route == "playlist":
            pointer = Reply(playlist.encode(), kind="application/vnd.apple.mpegurl")
        with web_camera(pointer) as plain:
            url = secure if route == "https" else plain
            assert "--no-tls-verify" in refusal(url)
            assert heard == []
            with open_stream(url, timeout=20, tls_verify=False) as stream:
                assert len(list(stream.frames())) == 24


def test_the_password_does_not_follow_a_redirect_to_another_server(recording):
    heard = []
    with (
        web_camera(Reply(recording), heard=heard) as other,
        web_camera(Reply(status=302, location="http://" + other.partition("@")[2])) as url,
    ):
        assert "401" in refusal(url)
    assert heard == []


@pytest.mark.parametrize("scheme", ["https", "rtsps", "rtmps"])
def test_a_trusted_certificate_of_another_host_is_refused(tmp_path, monkeypatch, scheme):
    certificate = self_signed(tmp_path, "DNS:other.test")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    server = MediaServer(tmp_path, certificate)
    with server.running():
        assert "certificate" in refusal(server.url("hls" if scheme == "https" else scheme))
