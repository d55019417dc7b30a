import cv2
import numpy as np
import pytest
import tifffile

from niidmsl_cli.errors import InputError
from niidmsl_cli.scoring import open_truth
from tests.scoring.files import HEIGHT, WIDTH, bar, photograph, save, save_bars, save_video


def opened(path, numbers=range(100), **options):
    return open_truth(path, numbers, WIDTH, HEIGHT, **options)


def assert_bars(truth, numbers):
    assert truth.numbers.tolist() == list(numbers)
    for number in numbers:
        foreground, scored = truth.labels(number)
        assert np.array_equal(foreground, bar(number) > 0)
        assert scored.all()


@pytest.mark.parametrize(
    ("frames", "masks"),
    [
        ("input/in{:06}.jpg", "groundtruth/gt{:06}.png"),
        ("in/frame_{}.jpg", "GroundTruth/gt{:04}.png"),
        ("b{:05}.bmp", "hand_segmented_{:05}.BMP"),
        ("Lobby{}.bmp", "gt_new_Lobby{}.bmp"),
        ("frames/{}.png", "{}.png"),
        ("frames/{}.png", "cam2_take1_{}.tif"),
    ],
)
def test_layouts_pair_by_number(tmp_path, frames, masks):
    for number in range(14):
        save(tmp_path / frames.format(number), photograph())
    save_bars(tmp_path, masks, [2, 10, 11])
    (tmp_path / masks.format(2)).with_name("._gt000003.png").write_bytes(b"junk")
    (tmp_path / "Thumbs.db").write_bytes(b"junk")
    assert_bars(opened(tmp_path), [2, 10, 11])


def test_one_numbered_mask(tmp_path):
    save_bars(tmp_path, "gt{}.png", [5, 7])
    truth = opened(tmp_path / "gt7.png")
    assert_bars(truth, [7])
    assert 7 in truth
    assert 5 not in truth


def test_mask_video_is_read_in_any_order(tmp_path):
    path = save_video(tmp_path / "truth.mkv", map(bar, range(1, 91)))
    with opened(path, range(1, 91), first_frame=1) as truth:
        for number in (3, 4, 9, 88, 2, 90, 1, 50):
            assert np.array_equal(truth.labels(number)[0], bar(number) > 0)


def test_tiff_stack(tmp_path):
    tifffile.imwrite(tmp_path / "truth2.tif", np.stack([bar(number) for number in range(6)]))
    assert_bars(opened(tmp_path / "truth2.tif", range(6)), range(6))


@pytest.mark.parametrize("name", ["gt0.png", "truth.mkv"])
def test_cdnet_labels(tmp_path, name):
    labels = np.zeros((HEIGHT, WIDTH), np.uint8)
    labels[:4] = np.array([50, 85, 170, 255])[:, None]
    save(tmp_path / "gt0.png", labels)
    save_video(tmp_path / "truth.mkv", [labels, labels])
    with opened(tmp_path / name) as truth:
        foreground, scored = truth.labels(0)
    assert np.flatnonzero(foreground.all(1)).tolist() == [3]
    assert np.flatnonzero(~scored.any(1)).tolist() == [1, 2]
    assert truth.convention == "cdnet"


def test_antialiased_greys_are_not_labels(tmp_path):
    mask = bar(9)
    mask[10, :8] = 20, 50, 85, 110, 127, 128, 170, 200
    truth = opened(save(tmp_path / "gt1.png", mask))
    foreground, scored = truth.labels(1)
    assert foreground[10, :8].tolist() == [False] * 5 + [True] * 3
    assert scored.all()
    assert truth.convention == "binary"


@pytest.mark.parametrize(
    "image",
    [
        bar(9, 1),
        bar(9).astype(np.uint16),
        bar(9).astype(np.uint16) * 257,
        np.dstack([bar(9, 0), bar(9, 0), bar(9, 128)]),
        np.dstack([bar(9)] * 3 + [np.full_like(bar(9), 255)]),
    ],
    ids=["0 or 1", "255 in 16 bits", "16 bits", "dark red", "alpha"],
)
def test_binary_masks_of_any_range(tmp_path, image):
    assert_bars(opened(save(tmp_path / "gt9.png", image)), [9])


def test_one_bit_png(tmp_path):
    cv2.imwrite(str(tmp_path / "gt9.png"), bar(9), [cv2.IMWRITE_PNG_BILEVEL, 1])
    assert_bars(opened(tmp_path), [9])


def test_a_class_number_that_counts_as_background_is_reported(tmp_path):
    [warning] = opened(save(tmp_path / "gt9.png", bar(9, 3))).warnings
    assert "the value 3 counts as background" in warning


@pytest.mark.parametrize("given", [".", "groundtruth"])
def test_roi_files_limit_the_scoring(tmp_path, given):
    save_bars(tmp_path / "groundtruth", "gt{}.png", range(10, 20))
    (tmp_path / "temporalROI.txt").write_text("\ufeff12 17\r\n", encoding="utf-8")
    save(tmp_path / "ROI.bmp", bar(2))
    truth = opened(tmp_path / given)
    foreground, scored = truth.labels(15)
    assert truth.numbers.tolist() == [12, 13, 14, 15, 16, 17]
    assert foreground.sum() == scored.sum() == 4 * 3
    assert truth.warnings == []


def test_temporal_roi_past_the_frames_scores_the_overlap(tmp_path):
    save_bars(tmp_path / "groundtruth", "gt{}.png", range(10, 15))
    (tmp_path / "temporalROI.txt").write_text("12 4000")
    truth = opened(tmp_path, range(10, 15))
    assert_bars(truth, [12, 13, 14])
    assert "reach past the footage; scoring the 3 in both" in truth.warnings[0]


def test_truth_past_the_footage_scores_the_overlap(tmp_path):
    truth = opened(save_bars(tmp_path, "gt{}.png", range(10)), range(6))
    assert_bars(truth, range(6))
    assert "10 frames are annotated; scoring the 6 in both" in truth.warnings[0]


def test_white_roi_of_another_size(tmp_path):
    save(tmp_path / "ROI.bmp", np.full((HEIGHT, WIDTH + 8), 255, np.uint8))
    truth = opened(save_bars(tmp_path, "gt{}.png", [3]))
    assert_bars(truth, [3])
    assert truth.warnings == []


def test_scale_and_roi(tmp_path):
    labels = bar(15)
    labels[8:12] = 170
    roi = np.zeros((12, 16), np.uint8)
    roi[:, :6] = 255
    path = save(tmp_path / "gt1.png", labels)
    foreground, scored = open_truth(path, [0, 1, 2], 16, 12, scale=0.5, roi=roi).labels(1)
    assert np.argwhere(foreground).tolist() == [[y, x] for y in (2, 3) for x in range(6)]
    assert scored.sum() == (12 - 2) * 6


@pytest.mark.parametrize(
    ("annotated", "frames", "message"),
    [
        (range(1, 11), range(10), "numbered 1 to 10 but the frames 0 to 9.*--first-frame 1$"),
        (range(4, 11), range(10), "--first-frame 1$"),
        (range(10), range(1, 11), "--first-frame 0$"),
        (range(50, 60), range(10), "--first-frame 50$"),
        ([70], range(10), "numbered 70 but the frames 0 to 9"),
    ],
)
def test_numbering_that_does_not_fit(tmp_path, annotated, frames, message):
    with pytest.raises(InputError, match=message):
        opened(save_bars(tmp_path, "gt{}.png", annotated), frames)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"gt1.png": bar(1)[:20]}, "the truth is 32x20 but the frames are 32x24"),
        ({"in1.png": photograph()}, "a picture, not a mask"),
        ({"notes.txt": b""}, "holds no numbered masks"),
        ({"gt1.png": b"not a picture"}, "gt1.png: is damaged"),
        ({"gt1.png": bar(1), "gt01.png": bar(1)}, "same frame number"),
        ({"gt_hall1.png": bar(1), "gt_lobby2.png": bar(1)}, "different sets of masks"),
        ({"gt1.png": bar(1), "temporalROI.txt": b"first"}, "expected the first and last frame"),
        ({"gt1.png": bar(1), "temporalROI.txt": b"5 9"}, "frames 5 to 9 hold no annotated frame"),
    ],
)
def test_unusable_truth_names_the_cause(tmp_path, files, message):
    for name, content in files.items():
        if isinstance(content, bytes):
            (tmp_path / name).write_bytes(content)
        else:
            save(tmp_path / name, content)
    with pytest.raises(InputError, match=message):
        opened(tmp_path)


def test_a_mask_without_a_number(tmp_path):
    with pytest.raises(InputError, match="put the frame's number in the name"):
        opened(save(tmp_path / "truth.png", bar(1)))
