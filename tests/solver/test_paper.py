"""The paper's results, on a part of each experiment."""

from pathlib import Path

import numpy as np
import pytest

from benchmarks.paper import recovery, s_curve, videos
from benchmarks.paper.tables import relative_errors
from niidmsl_cli import fit_views, subtract_background
from niidmsl_cli.media.images.stills import write_image
from tests.data import DATA, needs_data

ROOT = Path(__file__).parents[2]
WAVING_TREES = DATA / "wallflower" / "WavingTrees"


def rrse(case, noise):
    runs = (s_curve.recover(case, noise, seed) for seed in range(2))
    return np.mean([relative_errors(*run)[0] for run in runs])


@pytest.mark.parametrize("case", s_curve.CASES)
def test_s_curve_is_as_good_as_published(case):
    error = rrse(case, "hdp")
    assert error <= {"Case 1": 1e-5, "Case 6": 0.044}.get(case, s_curve.CASES[case][1])
    if case >= "Case 4":
        assert error < 0.8 * rrse(case, "shared")


@pytest.mark.parametrize("case", ["Block", "Mixed"])
def test_hdp_recovers_images_better_than_the_gaussian_loss(case):
    clean = [recovery.read_images(ROOT / "sample_videos" / f"cam{n}.mp4", 20) for n in (1, 2)]
    views = [recovery.as_matrix(images) for images in recovery.corrupt(case, clean)]
    truth = np.vstack([recovery.as_matrix(images) for images in clean])
    fits = (fit_views(views, 2, noise=noise, iterations=10) for noise in ("hdp", "gaussian"))
    hdp, gaussian = (relative_errors(np.vstack(fit.reconstructions), truth)[0] for fit in fits)
    assert hdp < 0.7 * gaussian


@needs_data
def test_waving_trees_keeps_the_person_out_of_five_components():
    (camera,) = subtract_background(WAVING_TREES, truth=WAVING_TREES, paper=True, rank=5).cameras
    assert camera.scores["best_threshold_f_measure"] >= 0.9


def test_i2r_layout_is_scored_where_it_is_annotated(tmp_path, monkeypatch):
    monkeypatch.setattr(videos, "I2R_FRAMES", 20)
    folder, random = tmp_path / "Lobby", np.random.default_rng(0)
    folder.mkdir()
    mask = np.zeros((24, 32), np.uint8)
    mask[5:12, 5:12] = 255
    for number in range(1000, 1050):
        frame = random.normal(100, 2, (24, 32, 3)).astype(np.uint8)
        if number in (1040, 1045):
            frame[mask > 0] = 220
            write_image(folder / f"gt_new_SwitchLight{number}.png", mask)
        write_image(folder / f"SwitchLight{number}.png", frame)
    (table,) = videos.i2r(tmp_path)
    assert "| Lobby | 0.92 | **1.000** |" in table
