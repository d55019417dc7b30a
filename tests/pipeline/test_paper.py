"""--paper: the published method."""

import numpy as np
import pytest

from niidmsl_cli.runtime import memory
from niidmsl_cli.scene.paper import threshold
from niidmsl_cli.solver import Mixture
from tests.data import DATA, needs_data
from tests.pipeline.footage import f_measure, niidmsl, only_error, read_masks, succeed

WALLFLOWER = DATA / "wallflower"
# First frame, last frame and rank.
PROTOCOL = {
    "Bootstrap": (0, 299, 1),
    "Camouflage": (0, 299, 3),
    "ForegroundAperture": (190, 489, 1),
    "LightSwitch": (1566, 1865, 3),
    "TimeOfDay": (1551, 1850, 3),
    "WavingTrees": (0, 286, 5),
}


@needs_data
def test_wallflower_scores_as_in_the_authors_code(tmp_path):
    best = {}
    for name, (first, last, rank) in PROTOCOL.items():
        report = succeed(
            tmp_path / name,
            *("rgb", WALLFLOWER / name, "--truth", WALLFLOWER / name, "--write", "none"),
            *("--paper", "--rank", rank, "--start", first, "--end", last),
        )
        assert report["model"]["rank"] == rank
        best[name] = report["cameras"][0]["scores"]["best_threshold_f_measure"]
    assert best["WavingTrees"] >= 0.90
    assert np.mean(list(best.values())) >= 0.72


def test_frames_outside_the_fit_are_projected(video, clip, out):
    succeed(out, "rgb", video, "--paper", "--rank", 1, "--fit-frames", 15, "--write", "masks")
    assert f_measure(read_masks(out / "yard"), clip.truth) > 0.95


def test_threshold_is_where_the_outlier_density_overtakes_the_noise():
    noise = Mixture(np.array([0.9, 0.1]), np.array([1.0, 1e8]), np.arange(2))
    crowded = Mixture(np.array([0.8, 0.15, 0.05]), np.array([1.0, 100.0, 6400.0]), np.arange(3))
    # 0.15 N(r; 0, 100) = 0.05 N(r; 0, 6400)
    assert threshold(crowded) == pytest.approx(np.sqrt(2 * np.log(24) / (1 / 100 - 1 / 6400)), 0.02)
    assert threshold(noise) == pytest.approx(6)


def test_noise_alone_is_not_foreground(video, out):
    succeed(out, "rgb", video, "--paper", "--rank", 1, "--end", 14, "--write", "masks")
    assert not read_masks(out / "yard").any()


def test_a_fit_too_large_for_memory_is_refused(video, out, capsys, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 1e7)
    assert niidmsl("rgb", video, "--paper", "--rank", 1, "-o", out) == 1
    assert "--fit-frames" in only_error(capsys)
    assert not out.exists()
