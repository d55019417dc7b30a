"""A floor under the accuracy on real sequences, when they lie beside the checkout."""

import json

import cv2
import numpy as np
import pytest

from niidmsl_cli import subtract_background
from niidmsl_cli.cli.main import run
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.scoring import Counts, open_truth
from tests.data import DATA, needs_data
from tests.scene.synthetic import colour_bars

pytestmark = needs_data
# The shipped weights were trained on some of these, so the floors guard against faults and are
# no measure of accuracy.
# Each sequence stands for one kind of trouble.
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


def frames_of(name, first, count):
    with open_source(DATA / name) as source:
        return np.stack([frame.pixels() for frame in source.read(range(first, first + count))])


@pytest.mark.parametrize("online", [False, True], ids=["file", "online"])
def test_a_stretch_that_is_spliced_in_costs_the_other_frames_nothing(online):
    frames, numbers = frames_of("cdnet/office", 520, 160), np.arange(521, 681)
    size = frames.shape[2], frames.shape[1]
    inserts = {
        "bars": [colour_bars(size).astype(np.uint8)] * 50,
        "cut": [cv2.resize(one, size) for one in frames_of("sbi/Foliage", 0, 50)],
        "infrared": (frames[50:100, ..., :1] * 0.7).astype(np.uint8).repeat(3, axis=3),
    }

    def f_measure(insert):
        footage = np.stack([*frames[:100], *insert, *frames[100:]])
        masks = subtract_background(footage, online=online).cameras[0].masks
        masks = np.delete(masks, np.s_[100 : 100 + len(insert)], axis=0)
        with open_truth(DATA / "cdnet/office", numbers, *size) as truth:
            pairs = [(masks[n - 521], *truth.labels(n)) for n in truth.numbers.tolist()]
        return sum((Counts.of(*pair) for pair in pairs), Counts()).f_measure

    whole = f_measure([])
    losses = {name: whole - f_measure(insert) for name, insert in inserts.items()}
    assert whole > 0.9
    assert max(losses.values()) < 0.02, losses


def test_men_who_stand_for_most_of_a_clip_are_marked_and_leave_no_ghosts():
    masks = separated("multicam/campus4/campus4-c2.mp4", start="20s", end="45s").masks
    legs = np.s_[135:165, 194:201]  # where the man in the light shirt comes to stand
    assert masks[300:500, *legs].mean() > 0.9 * 255
    assert masks[:10, *legs].mean() < 0.1 * 255


def test_a_crowd_on_a_plain_floor_is_one_scene():
    report = subtract_background(DATA / "clips/crowd.avi", keep_masks=False).report
    assert [one["scene"] for one in report["cameras"][0]["scenes"]] == [1]
