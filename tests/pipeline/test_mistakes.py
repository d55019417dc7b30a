"""Likely slips with files and options: each gets the right result, or a line that explains."""

import cv2
import numpy as np
import pytest

from tests.media import clips
from tests.pipeline.footage import niidmsl, only_error, read_report, succeed, write_video


@pytest.mark.parametrize(
    ("name", "write"), [("single.mp4", clips.write_h264), ("single.tif", clips.write_stack)]
)
def test_one_frame_is_no_footage_but_may_be_the_empty_scene(
    tmp_path, frames, video, out, capsys, name, write
):
    single = write(tmp_path / name, frames[:1])
    assert niidmsl("rgb", single, "-o", out) == 1
    assert f"{name}: has only one frame" in only_error(capsys)
    assert not out.exists()
    report = succeed(out, "rgb", video, "--background", single, "--write", "none")
    assert report["cameras"][0]["events"] == 1


def test_the_empty_scene_may_have_another_colour_range(tmp_path, out):
    speckle = np.random.default_rng(0).choice(np.uint8([60, 190]), (480, 640, 1))
    scenery = speckle.repeat(3, axis=2)
    hidden = scenery.copy()
    hidden[100:260, 100:260] = (250, 20, 20)
    footage = clips.write_video(tmp_path / "a.mkv", [hidden] * 4, pix_fmt="yuv420p")
    options = {"colorspace": 1, "color_range": 2}
    empty = clips.write_video(tmp_path / "b.mkv", [scenery] * 8, pix_fmt="yuv420p", **options)
    succeed(out, "rgb", footage, "--background", empty, "--write", "background")
    still = cv2.imread(str(out / "a" / "background.png"))
    assert clips.error(still[110:250, 110:250], scenery[110:250, 110:250]) < 3


def test_a_region_in_fractions_or_a_photograph_is_refused(tmp_path, frames, video, out, capsys):
    (tmp_path / "roi.json").write_text("[[0.1, 0.1], [0.9, 0.1], [0.9, 0.9]]")
    cv2.imwrite(str(tmp_path / "roi.jpg"), frames[0])
    for name, message in (("roi.json", "in pixels"), ("roi.jpg", "a picture, not a mask")):
        assert niidmsl("rgb", video, "--roi", tmp_path / name, "-o", out) == 1
        assert message in only_error(capsys)


@pytest.mark.parametrize("line", ["rgb", "rgb a.mp4 -o", "rgb a.mp4 --truth", "batch"])
def test_an_empty_name_is_not_the_working_directory(capsys, line):
    assert niidmsl(*line.split(), "") == 2
    assert "the name is empty" in only_error(capsys)


def test_a_camera_left_out_of_the_sample_names_the_option(video, out, capsys):
    cameras = ("--views", video, video, video, "--offset", 0, 100, 200)
    assert niidmsl("bgsub", *cameras, "--fit-frames", 2, "-o", out) == 2
    assert "raise --fit-frames" in only_error(capsys)


def test_the_summary_says_why_there_is_no_f_measure(tmp_path, frames, video, out, capsys):
    truth = write_video(tmp_path / "truth.mkv", np.zeros_like(frames[..., 0]))
    assert niidmsl("rgb", video, "--truth", truth, "--write", "none", "-o", out) == 0
    assert "the truth shows no foreground" in capsys.readouterr().out


def test_each_command_takes_its_own_options_from_one_config(tmp_path, video, results, out):
    config = tmp_path / "all.toml"
    config.write_text('background = "absent.png"\nexport-cdnet = true\njobs = 1\nend = 3\n')
    succeed(out, "apply", results / "model.npz", video, "--config", config)
    assert read_report(out)["settings"]["background"] == []
    assert niidmsl("batch", video, "--config", config, "-o", tmp_path / "batch") == 0
    assert len(list(tmp_path.glob("batch/results/*/yard/*.png"))) == 4


def test_a_file_is_no_folder_for_a_batch(video, capsys):
    assert niidmsl("batch", video, "-o", video) == 1
    assert "is a file; -o takes a folder" in only_error(capsys)


def test_a_batch_keeps_exported_masks_that_it_reads(tmp_path, video, out, capsys):
    assert niidmsl("batch", video, "--end", 3, "--export-cdnet", "-o", out, "-q") == 0
    (masks,) = out.glob("results/*/yard")
    manifest = tmp_path / "again.toml"
    manifest.write_text(f"[[job]]\ninput = '{video}'\ntruth = '{masks}'\n")
    assert niidmsl("batch", manifest, "-o", out, "--overwrite") == 1
    assert "is an input of this run" in only_error(capsys)
    assert len(list(masks.iterdir())) == 4
