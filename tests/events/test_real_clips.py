"""A left bag and a resting spider, when the real footage lies beside the checkout."""

from collections import Counter

import numpy as np
import pytest

from tests.data import DATA, needs_data
from tests.pipeline.footage import read_csv, succeed

CLIPS = DATA / "clips"
pytestmark = needs_data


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
