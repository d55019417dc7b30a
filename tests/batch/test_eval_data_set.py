"""`eval` on a whole data set."""

import json
import shutil

import numpy as np
import pytest

from tests.pipeline.footage import niidmsl, only_error, write_images, write_video

# The share of the true object that each video's masks cover.
COVER = {"day/road": 1.0, "day/park": 0.5, "night/road": 0.25}


def masks(cover):
    images = np.zeros((3, 16, 32), bool)
    images[:, 4:8, : int(16 * cover)] = True
    return images


def f_measure(cover):
    return 2 * cover / (1 + cover)


@pytest.fixture
def data(tmp_path):
    for name, cover in COVER.items():
        frames = np.random.default_rng(0).integers(0, 256, (3, 16, 32), np.uint8)
        write_images(tmp_path / "set" / name / "input", frames)
        write_images(tmp_path / "set" / name / "groundtruth", masks(1), prefix="gt")
        write_images(tmp_path / "results" / name, masks(cover), prefix="bin")
    return tmp_path


def evaluate(data, capsys, *options, results="results", code=0):
    assert niidmsl("eval", data / results, "--truth", data / "set", "--json", *options) == code
    return json.loads(capsys.readouterr().out)


def test_scores_by_video_and_category_with_or_without_the_footage(data, capsys):
    summary = evaluate(data, capsys, "-o", data / "scores")
    day, night = (f_measure(1) + f_measure(0.5)) / 2, f_measure(0.25)
    assert summary["categories"]["day"]["f_measure"] == pytest.approx(day)
    assert summary["mean_of_categories"]["f_measure"] == pytest.approx((day + night) / 2)
    assert json.loads((data / "scores/summary.json").read_text()) == summary
    assert "set/night/road" in (data / "scores/summary.html").read_text()
    for name in COVER:
        shutil.rmtree(data / "set" / name / "input")
    assert evaluate(data, capsys)["categories"] == summary["categories"]


def test_missing_masks_are_not_taken_from_another_category(data, capsys):
    shutil.rmtree(data / "results/night")
    shutil.rmtree(data / "results/day/park")
    write_video(data / "results/park.mkv", masks(0.5) * np.uint8(255))
    jobs = {job["name"]: job for job in evaluate(data, capsys, code=3)["jobs"]}
    assert jobs["set/night/road"]["error"] == "has no masks"
    assert jobs["set/day/park"]["cameras"][0]["scores"]["recall"] == 0.5


def test_a_batch_scores_the_same_afterwards(data, capsys):
    options = "--write", "masks", "--paper", "--rank", 1, "--jobs", 1, "--json"
    assert niidmsl("batch", data / "set", "-o", data / "ours", *options) == 0
    batch = json.loads(capsys.readouterr().out)
    summary = evaluate(data, capsys, results="ours")
    assert summary.keys() == batch.keys()

    def counts(jobs):
        return {job["name"]: job["cameras"][0]["scores"]["fn"] for job in jobs}

    assert counts(summary["jobs"]) == counts(batch["jobs"])


def test_masks_of_no_video_are_refused(data, capsys):
    (data / "empty").mkdir()
    assert niidmsl("eval", data / "empty", "--truth", data / "set") == 1
    assert "day/park/" in only_error(capsys)
