import json

import cv2
import numpy as np
import pytest

from niidmsl_cli.cli.main import run
from tests.batch.footage import save_sequence
from tests.data import DATA, needs_data
from tests.scoring.files import bar, photograph, save, save_bars, save_video


@pytest.fixture
def truth(tmp_path):
    return save_bars(tmp_path / "truth", "gt{:06}.png", range(1, 11))


@pytest.fixture
def scores_of(capsys):
    def evaluate(masks, truth, *options):
        assert run(["eval", str(masks), "--truth", str(truth), "--json", *options]) == 0
        return json.loads(capsys.readouterr().out)

    return evaluate


def test_folder_of_masks_with_opencv_shadows(tmp_path, truth, scores_of):
    for number in range(1, 11):
        mask = bar(number + 1)
        mask[12:] = 127
        save(tmp_path / "masks" / f"bin{number:06}.png", mask)
    scores = scores_of(tmp_path / "masks", truth)
    assert [scores[key] for key in ("frames", "tp", "fp", "fn")] == [10, 260, 40, 0]
    assert scores["f_measure"] == pytest.approx(520 / 560)
    assert scores["best_threshold_f_measure"] is None


def test_table(truth, capsys):
    assert run(["eval", str(truth), "--truth", str(truth)]) == 0
    assert capsys.readouterr().out.split()[:2] == ["F-measure", "1.0000"]


def test_mask_video_needs_the_truths_numbering(tmp_path, truth, scores_of, capsys):
    masks = save_video(tmp_path / "other.mkv", map(bar, range(1, 11)))
    assert run(["eval", str(masks), "--truth", str(truth)]) == 1
    assert "--first-frame 1" in capsys.readouterr().err
    assert scores_of(masks, truth, "--first-frame", "1")["f_measure"] == 1


def test_mask_video_with_a_step(tmp_path, truth, scores_of):
    masks = save_video(tmp_path / "other.mkv", map(bar, (2, 5, 8)))
    scores = scores_of(masks, truth, "--first-frame", "2", "--step", "3")
    assert (scores["frames"], scores["f_measure"]) == (3, 1)


def test_scale_and_roi(tmp_path, truth, scores_of):
    save(tmp_path / "small" / "7.png", bar(7)[::2, ::2])
    roi = save(tmp_path / "roi.png", bar(3))
    scores = scores_of(tmp_path / "small", truth, "--scale", "0.5", "--roi", str(roi))
    assert [scores[key] for key in ("tp", "fp", "fn", "tn")] == [4, 0, 0, 0]


@pytest.mark.parametrize(
    ("images", "message"),
    [
        ([photograph()], "a picture, not a mask"),
        ([bar(1), bar(2)[:12]], "2.png: is not the size of the first mask"),
        ([], "no such file or folder"),
    ],
)
def test_unusable_masks_get_one_line(tmp_path, truth, capsys, images, message):
    for number, image in enumerate(images, 1):
        save(tmp_path / "masks" / f"{number}.png", image)
    assert run(["eval", str(tmp_path / "masks"), "--truth", str(truth), "-q"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


@needs_data
@pytest.mark.parametrize(
    ("sequence", "pattern", "unscored", "convention"),
    [
        ("cdnet/traffic", "groundtruth/*", (85, 170), "cdnet"),
        ("ucsd/peds", "groundtruth/*", (), "binary"),
        ("wallflower/Bootstrap", "hand*", (), "binary"),
    ],
)
def test_real_truth_against_full_masks(
    tmp_path, scores_of, sequence, pattern, unscored, convention
):
    positives = negatives = 0
    for path in (DATA / sequence).glob(pattern):
        labels = cv2.imread(str(path)).max(axis=2)
        save(tmp_path / f"{path.stem}.png", np.full_like(labels, 255))
        values = labels[~np.isin(labels, unscored)]
        positives, negatives = positives + (values > 127).sum(), negatives + (values < 128).sum()
    scores = scores_of(tmp_path, DATA / sequence)
    assert (scores["tp"], scores["fp"], scores["convention"]) == (positives, negatives, convention)


@pytest.mark.parametrize("selection", [[], ["--start", "4", "--end", "10"]])
def test_our_own_masks_score_as_their_report_says(tmp_path, capsys, scores_of, selection):
    sequence, out = save_sequence(tmp_path / "road"), tmp_path / "out"
    job = ["rgb", str(sequence), "--truth", str(sequence), "-o", str(out), *selection]
    assert run([*job, "--write", "masks,mask-frames"]) == 0
    capsys.readouterr()
    [camera] = json.loads((out / "report.json").read_text())["cameras"]
    expected = camera["scores"] | {"best_threshold_f_measure": None, "best_threshold": None}
    assert scores_of(out / "road" / "masks.mkv", sequence) == expected
    assert scores_of(out / "road" / "masks", sequence) == expected


def test_our_own_masks_bring_their_scale(tmp_path, capsys, scores_of):
    sequence, out = save_sequence(tmp_path / "road"), tmp_path / "out"
    job = ["rgb", str(sequence), "--truth", str(sequence), "-o", str(out), "--scale", "0.5"]
    assert run([*job, "--write", "masks,mask-frames", "--json"]) == 0
    [camera] = json.loads(capsys.readouterr().out)["cameras"]
    for name in ("masks", "masks.mkv"):
        assert scores_of(out / "road" / name, sequence)["tp"] == camera["scores"]["tp"] > 0
    assert run(["eval", str(out), "--truth", str(sequence)]) == 1
    assert f"did you mean {out / 'road' / 'masks'}?" in capsys.readouterr().err


def test_the_advice_for_a_truth_video_works(tmp_path, truth, scores_of, capsys):
    video = save_video(tmp_path / "labels.mkv", map(bar, range(1, 11)))
    assert run(["eval", str(truth), "--truth", str(video)]) == 1
    assert "--first-frame 1" in capsys.readouterr().err
    assert scores_of(truth, video, "--first-frame", "1")["f_measure"] == 1


def test_traces_of_compression_in_a_mask_video_are_background(tmp_path, scores_of):
    video = save_video(tmp_path / "lossy.mkv", [bar(9), bar(9, value=1)])
    exact = save_video(tmp_path / "exact.mkv", [bar(9), bar(9, value=0)])
    assert scores_of(video, exact)["f_measure"] == scores_of(exact, video)["f_measure"] == 1


def test_object_numbers_that_count_as_background_are_reported(tmp_path, truth, capsys):
    numbered = bar(9, value=1)
    numbered[12:16, :10] = 2
    objects = save(tmp_path / "objects" / "9.png", numbered).parent
    for masks, annotations in ((objects, truth), (truth, objects)):
        assert run(["eval", str(masks), "--truth", str(annotations), "-q"]) == 0
        assert "9.png: the value 2 counts as background" in capsys.readouterr().err


def test_truth_that_vanishes_when_scaled_is_not_called_faint(tmp_path, capsys):
    dot = np.zeros_like(bar(0))
    dot[0, :4] = 255
    truth = save(tmp_path / "dot" / "1.png", dot)
    masks = save(tmp_path / "small" / "1.png", np.zeros((6, 8), np.uint8))
    assert run(["eval", str(masks), "--truth", str(truth), "--scale", "0.25", "-q"]) == 0
    assert capsys.readouterr().err == ""
