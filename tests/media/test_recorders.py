"""Files as cameras and recorders leave them: joined, holed, oddly tagged or changing."""

import os

import av
import numpy as np
import pytest

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.media.video import transport
from tests.data import DATA, needs_data
from tests.media import clips

FRAMES = clips.scene(48)
REAL_FILES = DATA / "files"
X265 = {"x265-params": "log-level=none:keyint=8:qp=10:open-gop=0"}


def frames_of(source, step=1):
    return {frame.number: frame for frame in source.read(range(0, len(source.numbers), step))}


def join(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


@pytest.mark.parametrize("suffix", [".ts", ".m2ts"])
@pytest.mark.parametrize("multiple", [188, 192, 204])
def test_cut_transport_stream_is_noticed_whatever_its_size(tmp_path, suffix, multiple):
    path = clips.write_h264(tmp_path / f"a{suffix}", FRAMES)
    assert not open_source(path).damaged
    own = 188 if suffix == ".ts" else 192
    sizes = range(path.stat().st_size * 3 // 4, 0, -1)
    os.truncate(path, next(n for n in sizes if n % multiple == (multiple == own) and n % own))
    assert "cut short" in open_source(path).warnings[0]


def test_transport_stream_that_starts_inside_a_packet_is_whole(tmp_path):
    path = clips.write_h264(tmp_path / "a.ts", FRAMES)
    path.write_bytes(path.read_bytes()[57:])
    source, pixels = clips.read_all(path)
    assert clips.error(pixels, FRAMES) < 3
    assert not source.warnings


def write_part(path, numbers, pid=256, codec="libx264", sound=None, **muxer):
    """Some of FRAMES as a transport stream, with a sound track "before" or "after" the video."""
    muxer = {"mpegts_start_pid": str(pid), **muxer}
    with av.open(path, "w", container_options=muxer) as output:
        audio = output.add_stream("mp2", 32000, layout="mono") if sound == "before" else None
        if numbers:
            options = X265 if codec == "libx265" else {"crf": "12", "g": "8"}
            video = output.add_stream(codec, 25, options, width=64, height=48, pix_fmt="yuv420p")
        audio = output.add_stream("mp2", 32000, layout="mono") if sound == "after" else audio
        for number in numbers:
            frame = av.VideoFrame.from_ndarray(FRAMES[number], "rgb24")
            frame.pts = number
            output.mux(video.encode(frame))
        if numbers:
            output.mux(video.encode(None))
        if audio:
            samples = np.zeros((1, 32000 if numbers else 320000), np.int16)
            frame = av.AudioFrame.from_ndarray(samples, layout="mono")
            frame.sample_rate, frame.pts = 32000, 0
            output.mux(audio.encode(frame))
    return path


@pytest.mark.parametrize("suffix", [".ts", ".m2ts"])
@pytest.mark.parametrize(
    "middle",
    [
        {},
        {"pid": 300},
        {"pid": 300, "mpegts_service_id": "2", "mpegts_pmt_start_pid": "4000"},
        {"pid": 300, "codec": "libx265"},
        {"codec": "libx265"},
        {"sound": "after"},
        {"sound": "before"},
        {"pid": 255, "sound": "before"},
    ],
    ids=str,
)
def test_video_is_followed_from_track_to_track(tmp_path, monkeypatch, suffix, middle):
    monkeypatch.setattr(transport, "BLOCK", 1001)
    path = join(
        tmp_path / f"joined {suffix}",
        write_part(tmp_path / f"a{suffix}", range(16)),
        write_part(tmp_path / f"b{suffix}", range(16, 32), **middle),
        write_part(tmp_path / f"c{suffix}", range(32, 48)),
    )
    source, pixels = clips.read_all(path, threads=2)
    assert clips.error(pixels, FRAMES) < 3
    assert source.times == pytest.approx(np.arange(48) / 25, abs=0.1)
    assert all(np.array_equal(f.pixels(), pixels[n]) for n, f in frames_of(source, 19).items())
    assert not source.warnings


def test_video_that_starts_long_after_the_sound(tmp_path):
    sound = write_part(tmp_path / "a.ts", [], sound="before")
    both = write_part(tmp_path / "b.ts", range(48), sound="before")
    source, pixels = clips.read_all(join(tmp_path / "joined.ts", *[sound] * 12, both))
    assert clips.error(pixels, FRAMES) < 3
    assert not source.warnings


def test_damaged_table_does_not_move_the_video(tmp_path):
    path = write_part(tmp_path / "a.ts", range(48))
    before, track, after = path.read_bytes().rpartition(b"\x1b\xe1\x00\xf0\x00")
    assert track
    path.write_bytes(before + b"\x1b\xe1\x77\xf0\x00" + after)
    assert clips.error(clips.read_all(path)[1], FRAMES) < 3


@pytest.mark.parametrize("suffix", [".hevc", ".ts", ".mp4", ".mkv"])
def test_malformed_side_message_costs_no_hevc_frame(tmp_path, suffix):
    path = clips.write_video(tmp_path / f"a{suffix}", FRAMES, "libx265", "yuv420p", options=X265)
    _, intact = clips.read_all(path)
    data = bytearray(path.read_bytes())
    # The encoder's own message, whose size is a run of 255s and a rest, now overstates that size.
    size = data.index(b"\x4e\x01\x05\xff") + 3
    data[size : size + 20] = b"\xff" * 20
    path.write_bytes(data)
    source, pixels = clips.read_all(path, fps=25)
    assert np.array_equal(pixels, intact)
    assert not source.warnings


def zero_frames(path, first, end):
    spans, data = clips.packet_spans(path), bytearray(path.read_bytes())
    header = 8 * (path.suffix == ".avi")
    start, stop = spans[first][0] - header, spans[end][0] - header
    data[start:stop] = bytes(stop - start)
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("name", "codec", "options", "hole"),
    [
        ("a.avi", "mjpeg", {}, (17, 24)),
        ("a.avi", "mjpeg", {}, (0, 8)),
        ("a.avi", "mpeg4", {"g": "8"}, (17, 24)),
        ("a.avi", "libx264", {"x264-params": "keyint=8:bframes=2:scenecut=0"}, (16, 21)),
        ("a.avi", "libx264", {"x264-params": "keyint=8:bframes=0:scenecut=0"}, (0, 3)),
        ("a.ts", "libx264", {"x264-params": "keyint=8:bframes=2:scenecut=0"}, (17, 24)),
        ("a.mkv", "mjpeg", {}, (17, 24)),
    ],
)
def test_frames_after_a_hole_keep_their_numbers_and_times(tmp_path, name, codec, options, hole):
    pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    muxer = {"cluster_time_limit": "1"} if name == "a.mkv" else {}
    path = clips.write_video(tmp_path / name, FRAMES, codec, pix_fmt, options=options, muxer=muxer)
    _, intact = clips.read_all(path)
    zero_frames(path, *hole)
    source = open_source(path)
    assert source.damaged
    for step in (1, 5):
        frames = frames_of(source, step)
        for number in range(25, 48, step):
            assert np.array_equal(frames[number].pixels(), intact[number])
            assert frames[number].time == pytest.approx(number / 25)
    if codec == "mjpeg" and name == "a.avi":
        assert source.warnings[-1].endswith(f"unreadable: {hole[0]}-{hole[1] - 1}")


def test_hole_that_is_met_while_opening_is_reported(tmp_path):
    muxer = {"cluster_time_limit": "1"}
    path = clips.write_video(tmp_path / "a.mkv", FRAMES, "mjpeg", "yuvj420p", muxer=muxer)
    (start, _), data = clips.packet_spans(path)[0], bytearray(path.read_bytes())
    data[start - 4 : start + 4] = bytes(8)
    path.write_bytes(data)
    assert open_source(path).damaged


@pytest.mark.parametrize("name", ["a.avi", "a.mp4"])
def test_recorders_own_trailer_is_no_damage(tmp_path, name):
    muxer = {"movflags": "frag_keyframe"} if name == "a.mp4" else {}
    path = clips.write_h264(tmp_path / name, FRAMES, muxer=muxer)
    data = bytearray(path.read_bytes() + b"\x0e\0\0\0TicksPerSecond\x07\0\0\0")
    if name == "a.avi":  # Its header also counts frames that were never written.
        data[data.index(b"strh") + 40] += 2
    path.write_bytes(data)
    assert not open_source(path).warnings


def test_lost_fragment_of_an_mp4_file_is_reported(tmp_path):
    path = clips.write_h264(tmp_path / "a.mp4", FRAMES, muxer={"movflags": "frag_keyframe"})
    assert not open_source(path).damaged
    data = bytearray(path.read_bytes())
    start = data.rindex(b"moof") - 4
    data[start : start + 50] = bytes(50)
    path.write_bytes(data)
    source, pixels = clips.read_all(path)
    assert clips.error(pixels, FRAMES[:40]) < 3
    assert "anything after frame 39" in source.warnings[0]


@pytest.mark.parametrize("hole", [None, (0, 7), (17, 24)])
def test_hole_in_an_avi_without_an_index_is_reported(tmp_path, hole):
    def add_sound(container, _):
        sound = container.add_stream("pcm_u8", 8000, layout="mono")
        for start in range(0, 16000, 333):
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 333), np.uint8), "u8", "mono")
            frame.sample_rate, frame.pts = 8000, start
            container.mux(sound.encode(frame))

    path = clips.write_video(tmp_path / "a.avi", FRAMES, "mjpeg", "yuvj420p", prepare=add_sound)
    if hole:
        zero_frames(path, *hole)
    path.write_bytes(path.read_bytes().replace(b"idx1", b"JUNK"))
    assert open_source(path).damaged == bool(hole)


@pytest.mark.parametrize("level", ["1", "3"])
def test_failed_ffv1_checksum_names_the_frames_that_changed(tmp_path, level):
    path = clips.write_video(tmp_path / "a.avi", FRAMES, options={"level": level, "g": "8"})
    assert not open_source(path).damaged
    if level == "3":  # Level 1 has no checksums.
        (start, size), data = clips.packet_spans(path)[10], bytearray(path.read_bytes())
        data[start + size // 8] ^= 1
        path.write_bytes(data)
        source, pixels = clips.read_all(path)
        assert np.flatnonzero((pixels != FRAMES).any(axis=(1, 2, 3))).tolist() == [*range(10, 16)]
        assert source.warnings[0].endswith("unreadable: 10-15")


@pytest.mark.parametrize("step", [1, 5])
@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.avi", "a.h264", "a.tif"])
def test_file_that_shrinks_after_opening_is_damaged(tmp_path, name, step):
    path = tmp_path / name
    if name == "a.tif":
        clips.write_stack(path, FRAMES, compression="lzw")
    else:
        clips.write_h264(path, FRAMES, x264="keyint=8:bframes=0")
    _, intact = clips.read_all(path)
    with open_source(path, fps=25) as source:
        tiff_middle = path.stat().st_size * 49 // 96
        os.truncate(path, tiff_middle if name == "a.tif" else clips.packet_spans(path)[24][0])
        frames = frames_of(source, step)
    assert list(frames) == list(range(0, 24, step))
    assert all(np.array_equal(frame.pixels(), intact[n]) for n, frame in frames.items())
    assert source.damaged
    assert f"unreadable: {'24-47' if step == 1 else '25, 30'}" in source.warnings[-1]


def test_file_that_is_replaced_or_emptied_gives_no_foreign_frames(tmp_path):
    path = clips.write_h264(tmp_path / "a.ts", FRAMES)
    source = open_source(path)
    clips.write_h264(path, clips.scene(48, seed=1))
    assert not frames_of(source)
    assert "replaced" in source.warnings[0]
    os.truncate(path, 0)
    with pytest.raises(InputError, match="while it was being read"):
        frames_of(source)


def test_file_that_grows_is_read_as_it_was(tmp_path):
    path = clips.write_h264(tmp_path / "a.ts", FRAMES, x264="bframes=0")
    whole = path.read_bytes()
    os.truncate(path, clips.packet_spans(path)[24][0])
    source = open_source(path)
    path.write_bytes(whole)
    assert list(frames_of(source)) == list(range(24))
    assert not source.warnings


@needs_data
@pytest.mark.parametrize(
    ("name", "count", "lost"),
    [
        ("audio_starts_late.ts", 1550, []),
        ("video_pid_changes.ts", 500, []),
        ("vendor_sei.hevc", 60, []),
        ("hole.avi", 150, range(73, 89)),
    ],
)
def test_real_files(name, count, lost):
    source = open_source(REAL_FILES / name)
    assert list(frames_of(source)) == [number for number in range(count) if number not in lost]
    assert source.damaged == bool(lost)
