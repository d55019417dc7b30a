import io
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from niidmsl_cli.errors import OutputError
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.runs import find_runs
from niidmsl_cli.media.images.stills import write_image
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.media.write.mask_png import encode_mask
from niidmsl_cli.media.write.matroska import PngVideoWriter
from niidmsl_cli.media.write.video import VideoWriter
from tests.media import clips

FRAMES = clips.scene(12)
UNEVEN_TIMES = np.cumsum([0, *[0.04, 0.2, 0.01] * 4])[:12]


def png(mask):
    return encode_mask(find_runs(mask), mask.shape)


def copy_video(footage, target, **options):
    source = open_source(footage)
    with VideoWriter(target, source.format, **options) as writer:
        for frame in source.read(range(len(source.numbers))):
            writer.write(frame.picture(), frame.time)
    return target


def duration(path):
    with av.open(path) as container:
        return container.duration / av.time_base


@pytest.mark.parametrize("colour_range", [1, 2])
@pytest.mark.parametrize("matrix", [1, 6])
def test_colours_and_pixel_shape_are_the_inputs(tmp_path, matrix, colour_range):
    frames = np.broadcast_to(
        np.array([[200, 30, 40], [10, 180, 250]], np.uint8).repeat(32, 0), (4, 48, 64, 3)
    )
    settings = {"colorspace": matrix, "color_range": colour_range}
    original = clips.write_h264(
        tmp_path / "a.mp4", frames, sample_aspect_ratio=Fraction(16, 11), **settings
    )
    assert clips.error(clips.read_all(original)[1][:, :, :28], frames[:, :, :28]) < 1.5
    copy = copy_video(original, tmp_path / "b.mp4")
    assert clips.error(clips.ffmpeg_frames(copy)[1], frames) < 2
    with av.open(copy) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.colorspace, stream.codec_context.color_range) == (
            matrix,
            colour_range,
        )
        assert stream.sample_aspect_ratio == Fraction(16, 11)
        assert (stream.codec_context.name, stream.profile) == ("h264", "Constrained Baseline")


@pytest.mark.parametrize("size", [(65, 49), (64, 49), (3, 2), (1, 1)])
def test_odd_size_loses_no_pixels(tmp_path, size):
    width, height = size
    frames = clips.scene(4, width, height, grey=True)
    frames[:, -1], frames[:, :, -1] = 250, 250
    _, shown = clips.ffmpeg_frames(copy_video(frames, tmp_path / "a.mp4"))
    assert shown.shape[1:3] == (height + height % 2, width + width % 2)
    assert clips.error(shown[:, :height, :width], frames) < 3
    assert shown[:, height - 1].min() > 235


@pytest.mark.parametrize("live", [False, True])
def test_video_keeps_uneven_timing(tmp_path, live):
    original = clips.write_h264(tmp_path / "a.mp4", FRAMES, times=UNEVEN_TIMES)
    copy = copy_video(original, tmp_path / "cam:1 %d.mp4", live=live)
    assert clips.ffmpeg_frames(copy)[0] == pytest.approx(UNEVEN_TIMES, abs=1e-4)
    assert duration(copy) == pytest.approx(duration(original), abs=0.1)


@pytest.mark.parametrize("rate", [Fraction(30000, 1001), Fraction(1, 600), Fraction(5000)])
def test_steady_rate_and_length_are_kept(tmp_path, rate):
    format = Format(64, 48, rate=rate)
    paths = tmp_path / "a.mp4", tmp_path / "a.mkv"
    with VideoWriter(paths[0], format) as video, PngVideoWriter(paths[1], format) as masks:
        for index, mask in enumerate(clips.block_masks(12)):
            video.write(format.picture(FRAMES[index]), 100 + index / float(rate))
            masks.write(png(mask), 100 + index / float(rate))
    for path in paths:
        assert duration(path) == pytest.approx(float(12 / rate), rel=1e-3)
        assert float(open_source(path).format.rate) == pytest.approx(float(rate), rel=1e-4)


@pytest.mark.parametrize("seed", range(30))
def test_mask_png_reads_as_0_and_255_everywhere(tmp_path, seed):
    random = np.random.default_rng(seed)
    height, width = random.integers(1, [40, 900] if seed % 5 else [3, 3])
    runs = random.geometric(1 / [1, 2, 30, 258, 5000][seed % 5], height * width)
    values = np.searchsorted(np.cumsum(runs), np.arange(height * width), "right") + seed
    mask = (values.reshape(height, width) % 2 * 255).astype(np.uint8)
    (tmp_path / "a.png").write_bytes(png(mask))
    assert np.array_equal(cv2.imread(str(tmp_path / "a.png"), cv2.IMREAD_UNCHANGED), mask)
    assert np.array_equal(Image.open(tmp_path / "a.png"), mask)


@pytest.mark.parametrize(
    "mask", [np.full((1, 1), 255), np.tile([255, 0], (300, 200)), np.zeros((2160, 3840))]
)
def test_extreme_masks(tmp_path, mask):
    (tmp_path / "a.png").write_bytes(png(mask))
    assert np.array_equal(Image.open(tmp_path / "a.png"), mask)


def test_mask_video_is_exact_in_ffmpeg_and_opencv(tmp_path):
    masks, path = clips.block_masks(12, 65, 49), tmp_path / "masks.mkv"
    with PngVideoWriter(
        path, Format(65, 49, rate=Fraction(2), pixel_aspect=Fraction(4, 3))
    ) as writer:
        for index, mask in enumerate(masks):
            writer.write(png(mask), index / 2)
    times, images = clips.ffmpeg_frames(path, "gray")
    assert np.array_equal(images, masks)
    assert times == pytest.approx(np.arange(12) / 2)
    source = open_source(path)
    assert (source.format.pixel_aspect, source.damaged) == (Fraction(4, 3), False)
    capture = cv2.VideoCapture(str(path))
    assert capture.get(cv2.CAP_PROP_FRAME_COUNT) == 12
    assert all(np.array_equal(capture.read()[1][:, :, 1], mask) for mask in masks)
    capture.set(cv2.CAP_PROP_POS_FRAMES, 7)
    assert np.array_equal(capture.read()[1][:, :, 0], masks[7])


def test_live_files_play_before_they_are_closed_and_after_ctrl_c(tmp_path):
    format, paths = Format(64, 48, rate=Fraction(4)), [tmp_path / "a.mp4", tmp_path / "a.mkv"]
    with (
        pytest.raises(KeyboardInterrupt),
        VideoWriter(paths[0], format, live=True) as video,
        PngVideoWriter(paths[1], format) as masks,
    ):
        for index, mask in enumerate(clips.block_masks(12)):
            video.write(format.picture(FRAMES[index]), index / 4)
            masks.write(png(mask), index / 4)
        assert [len(clips.ffmpeg_frames(path)[0]) for path in paths] == [8, 12]
        raise KeyboardInterrupt
    assert [len(clips.ffmpeg_frames(path)[0]) for path in paths] == [12, 12]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("kind", ["video", "mask video", "image"])
def test_full_disk_is_one_line(tmp_path, kind):
    path, mask = tmp_path / "a.png", clips.block_masks(2)[0]
    path.symlink_to("/dev/full")
    with pytest.raises(OutputError, match="No space left"):
        if kind == "video":
            copy_video(FRAMES, path)
        elif kind == "mask video":
            with PngVideoWriter(path, Format(64, 48)) as writer:
                writer.write(png(mask), 0)
        else:
            write_image(path, mask)


def test_pause_too_long_for_mp4_is_shortened(tmp_path):
    format = Format(64, 48)
    with VideoWriter(tmp_path / "a.mp4", format) as writer:
        for time in (0, 86_400, 86_401):
            writer.write(format.picture(FRAMES[0]), time)
    assert clips.ffmpeg_frames(tmp_path / "a.mp4")[0] == pytest.approx([0, 14_400, 14_401])


def test_images_in_and_masks_out_never_import_ffmpeg(tmp_path):
    script = """
import sys, pathlib
from niidmsl_cli.media.opening import open_source
folder = pathlib.Path(sys.argv[1])
frame = next(open_source(folder).read([0]))
assert "numba" not in sys.modules
from niidmsl_cli.media.write.mask_png import encode_mask
from niidmsl_cli.imaging.runs import find_runs
encode_mask(find_runs(frame.picture().y * 0), frame.picture().y.shape)
assert not {"av", "tifffile"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, clips.write_folder(tmp_path, FRAMES)], check=True)


@pytest.mark.parametrize("size", [(64, 48), (65, 49), (1, 1), (1920, 1080)])
@pytest.mark.parametrize("live", [False, True])
def test_repeated_pictures_decode_exactly_and_do_not_disturb_the_others(tmp_path, size, live):
    format, rng = Format(*size), np.random.default_rng(0)
    images = [cv2.resize(frame, size) for frame in FRAMES]
    lengths = [1, 2, 1, 17, 1, 1, 40, 3] + ([] if size[0] > 100 else [300, *rng.integers(1, 9, 3)])
    shown = np.arange(len(lengths)).repeat(lengths)
    pictures = [format.picture(image) for image in images]
    with VideoWriter(tmp_path / "a.mp4", format, live=live) as writer:
        for number, index in enumerate(shown):
            writer.write(pictures[index], number / 25)
    with av.open(tmp_path / "a.mp4") as container:
        container.streams.video[0].codec_context.options = {"err_detect": "explode+bitstream"}
        decoded = [(f.time, f.key_frame, f.to_ndarray(format="rgb24")) for f in container.decode()]
    times, keys, frames = zip(*decoded, strict=True)
    assert times == pytest.approx(np.arange(len(shown)) / 25)
    assert np.flatnonzero(keys).tolist() == list(range(0, len(shown), 250))
    for number, (index, frame) in enumerate(zip(shown, frames, strict=True)):
        assert clips.error(frame[: size[1], : size[0]], format.rgb(pictures[index])) < 4
        if not keys[number] and index == shown[number - 1]:
            assert np.array_equal(frame, frames[number - 1])
    assert not open_source(tmp_path / "a.mp4").damaged


def test_a_browser_shows_the_picture_that_follows_repeats(tmp_path, open_page):
    format = Format(64, 48)
    with VideoWriter(tmp_path / "a.mp4", format) as writer:
        for second, grey in enumerate((40, 120, 200)):
            picture = format.picture(np.full((48, 64, 3), grey, np.uint8))
            for number in range(25):
                writer.write(picture, second + number / 25)
    (tmp_path / "a.html").write_text('<body style="margin: 0"><video src="a.mp4" preload="auto">')
    page = open_page(tmp_path / "a.html", beside="*.mp4")
    seek = "(v, t) => new Promise(done => { v.onseeked = done; v.currentTime = t; }).then(() => 0)"
    for time, grey in ((0.9, 40), (1.9, 120), (2.5, 200)):
        page.locator("video").evaluate(seek, time)
        shot = Image.open(io.BytesIO(page.locator("video").screenshot())).convert("L")
        assert abs(np.median(shot) - grey) < 8
