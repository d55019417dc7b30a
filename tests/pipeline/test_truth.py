"""Ground truth in a job: it is scored, and changes nothing."""

import cv2
import numpy as np
import pytest

from tests.pipeline.footage import niidmsl, only_error, read_masks, succeed, write_images


def test_scores_are_those_of_the_masks_as_written(video, clip, results, tmp_path, out):
    truth = write_images(tmp_path / "truth", clip.truth, prefix="gt")
    scores = succeed(out, "rgb", video, "--truth", truth)["cameras"][0]["scores"]
    masks = read_masks(out / "yard")
    assert scores["recall"] == pytest.approx(masks[clip.truth].mean())
    assert scores["precision"] == pytest.approx(clip.truth[masks].mean())
    assert scores["best_threshold_f_measure"] > 0.95
    assert np.array_equal(masks, read_masks(results / "yard"))


@pytest.mark.parametrize("method", [[], ["--paper", "--rank", 1]])
def test_frames_that_the_step_skips_are_scored_and_change_nothing(video, clip, tmp_path, method):
    numbers = [21, 30, 34, 58]
    truth = write_images(tmp_path / "truth", clip.truth[numbers], numbers, "gt")
    command = ("rgb", video, "--step", 3, "--end", 50, "--write", "masks,background", *method)
    scored = succeed(tmp_path / "scored", *command, "--truth", truth)
    unscored = succeed(tmp_path / "unscored", *command)
    scores = scored["cameras"][0]["scores"]
    assert scores["frames"] == 3
    assert scores["f_measure"] > 0.9
    assert scored["cameras"][0]["frames"] == 17
    assert scored["model"] == unscored["model"]
    for name in ("masks.mkv", "background.png"):
        files = (tmp_path / run / "yard" / name for run in ("scored", "unscored"))
        assert len({file.read_bytes() for file in files}) == 1


def test_a_sequence_with_loose_limits_is_scored_where_they_overlap(frames, clip, tmp_path, out):
    sequence = tmp_path / "yard"
    write_images(sequence / "input", frames, range(1, 61))
    write_images(sequence / "groundtruth", clip.truth, range(1, 61), "gt")
    (sequence / "temporalROI.txt").write_text("31 500")
    cv2.imwrite(str(sequence / "ROI.bmp"), np.full((200, 300), 255, np.uint8))
    report = succeed(out, "rgb", sequence, "--truth", sequence, "--write", "masks")
    scores = report["cameras"][0]["scores"]
    assert scores["frames"] == 30
    assert scores["recall"] == pytest.approx(read_masks(out / "yard")[30:][clip.truth[30:]].mean())
    assert any("31 to 60" in warning for warning in report["warnings"])


@pytest.mark.parametrize(
    ("rows", "first", "message"),
    [
        (100, 0, "the truth is 160x100 but the frames are 160x120"),
        (120, 500, "numbered 500 to 559 but the frames 0 to 59"),
        (120, 1, "--first-frame 1"),
    ],
)
def test_truth_that_does_not_fit_is_refused(video, clip, tmp_path, capsys, rows, first, message):
    truth = write_images(tmp_path / "truth", clip.truth[:, :rows], range(first, first + 60), "gt")
    assert niidmsl("rgb", video, "--truth", truth, "-o", tmp_path / "out") == 1
    assert message in only_error(capsys)
    assert list(tmp_path.iterdir()) == [truth]


def test_truth_wholly_outside_the_selection_is_refused(video, clip, tmp_path, out, capsys):
    truth = write_images(tmp_path / "truth", clip.truth[[40]], [40], "gt")
    assert niidmsl("rgb", video, "--truth", truth, "--end", 30, "-o", out) == 2
    assert "outside --start and --end" in only_error(capsys)
