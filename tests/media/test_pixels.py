"""Grey, deep and odd-sized footage."""

import av
import numpy as np
import pytest

from niidmsl_cli.media.opening import open_source
from tests.media import clips

GREY = clips.scene(12, grey=True)
SCENE = GREY[..., 0].astype(np.uint16)


def test_grey_is_one_channel_however_it_is_stored(tmp_path):
    exact = [
        GREY,
        clips.write_folder(tmp_path / "one", GREY[..., 0]),
        clips.write_folder(tmp_path / "three", GREY),
        clips.write_stack(tmp_path / "a.tif", GREY),
        clips.write_video(tmp_path / "rgb.mkv", GREY),
        clips.write_video(tmp_path / "grey.mkv", GREY[..., 0], pix_fmt="gray", given_as="gray"),
    ]
    for footage in exact:
        assert np.array_equal(clips.read_all(footage)[1], GREY[..., :1])
    lossy = [
        clips.write_h264(tmp_path / "a.mp4", GREY),
        clips.write_folder(tmp_path / "j", GREY, "{}.jpg"),
    ]
    for footage in lossy:
        assert clips.error(clips.read_all(footage)[1], GREY[..., :1]) < 1.5


@pytest.mark.parametrize("coloured", [slice(40, 44), slice(99, 100), slice(0, 1)])
def test_a_little_colour_in_a_few_frames_makes_a_colour_clip(tmp_path, coloured):
    frames = clips.scene(100, 32, 24, grey=True)
    frames[5:20] = 0
    frames[coloured, 4:8, 4:8] = (130, 100, 100)
    for footage in (frames, clips.write_h264(tmp_path / "a.mp4", frames)):
        assert open_source(footage).format.channels == 3


def test_folder_may_mix_grey_and_colour_files(tmp_path):
    colour = clips.scene(12)
    _, pixels = clips.read_all(clips.write_folder(tmp_path, [GREY[0, ..., 0], *colour[1:]]))
    assert np.array_equal(pixels, [GREY[0], *colour[1:]])


STORED_AS = {
    "times 257": SCENE * 257,
    "times 256": SCENE * 256,
    "10 bits, shifted": SCENE * 4,
    "10 bits, stretched": (SCENE * (1023 / 255)).round().astype(np.uint16),
    "12 bits": (SCENE * (4095 / 255)).round().astype(np.uint16),
    "on a pedestal": SCENE + 7000,
    "unchanged": SCENE,
    "signed": SCENE.astype(np.int16) - 1000,
    "32 bits": SCENE.astype(np.uint32) + 100_000,
    "0 to 1": SCENE / 255,
    "floats": SCENE.astype(np.float32),
}


@pytest.mark.parametrize("kind", STORED_AS)
def test_deep_data_lands_on_the_scale_of_the_8_bit_scene(tmp_path, kind):
    source, pixels = clips.read_all(clips.write_stack(tmp_path / "a.tif", STORED_AS[kind]))
    assert pixels[..., 0] == pytest.approx(STORED_AS[kind], rel=1e-6)
    assert np.array_equal(source.format.display(pixels[3]), GREY[3, ..., :1])


def test_hot_pixels_and_columns_do_not_move_the_levels():
    frames = SCENE + 7000
    frames[:, 5, 5], frames[:, 20, 9], frames[:, :, 40] = 65535, 0, 30000
    assert open_source(frames).format.levels == (7000, 7255)


@pytest.mark.parametrize("frames", [SCENE * 3 + 30_001 + SCENE % 2, SCENE / 100 + 293.15])
def test_narrow_range_is_stretched_to_be_visible(frames):
    source = open_source(frames)
    shown = source.format.display(next(source.read([5])).pixels())
    assert 0 < shown.min() < 60
    assert 200 < shown.max() < 255


@pytest.mark.parametrize("value", [0, 7000, 0.5, np.nan, np.inf])
def test_constant_deep_footage_has_usable_levels(value):
    source, pixels = clips.read_all(np.full((3, 8, 8), value, np.float64))
    low, high = source.format.levels
    assert low <= pixels.min() <= pixels.max() <= high
    assert low < high


@pytest.mark.parametrize("pix_fmt", ["gray16le", "gray16be"])
def test_deep_grey_video_keeps_its_values(tmp_path, pix_fmt):
    name, codec = ("a.mkv", "ffv1") if pix_fmt == "gray16le" else ("a.mov", "png")
    path = clips.write_video(tmp_path / name, SCENE + 7000, codec, pix_fmt, given_as="gray16le")
    source, pixels = clips.read_all(path)
    assert np.array_equal(pixels[..., 0], SCENE + 7000)
    assert clips.error(source.format.rgb(next(source.read([2])).picture()), GREY[2]) < 0.5


@pytest.mark.parametrize("pix_fmt", ["yuv420p10le", "yuv422p12le", "yuv444p16le", "gbrp10le"])
def test_deep_colour_video_shows_the_8_bit_scene(tmp_path, pix_fmt):
    frames = clips.scene(12)
    source = open_source(clips.write_video(tmp_path / "a.mkv", frames, pix_fmt=pix_fmt))
    (frame,) = source.read([4])
    assert frame.pixels().dtype == np.uint16
    assert clips.error(source.format.display(frame.pixels()), frames[4]) < 2
    assert clips.error(source.format.rgb(frame.picture()), frames[4]) < 2


def test_dark_10_bit_colour_video_stays_dark(tmp_path):
    frames = clips.scene(3) // 5
    source, pixels = clips.read_all(
        clips.write_video(tmp_path / "a.mkv", frames, pix_fmt="yuv420p10le")
    )
    assert clips.error(source.format.display(pixels[0]), frames[0]) < 1


def test_deep_yuv_in_a_narrow_range_is_visible(tmp_path):
    planes = np.stack([SCENE + 7000, *np.full((2, *SCENE.shape), 32768, np.uint16)], axis=1)
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("ffv1", 25, width=64, height=48, pix_fmt="yuv444p16le")
        for image in planes:
            container.mux(stream.encode(av.VideoFrame.from_dlpack(tuple(image), "yuv444p16le")))
        container.mux(stream.encode(None))
    source = open_source(tmp_path / "a.mkv")
    (frame,) = source.read([4])
    shown = source.format.display(frame.pixels())
    assert source.format.channels == 1
    assert np.corrcoef(shown.ravel(), SCENE[4].ravel())[0, 1] > 0.999
    assert np.ptp(shown) > 150
    assert clips.error(source.format.rgb(frame.picture())[..., :1], shown) < 1


@pytest.mark.parametrize("seed", range(20))
def test_any_size_and_factor_gives_block_means(tmp_path, seed):
    random = np.random.default_rng(seed)
    width, height = (int(side) for side in random.integers(1, 70, 2))
    factor, count = int(random.integers(1, 9)), int(random.integers(2, 6))
    rows, columns = np.mgrid[:height, :width]
    ramp = np.dstack([50 + columns, 60 + rows, 200 - rows // 2 - columns // 2]).astype(np.uint8)
    padded = np.pad(ramp, [(0, -height % factor), (0, -width % factor), (0, 0)], "edge")
    expected = padded.reshape(len(padded) // factor, factor, -1, factor, 3).mean(axis=(1, 3))
    frames = np.stack([ramp] * count)
    pix_fmt = ["yuv420p", "yuv422p", "yuv444p"][seed % 3]
    for footage in (frames, clips.write_video(tmp_path / "a.mkv", frames, pix_fmt=pix_fmt)):
        source = open_source(footage)
        assert len(source.numbers) == count
        (frame,) = source.read([1])
        assert clips.error(frame.pixels(factor), expected) < 1.5
        assert frame.picture().y.shape == (height, width)
        assert frame.picture().u.shape == ((height + 1) // 2, (width + 1) // 2)
