"""One contract for every kind of source."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from niidmsl_cli.media.opening import open_source
from tests.media import clips

COUNT = 30
FRAMES = clips.scene(COUNT)
LOSSY = 3.0


def h264(name, **settings):
    return lambda folder: clips.write_h264(folder / name, FRAMES, **settings), LOSSY


def video(name, codec, pix_fmt, tolerance, **settings):
    write = partial(clips.write_video, frames=FRAMES, codec=codec, pix_fmt=pix_fmt, **settings)
    return lambda folder: write(folder / name), tolerance


def stack(**options):
    return lambda folder: clips.write_stack(folder / "a.tif", FRAMES, **options), 0


FINE = {"bit_rate": 10**7, "qmax": 2}
KINDS = {
    "array": (lambda folder: FRAMES, 0),
    "png folder": (lambda folder: clips.write_folder(folder, FRAMES), 0),
    "bmp folder": (lambda folder: clips.write_folder(folder, FRAMES, "b{}.BMP"), 0),
    "jpeg folder": (lambda folder: clips.write_folder(folder, FRAMES, "{}.jpg"), LOSSY),
    "tiff folder": (lambda folder: clips.write_folder(folder, FRAMES, "t{}.tif"), 0),
    "sequence folder": (lambda folder: clips.write_folder(folder / "input", FRAMES).parent, 0),
    "stack": stack(),
    "lzw stack": stack(compression="lzw", predictor=True),
    "deflate stack": stack(compression="zlib"),
    "packbits stack": stack(compression="packbits"),
    "tiled bigtiff": stack(compression="zstd", tile=(16, 16), bigtiff=True),
    "jpeg stack": (stack(compression="jpeg")[0], LOSSY),
    "imagej stack with one header": stack(imagej=True, truncate=True, byteorder=">"),
    "ffv1": video("a.mkv", "ffv1", "bgr0", 0),
    "raw avi": video("a.avi", "rawvideo", "bgr24", 0),
    "png mov": video("a.mov", "png", "rgb24", 0),
    "4:4:4": video("a.mkv", "ffv1", "yuv444p", 0.6),
    "4:1:1": video("a.mkv", "ffv1", "yuv411p", LOSSY),
    "packed yuv": video("a.avi", "rawvideo", "yuyv422", LOSSY),
    "mjpeg": video("a.avi", "mjpeg", "yuvj422p", LOSSY, **FINE),
    "mpeg4 with b-frames": video("a.avi", "mpeg4", "yuv420p", LOSSY, max_b_frames=2, **FINE),
    "mpeg2": video("a.mpg", "mpeg2video", "yuv420p", LOSSY, max_b_frames=2, **FINE),
    "vp9": video("a.webm", "libvpx-vp9", "yuv420p", LOSSY, options={"crf": "8", "cpu-used": "8"}),
    "hevc": video(
        "a.mp4", "libx265", "yuv420p", LOSSY,
        options={"x265-params": "log-level=none:crf=10:keyint=8:pools=none", "preset": "fast"},
    ),
    "h264 mp4": h264("a.mp4"),
    "h264 mkv": h264("a.mkv"),
    "h264 avi": h264("a.avi"),
    "h264 ts": h264("a.ts"),
    "h264 flv": h264("a.flv"),
    "raw h264": h264("a.h264"),
    "open groups": h264("a.mp4", x264="keyint=8:bframes=3:b-adapt=0:open-gop=1:scenecut=0"),
    "intra refresh": h264("a.mkv", x264="keyint=8:intra-refresh=1:bframes=0"),
}  # fmt: skip


@pytest.fixture(params=KINDS, scope="module")
def kind(request, tmp_path_factory):
    write, tolerance = KINDS[request.param]
    return write(tmp_path_factory.mktemp("footage")), tolerance


def test_every_frame_arrives_in_order_with_its_number_and_time(kind):
    footage, tolerance = kind
    with open_source(footage) as source:
        frames = list(source.read(range(COUNT)))
    assert source.numbers.tolist() == [frame.number for frame in frames] == list(range(COUNT))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(COUNT) / 25, abs=1e-3)
    assert (source.format.width, source.format.height, source.format.channels) == (64, 48, 3)
    assert (source.format.rate, source.format.levels) == (25, (0, 255))
    assert not source.damaged
    for index, frame in enumerate(frames):
        errors = [clips.error(frame.pixels(), original) for original in FRAMES]
        assert np.argmin(errors) == index
        assert errors[index] <= tolerance


def test_any_selection_gives_the_frames_of_a_full_read(kind):
    _, everything = clips.read_all(kind[0])
    random = np.random.default_rng(0)
    selections = [[index] for index in range(COUNT)]
    selections += [np.sort(random.choice(COUNT, size, replace=False)) for size in (0, 2, 5, 20)]
    with open_source(kind[0], threads=2) as source, ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda chosen: list(source.read(chosen)), selections))
    for chosen, frames in zip(selections, results, strict=True):
        assert [frame.number for frame in frames] == list(chosen)
        assert all(np.array_equal(frame.pixels(), everything[frame.number]) for frame in frames)
    assert not source.damaged


def test_working_size_and_picture_show_the_same_frame(kind):
    with open_source(kind[0]) as source:
        (frame,) = source.read([7])
    for factor in (2, 4, 8):
        blocks = frame.pixels().reshape(48 // factor, factor, 64 // factor, factor, 3)
        assert clips.error(frame.pixels(factor), blocks.mean(axis=(1, 3))) < 1.5
        assert frame.pixels(factor).flags.c_contiguous
    picture = frame.picture()
    assert (picture.y.shape, picture.u.shape, picture.v.shape) == ((48, 64), (24, 32), (24, 32))
    assert clips.error(source.format.rgb(picture), frame.pixels()) < 2


def test_scale_and_rate_options(kind):
    source, pixels = clips.read_all(kind[0], scale=0.5, fps=10)
    assert (source.format.width, source.format.height, source.format.rate) == (32, 24, 10)
    assert source.times == pytest.approx(np.arange(COUNT) / 10)
    halved = FRAMES.reshape(COUNT, 24, 2, 32, 2, 3).mean(axis=(2, 4))
    assert clips.error(pixels, halved) < kind[1] + 1.5
    assert not source.warnings
