"""--roi X,Y,WIDTH,HEIGHT, wherever a region can be given."""

import json

import numpy as np
import pytest

from niidmsl_cli import subtract_background
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.media.roi import read_roi
from niidmsl_cli.options.settings import Settings
from tests.pipeline.footage import niidmsl, only_error, read_masks, succeed, write_images


@pytest.mark.parametrize(
    "given",
    ["10,4,20,30", " 10, 4, 20, 30", (10, 4, 20, 30), [[10, 4, 20, 30]], np.array([10, 4, 20, 30])],
)
def test_every_spelling_gives_the_same_pixels_at_any_scale(given):
    settings = Settings(roi=given)
    assert Settings().updated(settings.as_json()) == settings
    expected = np.zeros((48, 64), np.uint8)
    expected[4:34, 10:30] = 255
    assert np.array_equal(read_roi(*settings.roi, Format(64, 48)), expected)
    assert np.array_equal(read_roi(*settings.roi, Format(32, 24, scale=0.5)), expected[::2, ::2])


def test_only_the_rectangle_is_watched(video, frames, clip, tmp_path, out):
    succeed(out, "rgb", video, "--roi", "80,0,500,500", "--write", "masks")
    masks = read_masks(out / "yard")
    assert not masks[..., :80].any()
    assert masks[..., 80:][clip.truth[..., 80:]].mean() > 0.9

    (tmp_path / "options.toml").write_text("roi = [80, 0, 500, 500]")
    options = "--config", tmp_path / "options.toml", "--write", "masks", "-q"
    assert niidmsl("batch", video, "-o", tmp_path / "batch", *options) == 0
    (written,) = (tmp_path / "batch").rglob("masks.mkv")
    assert np.array_equal(read_masks(written.parent), masks)
    assert not subtract_background(frames, roi=(80, 0, 80, 120)).cameras[0].masks[..., :80].any()


def test_eval_scores_only_the_rectangle(clip, tmp_path, capsys):
    truth = write_images(tmp_path / "truth", clip.truth[30:32], prefix="gt")
    assert niidmsl("eval", truth, "--truth", truth, "--roi", "70,50,20,10", "--json") == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["tp"] + scores["tn"] == 2 * 20 * 10


@pytest.mark.parametrize(
    ("given", "code", "message"),
    [
        ("1,2,3", 2, "X,Y,WIDTH,HEIGHT"),
        ("1,2,0,4", 2, "X,Y,WIDTH,HEIGHT"),
        ("0.1,0.1,0.5,0.5", 2, "whole pixels"),
        ("900,0,10,10", 1, "holds no pixel"),
    ],
)
def test_a_wrong_rectangle_gets_one_line(video, out, capsys, given, code, message):
    assert niidmsl("rgb", video, "-o", out, "--roi", given) == code
    assert message in only_error(capsys)
