"""A floor under the accuracy on real sequences, when they lie beside the checkout."""

import json
from pathlib import Path

import pytest

from niidmsl_cli import subtract_background
from niidmsl_cli.cli.main import run

DATA = Path(__file__).parents[3] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="needs the real footage")
# The shipped weights were trained on some of these, so the floors guard against faults and are
# no measure of accuracy.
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


@pytest.mark.parametrize(("sequence", "floor"), FLOORS.items())
def test_accuracy_floor(tmp_path, capsys, sequence, floor):
    words = ["batch", DATA / sequence, "--out", tmp_path / "out", "--write", "none", "--json"]
    assert run([str(word) for word in words]) == 0
    assert json.loads(capsys.readouterr().out)["mean_of_videos"]["f_measure"] >= floor


def separated(name, **options):
    return subtract_background(DATA / name, **options).cameras[0]


@pytest.mark.parametrize("online", [False, True], ids=["file", "online"])
@pytest.mark.parametrize(
    "name", ["night_vision", "colour_bars", "cut", "re_aimed", "cobweb", "rain"]
)
def test_a_reported_trouble_leaves_exactly_the_two_visits(name, online):
    truth = DATA / f"reports/{name}_truth.mkv"
    camera = separated(f"reports/{name}.mp4", truth=truth, online=online, keep_masks=False)
    assert camera.scores["f_measure"] > 0.9
    assert [event.start_frame for event in camera.events] == pytest.approx([100, 565], abs=30)


def test_leaves_and_water_give_no_event():
    assert separated("clips/lake.mp4", keep_masks=False).events == []
