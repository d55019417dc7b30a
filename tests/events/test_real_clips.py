"""Tracks and events of real footage, when that lies beside the checkout.

The shipped weights saw some of it, so these guard against faults and are no measure of accuracy.
"""

from collections import Counter

import cv2
import numpy as np
import pytest

from benchmarks.tracks import pets_scores
from niidmsl_cli import open_run
from tests.data import DATA, needs_data
from tests.events.test_stationary import kinds, spans
from tests.pipeline.footage import read_csv, succeed
from tests.scene.synthetic import decode

CLIPS = DATA / "clips"
pytestmark = needs_data


@pytest.fixture
def watch(tmp_path):
    def camera(clip, *options):
        succeed(tmp_path / "out", "rgb", DATA / clip, "--write", "none", *options)
        return open_run(tmp_path / "out").cameras[0]

    return camera


def test_the_bag_is_left_once_and_motion_ends_when_its_owner_has_gone(tmp_path):
    succeed(tmp_path / "out", "rgb", CLIPS / "left_bag.avi", "--write", "events")
    rows = read_csv(tmp_path / "out/events.csv")
    (left,) = [row for row in rows if row["kind"] != "motion"]
    assert left["kind"] == "left"
    assert int(left["start_frame"]) == pytest.approx(400, abs=90)
    assert (int(left["x"]), int(left["y"])) == pytest.approx((454, 367), abs=15)
    # He is out of view from about frame 690 to 840.
    spans = [(int(row["start_frame"]), int(row["end_frame"])) for row in rows if row is not left]
    assert any(start < 400 and 670 < end < 720 for start, end in spans)
    assert not any(start < 820 and end > 720 for start, end in spans)


def test_one_track_follows_the_spider_that_walks_and_rests(tmp_path):
    succeed(tmp_path / "out", "rgb", CLIPS / "spiders.mp4", "--write", "boxes")
    truth = {
        round(float(row["frame"])) - 1: (float(row["pos_x"]), float(row["pos_y"]))
        for row in read_csv(CLIPS / "spiders_tracktor.csv")
        if row["id"] == "B"
    }
    near = Counter(
        row["track"]
        for row in read_csv(tmp_path / "out/spiders/boxes.csv")
        if (place := truth.get(int(row["frame"])))
        and np.hypot(float(row["cx"]) - place[0], float(row["cy"]) - place[1]) <= 15
    )
    assert max(near.values()) >= 0.95 * len(truth)


def test_people_who_cross_and_walk_together_keep_their_tracks():
    scores = pets_scores(DATA)
    assert scores.idf1 >= 0.75
    assert scores.mota >= 0.70
    assert scores.tracks <= 25


@pytest.mark.parametrize(
    ("clip", "count"),
    [
        ("mouse", 1),
        ("four_cars", 4),
        ("surf", 0),
        ("rain_yard", 0),
    ],
)
def test_each_object_is_one_track_and_scenery_is_none(watch, clip, count):
    assert len(watch(f"real/{clip}.mp4").tracks) == count


def test_each_visitor_who_stands_is_one_track_and_one_event(watch):
    camera = watch("real/visitors.mp4")
    assert kinds(camera.events) == ["motion"] * 6
    assert [event.track for event in camera.events] == sorted(camera.tracks["track"])


def test_people_who_stand_in_a_group_are_not_left(watch):
    """The sliding door behind them lies above row 130."""
    events = watch("multicam/campus4/campus4-c0.mp4").events
    assert "motion" in kinds(events)
    assert not [one for one in events if one.kind != "motion" and one.box.y + one.box.height > 130]


def test_insects_and_a_clock_are_no_events_after_the_visit(watch):
    events = watch("real/night_gate.mp4").events
    assert any(start < 1700 < end for start, end in spans(events, "motion"))
    assert min(event.start_frame for event in events) < 500  # a light, far behind the gate
    assert max(event.start_frame for event in events) < 3000


def test_each_bottle_is_removed_and_left_again(watch):
    found = Counter(kinds(watch("real/bottles.mp4").events))
    assert (found["removed"], found["left"]) == (4, 4)


def test_few_tracks_are_of_leaves(watch):
    """The road lies below row 330."""
    tracks = watch("real/windy_tree.mp4").tracks
    assert (tracks["start_y"] > 330).sum() >= 12
    assert (tracks["start_y"] <= 330).sum() <= 10


@pytest.mark.parametrize("clip", ["burnt_in_clock", "moths", "smear"])
def test_a_trouble_leaves_only_the_two_visits(watch, clip):
    events = watch(f"reports/{clip}.mp4").events
    assert kinds(events) == ["motion", "motion"]
    assert np.abs(np.subtract(spans(events, "motion"), [(75, 149), (480, 554)])).max() <= 5


@pytest.mark.parametrize(
    ("clip", "expected"),
    [
        ("parked_headlights", ["motion", "left"]),
        ("slow_truck", ["motion"]),
    ],
)
def test_a_vehicle_is_one_motion_event(watch, clip, expected):
    assert kinds(watch(f"reports/{clip}.mp4").events) == expected


def test_a_tether_adds_nothing_to_the_distance_walked(watch):
    (track,) = watch("reports/tether.mp4", "--objects", 1).tracks
    moments = map(cv2.moments, np.uint8(decode(DATA / "reports/tether_truth.mkv", "gray") == 255))
    path = np.array([(one["m10"] / one["m00"], one["m01"] / one["m00"]) for one in moments])
    assert track["frames"] == len(path)
    assert track["distance"] == pytest.approx(np.hypot(*np.diff(path.T)).sum(), rel=0.05)
