import struct

import numpy as np
import pytest
import tifffile
from PIL import Image

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.opening import open_source
from tests.media import clips

FRAMES = clips.scene(12)
MASKS = clips.block_masks(12)


def test_alpha_and_junk_change_nothing(tmp_path):
    with_alpha = np.concatenate([FRAMES, MASKS[..., None]], axis=3)
    clips.write_folder(tmp_path, with_alpha[::2], "f{}.png", range(0, 12, 2))
    clips.write_folder(tmp_path, FRAMES[1::2], "f{}.PNG", range(1, 12, 2))
    for junk in ("Thumbs.db", "._f3.png", ".DS_Store", "notes 1.txt"):
        (tmp_path / junk).write_bytes(b"junk")
    (tmp_path / "f99.png").mkdir()
    source, pixels = clips.read_all(tmp_path, fps=25)
    assert np.array_equal(pixels, FRAMES)
    assert not source.warnings


def test_palette_images_give_their_colours(tmp_path):
    images = [Image.fromarray(frame).quantize(64) for frame in FRAMES]
    for number, image in enumerate(images):
        image.save(tmp_path / f"{number}.png")
        colours = np.resize(image.getpalette(), (256, 3)).T.astype(np.uint16) * 257
        tifffile.imwrite(tmp_path / "stack.tif", np.array(image), colormap=colours, append=True)
    expected = np.array([image.convert("RGB") for image in images])
    assert np.array_equal(clips.read_all(tmp_path)[1], expected)
    assert np.array_equal(clips.read_all(tmp_path / "stack.tif")[1], expected)


def test_orientation_of_a_photo_is_applied(tmp_path):
    tags = Image.Exif()
    tags[0x0112] = 6
    for number, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(tmp_path / f"{number}.jpg", quality=95, exif=tags)
    assert clips.error(clips.read_all(tmp_path)[1], np.rot90(FRAMES, -1, axes=(1, 2))) < 3


@pytest.mark.parametrize("seed", range(12))
def test_images_keep_the_number_in_their_name(tmp_path, seed):
    random = np.random.default_rng(seed)
    numbers = sorted(random.choice(10 ** random.integers(2, 7), 12, replace=False).tolist())
    patterns = ["{}.png", "cam2_{:04d}.png", "{}_cam2.png", "é 监 [%d] {}.png", "v1.5 {} x264.bmp"]
    clips.write_folder(tmp_path, FRAMES, patterns[seed % len(patterns)], numbers)
    source, pixels = clips.read_all(tmp_path)
    assert source.numbers.tolist() == numbers
    assert np.array_equal(pixels, FRAMES)
    assert np.all(np.diff(source.times) > 0)


def test_missing_number_leaves_a_gap_in_time(tmp_path):
    source = open_source(clips.write_folder(tmp_path, FRAMES[:5], numbers=[1, 2, 3, 5, 6]), fps=1)
    assert source.times.tolist() == [0, 1, 2, 4, 5]


def test_names_that_are_clock_readings_are_counted(tmp_path):
    clock = [f"10-{second // 60:02d}-{second % 60:02d}" for second in range(55, 67)]
    source, pixels = clips.read_all(clips.write_folder(tmp_path, FRAMES, "{}.png", clock))
    assert np.array_equal(pixels, FRAMES)
    assert source.numbers.tolist() == list(range(12))


@pytest.mark.parametrize(
    "truth", ["gt{:06d}.png", "hand_segmented_{:05d}.BMP", "gt_new_b{}.bmp", "b{}_mask.png"]
)
def test_truth_beside_the_frames_is_never_a_frame(tmp_path, truth):
    clips.write_folder(tmp_path, FRAMES[:6], "b{}.bmp")
    clips.write_folder(tmp_path, MASKS, truth)
    source, pixels = clips.read_all(tmp_path, fps=25)
    assert np.array_equal(pixels, FRAMES[:6])
    assert not source.warnings


def test_folder_with_one_video_beside_truth_is_that_video(tmp_path):
    folder = clips.write_folder(tmp_path / "Hall", MASKS, "hand_segmented_{:05d}.BMP")
    clips.write_video(folder / "video.mkv", FRAMES)
    source, pixels = clips.read_all(folder)
    assert np.array_equal(pixels, FRAMES)
    assert source.name == "Hall"


@pytest.mark.parametrize("given", ["yard", "yard/input", "yard/input/", "yard/input/.."])
def test_sequence_folder_is_named_after_the_sequence(tmp_path, given):
    clips.write_folder(tmp_path / "yard" / "input", FRAMES)
    assert open_source(f"{tmp_path}/{given}").name == "yard"


def test_other_series_are_reported(tmp_path):
    clips.write_folder(tmp_path, FRAMES, "left{}.png")
    clips.write_folder(tmp_path, FRAMES[:2], "thumb{}.png")
    assert "left out 2 others" in open_source(tmp_path).warnings[0]


def test_unclear_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match="no numbered images"):
        open_source(tmp_path)
    for pattern in ("{}.png", "{}.jpg"):
        clips.write_folder(tmp_path, FRAMES, pattern)
    with pytest.raises(InputError, match="same frame number"):
        open_source(tmp_path)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".tif"])
def test_broken_images_are_named_and_skipped(tmp_path, suffix):
    clips.write_folder(tmp_path, FRAMES, "{}" + suffix)
    for number, kept in ((0, 0), (4, 20), (5, 700)):
        path = tmp_path / f"{number}{suffix}"
        path.write_bytes(path.read_bytes()[:kept])
    source = open_source(tmp_path, fps=25)
    assert [frame.number for frame in source.read(range(12))] == [1, 2, 3, *range(6, 12)]
    assert source.damaged
    assert source.warnings == [f"{tmp_path}: 3 of 12 frames are damaged or unreadable: 0, 4-5"]


def test_image_of_another_size_is_rescaled(tmp_path):
    clips.write_folder(tmp_path, [*FRAMES[:11], FRAMES[11].repeat(2, axis=0).repeat(2, axis=1)])
    source, pixels = clips.read_all(tmp_path, fps=25)
    assert np.array_equal(pixels, FRAMES)
    assert "rescaled" in source.warnings[0]


def test_mixed_depths_are_refused(tmp_path):
    clips.write_folder(tmp_path, [FRAMES[0], FRAMES[1] * np.uint16(257)])
    with pytest.raises(InputError, match="one bit depth"):
        clips.read_all(tmp_path)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp"])
def test_image_claiming_a_huge_size_is_refused(tmp_path, suffix):
    real, huge = {
        ".png": (struct.pack(">II", 64, 48), struct.pack(">II", 30000, 30000)),
        ".jpg": (struct.pack(">BHH", 8, 48, 64), struct.pack(">BHH", 8, 30000, 30000)),
        ".bmp": (struct.pack("<ii", 64, 48), struct.pack("<ii", 30000, 30000)),
    }[suffix]
    for path in clips.write_folder(tmp_path, FRAMES, "{}" + suffix).iterdir():
        path.write_bytes(path.read_bytes().replace(real, huge, 1))
    with pytest.raises(InputError, match="30000x30000 are past the limit"):
        open_source(tmp_path)


def test_stack_layouts(tmp_path):
    planes = clips.write_stack(tmp_path / "a.tif", FRAMES.transpose(0, 3, 1, 2), planarconfig=2)
    assert np.array_equal(clips.read_all(planes)[1], FRAMES)
    negative = clips.write_stack(tmp_path / "b.tif", 255 - MASKS, photometric="miniswhite")
    assert np.array_equal(clips.read_all(negative)[1][..., 0], MASKS)
    with tifffile.TiffWriter(tmp_path / "c.tif") as writer:
        for frame in FRAMES:
            writer.write(frame)
            writer.write(frame[::4, ::4], subfiletype=1)
    assert np.array_equal(clips.read_all(tmp_path / "c.tif")[1], FRAMES)


@pytest.mark.parametrize("options", [{}, {"compression": "lzw"}, {"imagej": True}])
def test_cut_stack_gives_its_readable_frames(tmp_path, options):
    path = clips.write_stack(tmp_path / "a.tif", FRAMES, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 55 // 100])
    source, pixels = clips.read_all(path)
    assert np.array_equal(pixels, FRAMES[:6])
    assert source.damaged


@pytest.mark.parametrize("array", [np.zeros((4, 4)), np.zeros((0, 4, 4)), np.zeros((3, 4, 4, 9))])
def test_array_that_is_not_footage_is_refused(array):
    with pytest.raises(InputError, match="numeric array"):
        open_source(array)


@pytest.mark.parametrize("period", [0.05, 0.25])
def test_images_named_by_seconds_are_read_in_order_of_time(tmp_path, period):
    seconds = [round(1700000000 + period * index, 2) for index in range(12)]
    clips.write_folder(tmp_path, FRAMES, "{}.png", seconds)
    assert np.array_equal(clips.read_all(tmp_path)[1], FRAMES)


def test_a_counter_after_a_dot_is_no_fraction(tmp_path):
    clips.write_folder(tmp_path, FRAMES[:4], "cam1.{}.png", [8, 9, 10, 11])
    assert np.array_equal(clips.read_all(tmp_path)[1], FRAMES[:4])


def test_truth_under_an_unknown_name_is_not_the_footage(tmp_path):
    clips.write_folder(tmp_path, FRAMES, "img{}.png")
    clips.write_folder(tmp_path, MASKS, "fg{}.png")
    assert np.array_equal(clips.read_all(tmp_path)[1], FRAMES)


def test_numbered_stacks_and_thumbnails_are_not_frames(tmp_path):
    thumbnails = clips.write_folder(tmp_path / "thumbnails", FRAMES[:2], "clip{}.jpg")
    for number in range(2):
        clips.write_stack(tmp_path / f"part{number}.tif", FRAMES)
        clips.write_video(thumbnails / f"clip{number}.mkv", FRAMES)
    with pytest.raises(InputError, match="only videos are joined"):
        open_source(tmp_path)
    assert len(open_source(thumbnails).numbers) == 2 * len(FRAMES)


def test_tiff_frames_with_previews_are_no_stacks(tmp_path):
    for number, frame in enumerate(FRAMES):
        with tifffile.TiffWriter(tmp_path / f"{number}.tif") as tiff:
            tiff.write(frame)
            tiff.write(frame[::4, ::4], subfiletype=1)
    assert np.array_equal(clips.read_all(tmp_path)[1], FRAMES)


def test_a_video_beside_the_images_is_mentioned(tmp_path):
    clips.write_video(clips.write_folder(tmp_path, FRAMES[:3]) / "clip.mkv", FRAMES)
    assert "such as clip.mkv" in open_source(tmp_path).warnings[0]


def test_the_only_video_is_the_footage_whatever_its_name(tmp_path):
    clips.write_video(tmp_path / "face_mask.mkv", FRAMES)
    assert np.array_equal(clips.read_all(tmp_path)[1], FRAMES)


def test_the_input_folder_may_be_capitalised(tmp_path):
    frames = clips.write_folder(tmp_path / "road" / "Input", FRAMES)
    for path in (frames, frames.parent):
        source, pixels = clips.read_all(path)
        assert (source.name, len(pixels)) == ("road", 12)
