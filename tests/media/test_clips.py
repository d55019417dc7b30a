"""Clips, judged by what a player shows and sounds."""

from datetime import datetime, timedelta

import av
import numpy as np
import pytest

from niidmsl_cli.errors import OutputError
from niidmsl_cli.media.opening import open_source, open_stream
from niidmsl_cli.media.periods import find_period
from niidmsl_cli.media.write.clips import cut_clip
from niidmsl_cli.options.values import position
from tests.data import DATA, needs_data
from tests.media.recorder import (
    RATE,
    heard,
    name_at,
    numbered,
    packet_data,
    pitch,
    played,
    record,
    record_spans,
)
from tests.media.servers import Reply, web_camera


def assert_plays(path, start, end, has_sound=True):
    """A copy may end up to two frames late, on the frame that the last ones are predicted from."""
    times, numbers = played(path)
    assert numbers == list(range(round(start * RATE), numbers[-1] + 1))
    assert 0 <= numbers[-1] - round(end * RATE) <= 2
    assert times == pytest.approx(np.arange(len(times)) / RATE, abs=2e-3)
    with av.open(path) as container:
        assert container.streams.video[0].codec_context.name in ("h264", "vp9")
        assert len(container.streams.audio) == has_sound
        assert container.duration / av.time_base == pytest.approx(len(times) / RATE, abs=0.25)
    if has_sound:  # just before and after each change of pitch
        changes = np.arange(np.ceil(start + 0.2), end - 0.2)
        probes = np.concatenate([changes - 0.13, changes + 0.13])
        assert heard(path, probes - start) == pitch(probes).tolist()


def is_copied(clip, originals, kind="video"):
    stored = {data for path in originals for data in packet_data(path, kind)}
    return set(packet_data(clip, kind)) <= stored


@pytest.mark.parametrize(
    ("suffix", "codec", "sound", "copies"),
    [
        ("mp4", "libx264", "aac", ("video", "audio")),
        ("mkv", "libx264", "pcm_s16le", ("video",)),
        ("mov", "libx264", "pcm_alaw", ("video",)),
        ("webm", "libvpx-vp9", "libopus", ("video", "audio")),
        ("mp4", "libx264", None, ("video",)),
        ("ts", "libx264", "aac", ()),  # copied too, but MP4 frames its packets differently
        ("avi", "mjpeg", "pcm_mulaw", ()),
        ("mp4", "mpeg4", "aac", ("audio",)),
    ],
)
@pytest.mark.parametrize(("start", "end"), [(0, 1.5), (1.4, 2.6), (2.5, 7.3)])
def test_clip_has_its_frames_and_their_sound(tmp_path, suffix, codec, sound, copies, start, end):
    spans, form = [(0, 3), (3, 6), (6, 9)], f"%Y%m%d_%H%M%S.{suffix}"
    paths = record_spans(tmp_path / "in", *spans, form=form, codec=codec, sound=sound)
    clip = tmp_path / "clip.mp4"
    assert cut_clip(open_source(tmp_path / "in"), start, end, clip) == pytest.approx(start)
    assert_plays(clip, start, end, bool(sound))
    assert all(is_copied(clip, paths, kind) for kind in copies)


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
@pytest.mark.parametrize("sample_rate", [8000, 11_025, 24_000])
def test_mp3_is_encoded_again_where_mp4_cannot_hold_it(tmp_path, codec, sample_rate):
    options = {"codec": codec, "sound": "libmp3lame", "sample_rate": sample_rate}
    path, clip = record(tmp_path / "a.mkv", numbered(0, 50), **options), tmp_path / "clip.mp4"
    cut_clip(open_source(path), 1.4, 3.6, clip)
    assert_plays(clip, 1.4, 3.6)
    assert is_copied(clip, [path], "audio") == (sample_rate > 16_000)
    assert is_copied(clip, [path]) == (codec == "libx264")


PLAY = """async (video, time) => {
    const until = event => new Promise(done => { video[event] = video.onerror = done; });
    video.muted = true;
    video.playbackRate = 4;
    for (const start of [0, time]) {
        if (video.error) break;
        video.currentTime = start;
        video.play().catch(() => {});
        await until("onended");
    }
    return [video.error?.message ?? null, video.currentTime, video.webkitAudioDecodedByteCount > 0];
}"""


def assert_browser_plays(open_page, clip, length, has_sound):
    """To its end, from its start and from its middle."""
    page = clip.with_suffix(".html")
    page.write_text(f'<video src="{clip.name}">')
    result = open_page(page, beside="*.mp4").locator("video").evaluate(PLAY, length * 0.7)
    assert result == [None, pytest.approx(length, abs=0.3), has_sound]


@needs_data
@pytest.mark.parametrize(("name", "has_sound"), [("opengop.mp4", False), ("mp3_8k.mkv", True)])
def test_a_browser_plays_clips_of_awkward_files(tmp_path, open_page, name, has_sound):
    cut_clip(open_source(DATA / "files" / name), 4.6, 8.6, tmp_path / "clip.mp4")
    assert_browser_plays(open_page, tmp_path / "clip.mp4", 4, has_sound)


@pytest.mark.parametrize(("name", "start"), [("a.ts", 2.2), ("a.mkv", 0)])
def test_a_browser_plays_clips_of_open_groups(tmp_path, open_page, name, start):
    options = {"x264": "open-gop=1:b-adapt=0:keyint=11", "sound": "libmp3lame"}
    path = record(tmp_path / name, numbered(0, 60), **options, sample_rate=16_000)
    cut_clip(open_source(path), start, start + 3, tmp_path / "clip.mp4")
    assert_plays(tmp_path / "clip.mp4", start, start + 3)
    assert_browser_plays(open_page, tmp_path / "clip.mp4", 3, True)


def test_stream_with_open_groups_loses_no_frame_between_the_spools_files(tmp_path):
    path = record(tmp_path / "a.ts", numbered(0, 90), x264="open-gop=1:b-adapt=0:keyint=11")
    with (
        web_camera(Reply(path.read_bytes())) as url,
        open_stream(url, timeout=20, is_spooled=True) as stream,
    ):
        assert len(list(stream.frames())) == 90
        stream.spool.finish()
        stream.spool.cut(2.5, 7.5, tmp_path / "clip.mp4")
    assert_plays(tmp_path / "clip.mp4", 2.5, 7.5)


def test_transport_streams_are_copied_without_loss(tmp_path):
    (path,) = record_spans(tmp_path, (0, 3), form="a.ts")
    cut_clip(open_source(path), 1.2, 2.9, tmp_path / "clip.mp4")
    with av.open(path) as whole, av.open(tmp_path / "clip.mp4") as clip:
        old, new = ([f.to_ndarray() for f in one.decode(video=0)] for one in (whole, clip))
    assert np.array_equal(old[12:], new)


def test_unlike_files_are_encoded_and_a_mute_one_leaves_silence(tmp_path):
    folder, clip = tmp_path / "in", tmp_path / "clip.mp4"
    record_spans(folder, (0, 2))
    record(folder / name_at(2), numbered(20, 20, (192, 96)), sound=None)
    record_spans(folder, (4, 6), form="cam_%Y%m%d_%H%M%S.mov", sound="pcm_alaw")
    cut_clip(open_source(folder), 1, 5.9, clip)
    assert played(clip)[1] == list(range(10, 60))
    assert heard(clip, [0.5, 2, 3.9, 4.1]) == [pitch(1), 0, pitch(4), pitch(5)]


@pytest.mark.parametrize("overlap", [2, 1.5])
def test_clip_across_an_overlap_repeats_nothing(tmp_path, overlap):
    record_spans(tmp_path / "in", (0, 3 + overlap), (3, 8))
    cut_clip(open_source(tmp_path / "in"), 2.5, 6.5, tmp_path / "clip.mp4")
    assert_plays(tmp_path / "clip.mp4", 2.5, 6.5)


def test_clip_across_a_gap_keeps_time(tmp_path):
    record_spans(tmp_path / "in", (0, 2), (5, 7))
    source, clip = open_source(tmp_path / "in"), tmp_path / "clip.mp4"
    cut_clip(source, 1, 6.9, clip)
    times, numbers = played(clip)
    assert numbers == [*range(10, 20), *range(50, 70)]
    assert times == pytest.approx(np.array(numbers) / RATE - 1)
    assert heard(clip, [0.5, 2.5, 4.8, 5.2]) == [pitch(1), 0, pitch(5), pitch(6)]
    assert cut_clip(source, 3, 4, tmp_path / "none.mp4") is None
    assert not (tmp_path / "none.mp4").exists()


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.ts", "libx264"), ("a.avi", "mpeg4")],
)
def test_clip_late_in_a_long_file_is_found_by_seeking(tmp_path, name, codec):
    sound = "pcm_s16le" if name == "a.avi" else "aac"
    path = record(tmp_path / name, numbered(0, 700), codec=codec, sound=sound)
    source = open_source(path)
    (excerpt,) = source.excerpts(np.array([655]))
    assert next(excerpt.file.packets(655, 656))[0] > 600
    cut_clip(source, 65.5, 68.2, tmp_path / "clip.mp4")
    assert_plays(tmp_path / "clip.mp4", 65.5, 68.2)


def test_copy_keeps_the_rotation_and_scale_needs_encoding(tmp_path):
    path = record(tmp_path / "a.mp4", numbered(0, 20), prepare=lambda v: v.set_display_rotation(90))
    for scale, size in ((1, (48, 96)), (0.5, (24, 48))):
        cut_clip(open_source(path, scale=scale), 0.5, 1.5, tmp_path / "clip.mp4")
        format = open_source(tmp_path / "clip.mp4").format
        assert (format.width, format.height) == size
        assert is_copied(tmp_path / "clip.mp4", [path]) == (scale == 1)


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_full_disk_is_an_output_error(tmp_path, codec):
    path = record(tmp_path / "a.mp4", numbered(0, 200), codec=codec)
    (tmp_path / "clip.mp4").symlink_to("/dev/full")
    source = open_source(path)
    with pytest.raises(OutputError, match="cannot write"):
        cut_clip(source, 0, 20, tmp_path / "clip.mp4")


@pytest.mark.parametrize(
    ("name", "codec", "sound"),
    [
        ("a.ts", "libx264", "aac"),
        ("a.mkv", "mjpeg", "pcm_s16le"),
        ("a.flv", "libx264", "aac"),
        ("a.h264", "libx264", None),
    ],
)
def test_stream_is_cut_from_its_spool(tmp_path, name, codec, sound):
    data = record(tmp_path / name, numbered(0, 120), codec=codec, sound=sound).read_bytes()
    fps, clip = None if sound else RATE, tmp_path / "clip.mp4"
    with (
        web_camera(Reply(data)) as url,
        open_stream(url, timeout=20, fps=fps, is_spooled=True) as stream,
    ):
        assert len(list(stream.frames())) == 120
        assert (stream.spool.holds(9), stream.spool.holds(11)) == (True, False)
        stream.spool.release(4.5)
        stream.spool.finish()
        assert stream.spool.cut(0, 3, clip) is None
        assert stream.spool.cut(4.5, 11.2, clip) == pytest.approx(4.5)
    assert_plays(clip, 4.5, 11.2, bool(sound))
    assert stream.spool.failure is None


def test_stream_begins_at_the_present(tmp_path):
    data = record(tmp_path / "a.ts", numbered(0, 20)).read_bytes()
    before = datetime.now().astimezone()
    with web_camera(Reply(data, "stall")) as url, open_stream(url, timeout=20) as stream:
        now = stream.clock.at(0)
    assert before <= now <= datetime.now().astimezone()

    def hours_until(*hours):
        given = [position(f"T{now + timedelta(hours=one):%X}") for one in hours]
        period = find_period(stream, *given, 0.0)
        return [round(one.total_seconds() / 3600) for one in (period.start, period.end)]

    assert hours_until(14, 16) == [14, 16]
    assert hours_until(-1, 7) == [-1, 7]
