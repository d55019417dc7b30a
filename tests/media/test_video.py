from fractions import Fraction

import av
import numpy as np
import pytest

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.opening import open_source
from tests.media import clips

FRAMES = clips.scene(32)
UNEVEN_TIMES = np.cumsum([0, *[0.04, 0.04, 0.2, 0.01] * 8])[:32]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_variable_rate_keeps_every_frame_at_its_timestamp(tmp_path, name):
    source, pixels = clips.read_all(clips.write_h264(tmp_path / name, FRAMES, times=UNEVEN_TIMES))
    assert source.times == pytest.approx(UNEVEN_TIMES, abs=1e-6)
    assert clips.error(pixels, FRAMES) < 3
    assert not source.warnings


@pytest.mark.parametrize("claimed", [0, 5, 100_000, -1])
def test_frame_count_in_the_header_is_ignored(tmp_path, claimed):
    path = clips.write_video(tmp_path / "a.avi", FRAMES)
    data = bytearray(path.read_bytes())
    for position in (data.index(b"avih") + 24, data.index(b"strh") + 40):
        data[position : position + 4] = claimed.to_bytes(4, "little", signed=True)
    path.write_bytes(data)
    source, pixels = clips.read_all(path)
    assert np.array_equal(pixels, FRAMES)
    assert not source.damaged


@pytest.mark.parametrize("nanoseconds", [0, 1_000_000, 2**32 - 1])
def test_rate_in_the_header_is_ignored(tmp_path, nanoseconds):
    path = clips.write_video(tmp_path / "a.mkv", FRAMES)
    stated = b"\x23\xe3\x83\x84" + (40_000_000).to_bytes(4)
    assert stated in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(stated, stated[:4] + nanoseconds.to_bytes(4)))
    source = open_source(path)
    assert source.format.rate == 25
    assert source.times == pytest.approx(np.arange(32) / 25)


def test_ntsc_rate_stays_exact(tmp_path):
    path = clips.write_video(tmp_path / "a.mkv", FRAMES, rate=Fraction(30000, 1001))
    assert open_source(path).format.rate == Fraction(30000, 1001)


def test_raw_stream_reports_the_assumed_rate(tmp_path):
    source = open_source(clips.write_h264(tmp_path / "a.h264", FRAMES), first_frame=1)
    assert "assumed 25 frames/s" in source.warnings[0]
    assert source.numbers.tolist() == list(range(1, 33))


def test_tags_need_not_be_utf8(tmp_path):
    def add_titles(container, stream):
        container.metadata["title"] = stream.metadata["title"] = "cafe"

    path = clips.write_video(tmp_path / "a.avi", FRAMES[:3], prepare=add_titles)
    assert path.read_bytes().count(b"cafe") == 2
    path.write_bytes(path.read_bytes().replace(b"cafe", "café".encode("latin-1")))
    assert np.array_equal(clips.read_all(path)[1], FRAMES[:3])


def add_sound(container):
    sound = container.add_stream("pcm_s16le", 8000, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 24000), np.int16), layout="mono")
    frame.sample_rate, frame.pts = 8000, 0
    container.mux(sound.encode(frame))


def test_sound_and_data_tracks_are_passed_over(tmp_path):
    def add_tracks(container, stream):
        stream.metadata["timecode"] = "01:00:00:00"
        add_sound(container)

    path = clips.write_video(tmp_path / "a.mov", FRAMES, "png", "rgb24", prepare=add_tracks)
    with av.open(path) as container:
        assert {stream.type for stream in container.streams} == {"video", "audio", "data"}
    source, pixels = clips.read_all(path)
    assert np.array_equal(pixels, FRAMES)
    assert not source.warnings


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_rotation_tag_is_applied(tmp_path, turns, mirrored):
    path = clips.write_h264(
        tmp_path / "a.mp4",
        FRAMES[:4],
        sample_aspect_ratio=Fraction(4, 3),
        prepare=lambda _, stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    upright = np.rot90(FRAMES[:4], turns, axes=(1, 2))
    source, pixels = clips.read_all(path)
    assert clips.error(pixels, upright[:, :, ::-1] if mirrored else upright) < 3
    assert source.format.pixel_aspect == (Fraction(3, 4) if turns % 2 else Fraction(4, 3))


@pytest.mark.parametrize(
    "name", ["a b.mkv", "café 监控.mkv", "f%03d.mkv", "[1].mkv", "cam:1.mkv", "concat:a|b.mkv"]
)
def test_any_name_is_a_plain_file(tmp_path, monkeypatch, name):
    clips.write_video(tmp_path / name, FRAMES[:3])
    monkeypatch.chdir(tmp_path)
    source, pixels = clips.read_all(name)
    assert np.array_equal(pixels, FRAMES[:3])
    assert source.name == name.removesuffix(".mkv")


@pytest.mark.parametrize("inside_a_frame", [True, False])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_cut_file_gives_its_readable_frames(tmp_path, name, inside_a_frame):
    path = clips.write_h264(tmp_path / name, FRAMES, x264="bframes=0")
    if name == "a.mp4":
        path = clips.remux(path, tmp_path / "index first.mp4")
    start, size = clips.packet_spans(path)[19]
    end = start + (size // 2 if inside_a_frame else size)
    if name == "a.ts" and end % 188 == 0:  # A cut between its packets leaves no trace.
        end += 1
    path.write_bytes(path.read_bytes()[:end])
    source, pixels = clips.read_all(path)
    assert 19 <= len(pixels) <= 20
    assert clips.error(pixels[:19], FRAMES[:19]) < 3
    assert source.damaged
    assert "cut short" in source.warnings[0]


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt", "size"),
    [
        ("a.gif", "gif", "rgb8", (64, 48)),
        ("a.y4m", "rawvideo", "yuv420p", (64, 48)),
        ("a.mxf", "mpeg2video", "yuv420p", (320, 240)),
        ("a.wmv", "wmv2", "yuv420p", (320, 240)),
        ("a.ogv", "libvpx", "yuv420p", (320, 240)),
        ("a.dv", "dvvideo", "yuv420p", (720, 576)),
    ],
)
def test_cut_is_noticed_where_ffmpeg_ends_quietly(tmp_path, name, codec, pix_fmt, size):
    path = tmp_path / name
    clips.write_video(path, clips.scene(16, *size), codec, pix_fmt, gop_size=1)
    assert not open_source(path).damaged
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4 - 101])
    source = open_source(path)
    assert source.damaged
    assert "cut short" in source.warnings[0]


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt", "options"),
    [
        ("a.mp4", "libx264", "yuv420p", {"g": "8", "bf": "0", "crf": "10"}),
        ("a.mp4", "libx265", "yuv420p", {"x265-params": "log-level=none:keyint=1:qp=10"}),
        ("a.avi", "mpeg4", "yuv420p", {"g": "8"}),
        ("a.avi", "mjpeg", "yuvj420p", {}),
        ("a.avi", "ffv1", "bgr0", {"level": "3", "g": "1"}),
    ],
)
def test_damage_in_the_middle_is_named_and_later_frames_keep_their_numbers(
    tmp_path, name, codec, pix_fmt, options
):
    path = clips.write_video(tmp_path / name, FRAMES, codec, pix_fmt, options=options)
    _, intact = clips.read_all(path)
    start, size = clips.packet_spans(path)[8]
    data = bytearray(path.read_bytes())
    data[start + size // 2 : start + size - 8] = bytes(size - 8 - size // 2)
    path.write_bytes(data)
    source = open_source(path)
    frames = {frame.number: frame.pixels() for frame in source.read(range(32))}
    assert all(np.array_equal(frames[n], intact[n]) for n in [*range(8), *range(16, 32)])
    assert source.damaged
    assert "damaged or unreadable: 8" in source.warnings[0]


def test_hole_that_the_demuxer_only_logs_is_reported(tmp_path):
    frames = clips.scene(100, 32, 24)
    path = clips.write_video(tmp_path / "a.mkv", frames, rate=5, options={"g": "1"})
    start, _ = clips.packet_spans(path)[30]
    data = bytearray(path.read_bytes())
    data[start - 8 : start + 100] = bytes(108)
    path.write_bytes(data)
    source, pixels = clips.read_all(path)
    assert source.damaged
    assert "frames between 5.80 s and" in source.warnings[0]
    assert np.array_equal(pixels[-1], frames[-1])


@pytest.mark.parametrize("suffix", [".ts", ".h264"])
def test_size_change_is_rescaled_and_time_runs_on(tmp_path, suffix):
    larger = FRAMES[16:].repeat(2, axis=1).repeat(2, axis=2)
    parts = [
        clips.write_h264(tmp_path / f"{n}{suffix}", f) for n, f in enumerate([FRAMES[:16], larger])
    ]
    joined = tmp_path / f"joined{suffix}"
    joined.write_bytes(b"".join(part.read_bytes() for part in parts))
    source, pixels = clips.read_all(joined)
    assert clips.error(pixels, FRAMES) < 3
    assert source.times == pytest.approx(np.arange(32) / 25)
    assert any("changes to 128x96; rescaled to the first, 64x48" in w for w in source.warnings)
    assert not source.damaged


def test_one_damaged_timestamp_costs_one_frame_at_most(tmp_path):
    path = clips.write_h264(tmp_path / "a.flv", FRAMES)
    start, _ = clips.packet_spans(path)[8]
    data = bytearray(path.read_bytes())
    data[start + 14] += 2  # The tag's offset to the time of showing grows by 512 ms.
    path.write_bytes(data)
    _, pixels = clips.read_all(path)
    assert clips.error(pixels, np.delete(FRAMES, 8, axis=0)) < 3


def test_recording_that_starts_between_keyframes(tmp_path):
    path = clips.write_h264(tmp_path / "a.ts", FRAMES, x264="keyint=8:bframes=0:scenecut=0")
    spans, data = clips.packet_spans(path), path.read_bytes()
    path.write_bytes(data[: spans[0][0]] + data[spans[3][0] :])
    source, pixels = clips.read_all(path)
    assert clips.error(pixels, FRAMES[8:]) < 3
    assert "left out 5 frames" in source.warnings[0]


def test_frames_shown_before_the_first_keyframe_are_no_clock_reset(tmp_path):
    open_groups = "keyint=8:bframes=2:b-adapt=0:open-gop=1:scenecut=0"
    path = clips.write_h264(tmp_path / "a.ts", FRAMES, x264=open_groups)
    with av.open(path) as container:
        first, second, *_ = (packet.pos for packet in container.demux() if packet.is_keyframe)
    path.write_bytes(path.read_bytes()[:first] + path.read_bytes()[second:])
    frames = list(open_source(path).read(range(25)))[-24:]
    assert clips.error(np.array([frame.pixels() for frame in frames]), FRAMES[8:]) < 3
    assert np.diff([frame.time for frame in frames]) == pytest.approx([0.04] * 23)


@pytest.mark.parametrize("first_start", [3, 5000])
def test_time_runs_on_where_the_clock_restarts(tmp_path, first_start):
    times = np.arange(16) / 25
    early = clips.write_h264(tmp_path / "a.ts", FRAMES[:16], times=first_start + times)
    late = clips.write_h264(tmp_path / "b.ts", FRAMES[16:], times=1 + times)
    early.write_bytes(early.read_bytes() + late.read_bytes())
    source, pixels = clips.read_all(early)
    assert clips.error(pixels, FRAMES) < 3
    assert source.times == pytest.approx(np.arange(32) / 25)


def test_frames_trimmed_by_an_edit_list_are_not_counted(tmp_path):
    path = clips.write_h264(tmp_path / "a.mp4", FRAMES, times=(np.arange(32) - 3) / 25)
    source, pixels = clips.read_all(path)
    assert clips.error(pixels, FRAMES[3:]) < 3
    assert not source.warnings


def write_sound(path):
    with av.open(path, "w") as container:
        add_sound(container)


UNUSABLE = {
    "empty.mp4": (lambda path: path.touch(), "is empty"),
    "missing.mp4": (lambda path: None, "No such file"),
    "notes.txt": (lambda path: path.write_text("minutes\n" * 500), "not a video"),
    "noise.avi": (lambda path: path.write_bytes(bytes(range(256)) * 9), "not a video"),
    "sound.wav": (write_sound, "sound but no video"),
    "sound.mkv": (write_sound, "sound but no video"),
    "noise.tif": (lambda path: path.write_bytes(b"II*\0" + bytes(range(99))), "damaged"),
    "photo.png": (lambda path: clips.write_folder(path.parent, FRAMES[:1], path.name), "one frame"),
    "unfinished.mp4": (
        lambda path: path.write_bytes(clips.write_h264(path, FRAMES).read_bytes()[:2000]),
        "cut short",
    ),
}


@pytest.mark.parametrize("name", UNUSABLE)
def test_unusable_file_gets_one_line_with_its_name_and_the_cause(tmp_path, name):
    write, cause = UNUSABLE[name]
    write(tmp_path / name)
    with pytest.raises(InputError, match=f"^[^\n]*{name}: [^\n]*{cause}[^\n]*$"):
        open_source(tmp_path / name)


@pytest.mark.parametrize("name", ["list.m3u8", "list.txt", "list.mp4"])
@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "file 'other.ts'\nfile 'other.ts'\n",
        "\ufeff# Monday\r\nfile other\r\nduration 2\r\n",
        "other.ts\r\n",
        "rtsp://127.0.0.1/live\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.ts\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_playlist_is_refused(tmp_path, name, text, encoding):
    clips.write_h264(tmp_path / "other.ts", FRAMES)
    (tmp_path / name).write_text(text, encoding)
    with pytest.raises(InputError, match="is a playlist"):
        open_source(tmp_path / name)


@pytest.mark.parametrize("side", [8000, 15000, 60000])
def test_huge_header_is_refused_with_the_limit(tmp_path, side):
    path = tmp_path / "a.y4m"
    path.write_bytes(f"YUV4MPEG2 W{side} H{side} F25:1 C420\nFRAME\n".encode() + bytes(99))
    with pytest.raises(InputError, match=r"limit of \d+ megapixels.*--scale"):
        open_source(path)
