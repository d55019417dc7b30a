"""A floor under the accuracy on real sequences, when they lie beside the checkout."""

import json
from pathlib import Path

import pytest

from niidmsl_cli.cli.main import run

DATA = Path(__file__).parents[3] / "shared" / "data"
# About 0.03 under docs/accuracy.md. Each sequence stands for one kind of trouble.
FLOORS = {
    "cdnet/canoe": 0.92,  # water
    "cdnet/traffic": 0.84,  # shake
    "sbi/CaVignal": 0.94,  # a man who rests from the first frame
    "sbi/Foliage": 0.90,  # mostly hidden
    "sbi/Toscana": 0.93,  # six large frames
    "ucsd/peds": 0.68,  # grey, small objects
    "wallflower/Camouflage": 0.95,  # a screen, and an object that fills the view
    "wallflower/LightSwitch": 0.75,
}


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the real footage")
@pytest.mark.parametrize(("sequence", "floor"), FLOORS.items())
def test_accuracy_floor(tmp_path, capsys, sequence, floor):
    words = ["batch", DATA / sequence, "--out", tmp_path / "out", "--write", "none", "--json"]
    assert run([str(word) for word in words]) == 0
    assert json.loads(capsys.readouterr().out)["mean_of_videos"]["f_measure"] >= floor
