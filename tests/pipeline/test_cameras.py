"""Several cameras that differ in length, rate, size and luck."""

from pathlib import Path

import numpy as np
import pytest

from niidmsl_cli.pipeline.cameras import unique_names
from niidmsl_cli.scene import methods
from tests.pipeline.footage import (
    f_measure,
    frame_times,
    read_masks,
    succeed,
    walker,
    write_images,
    write_video,
)
from tests.scene.synthetic import decode


@pytest.fixture
def samples(monkeypatch):
    """What the joint fit was given."""
    given, learn = [], methods.learn
    monkeypatch.setattr(methods, "learn", lambda *all: given.extend(all[0]) or learn(*all))
    return given


@pytest.fixture(params=[(), ("--paper", "--rank", 2)], ids=["default", "paper"])
def bgsub(request, out):
    def run(*arguments, write="masks"):
        return succeed(out, "bgsub", "--views", *arguments, "--write", write, *request.param)

    return run


def test_a_longer_camera_keeps_its_extra_frames(bgsub, video, clip, tmp_path, out, samples):
    longer = walker(90, seed=1, first=50, last=85)
    report = bgsub(video, write_video(tmp_path / "longer.mkv", longer.film()))
    assert [camera["frames"] for camera in report["cameras"]] == [60, 90]
    assert f_measure(read_masks(out / "yard"), clip.truth) > 0.9
    assert f_measure(read_masks(out / "longer")[60:], longer.truth[60:]) > 0.9
    assert np.array_equal(samples[0].present, samples[1].numbers < 60)
    assert any("longer: 30 of 90 frames" in warning for warning in report["warnings"])


def test_rates_and_offsets_are_aligned_by_time(bgsub, video, tmp_path, out, samples):
    fast = walker(60, seed=1)
    bgsub(video, write_video(tmp_path / "fast.mkv", fast.film(), rate=30), "--offset", 0, "0.5s")
    both = samples[0].present & samples[1].present
    assert both.sum() >= 45
    assert np.abs(samples[0].numbers / 25 - (samples[1].numbers / 30 + 0.5))[both].max() < 0.75 / 30
    assert f_measure(read_masks(out / "fast"), fast.truth) > 0.9
    assert frame_times(out / "fast/masks.mkv") == pytest.approx(np.arange(60) / 30, abs=0.002)


def test_image_folders_take_a_rate_each(bgsub, frames, tmp_path, samples):
    folders = write_images(tmp_path / "a", frames[::2]), write_images(tmp_path / "b", frames)
    bgsub(*folders, "--fps", 10, 20, "--offset", -1, -1)
    both = samples[0].present & samples[1].present
    assert np.array_equal(samples[0].pixels[both], samples[1].pixels[both])
    assert both.sum() == 30


def test_each_camera_keeps_its_size_and_colour(bgsub, video, clip, tmp_path, out):
    small = walker(size=(96, 64), seed=1)
    grey = write_video(tmp_path / "grey.mkv", np.ascontiguousarray(small.film()[..., 1]))
    report = bgsub(video, grey, write="masks,background")
    assert [view["name"] for view in report["model"]["views"]] == ["yard", "grey"]
    assert f_measure(read_masks(out / "yard"), clip.truth) > 0.9
    assert f_measure(read_masks(out / "grey"), small.truth) > 0.9
    assert np.abs(decode(out / "yard/background.mp4", "rgb24") - clip.scenery).mean() < 4
    assert np.abs(decode(out / "grey/background.mp4", "rgb24") - small.scenery[..., 1:2]).mean() < 4


@pytest.mark.parametrize("trouble", ["black", "dropout"])
def test_one_cameras_trouble_does_not_reach_the_other(bgsub, video, clip, tmp_path, out, trouble):
    other = walker(seed=1)
    frames, kept = other.film(), np.arange(60)
    if trouble == "black":
        frames[[5, 28, 29, 30]] = 0
    else:
        kept = np.delete(kept, np.s_[25:35])
    report = bgsub(video, write_video(tmp_path / "faulty.mkv", frames[kept], kept / 25))
    masks = read_masks(out / "yard")
    assert f_measure(masks[25:35], clip.truth[25:35]) > 0.9
    assert masks[:10].mean() < 1e-4
    assert f_measure(read_masks(out / "faulty")[-25:], other.truth[-25:]) > 0.9
    assert [one for one in report["warnings"] if one.startswith("faulty") and trouble in one]


def test_one_cameras_exposure_step_is_no_foreground(video, tmp_path, out):
    other = walker(seed=1)
    other.frames[50:] *= 1.3
    succeed(out, "bgsub", "--views", video, write_video(tmp_path / "stepped.mkv", other.film()))
    assert not read_masks(out / "yard")[48:].any()
    assert not read_masks(out / "stepped")[48:].any()


def test_truth_goes_to_cameras_in_order(bgsub, video, clip, tmp_path):
    other = walker(seed=1, first=5, last=25)
    truths = [
        write_images(tmp_path / f"truth{n}", one.truth) for n, one in enumerate((clip, other))
    ]
    report = bgsub(video, write_video(tmp_path / "other.mkv", other.film()), "--truth", *truths)
    assert all(camera["scores"]["f_measure"] > 0.9 for camera in report["cameras"])


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["cam1/video.avi", "cam2/video.avi"], ["cam1_video", "cam2_video"]),
        (["a/x.avi", "a/x.mp4", "a/X.mkv"], ["x", "x_2", "X_3"]),
        (["a/x.avi", "a/x.avi", "a/x_2.avi"], ["x", "x_2", "x_2_2"]),
        (["events.csv.mp4", "...mp4"], ["events.csv_2", "camera"]),
        (["index.sqlite.mp4"], ["index.sqlite_2"]),
    ],
)
def test_camera_names_never_collide(paths, names):
    paths = [Path(path) for path in paths]
    assert unique_names([path.name.rpartition(".")[0] for path in paths], paths) == names
