"""Planted paths, whose crossings, visits and distances are known exactly."""

from dataclasses import replace
from datetime import timedelta, timezone
from fractions import Fraction

import numpy as np
import pytest

from niidmsl_cli import open_run
from niidmsl_cli.events.bins import Bins
from niidmsl_cli.imaging.pose import Pose
from niidmsl_cli.media.time.clock import Anchor, Clock
from tests.query.planted import FORMAT, MIDNIGHT, Walk, box, plant, records, store, write_zones

DOOR = {"door": [[100, 40], [100, 160]]}  # it points down, so its left is the picture's right
PEN = {"pen": box(100, 50, 200, 150)}


@pytest.fixture(params=[1500, 1], ids=["one block", "many blocks"])
def ask(request, tmp_path, monkeypatch):
    monkeypatch.setattr("niidmsl_cli.index.writer.CHUNK_FRAMES", request.param)

    def camera(walks, frames=400, shapes=None, planting=None, **options):
        run = plant(tmp_path / "run", walks, frames, **planting or {})
        zones = write_zones(tmp_path / "site.json", **shapes or {"zones": PEN, "lines": DOOR})
        return open_run(run, zones=zones, **options).cameras[0]

    return camera


def rows(table, *columns):
    return table[list(columns)].tolist()


def dither(first, last, x, y, reach=6):
    return [
        (frame, x + reach * (-1) ** step, y) for step, frame in enumerate(range(first, last, 4))
    ]


def test_crossings_have_their_frame_and_the_side_reached(ask):
    there_and_back = Walk([(10, 21, 100), (90, 181, 100), (170, 21, 100)])
    beside_the_door = Walk([(20, 21, 200), (100, 181, 200)])
    camera = ask([there_and_back, beside_the_door])
    assert rows(camera.crossings, "line", "direction", "track", "frame", "time") == [
        ("door", "left", 1, 50, 2.0),
        ("door", "right", 1, 131, 5.24),
    ]


@pytest.mark.parametrize(("end", "expected"), [(180, ["left"]), (20, []), (104, ["left"])])
def test_an_object_that_dithers_on_a_line_is_counted_once(ask, end, expected):
    walk = Walk([(0, 20, 100), *dither(40, 240, 100, 100), (280, end, 100)])
    assert ask([walk]).crossings["direction"].tolist() == expected


def test_going_round_the_end_of_a_line_is_no_crossing_back(ask):
    lap = [(60, 100), (140, 100), (140, 220), (60, 220)]
    walk = Walk([(40 * n, *lap[n % 4]) for n in range(9)])
    assert ask([walk]).crossings["direction"].tolist() == ["left", "left"]


def test_a_visit_has_its_times_and_distance_in_real_units(ask):
    """It goes 2 pixels a frame, and is inside from x = 101 to 199 with a rest of 100 frames."""
    walk = Walk([(0, 21, 100), (60, 141, 100), (160, 141, 100), (230, 281, 100)])
    camera = ask([walk], pixel_size="0.5cm", planting={"start": MIDNIGHT})
    assert rows(camera.visits, "start_time", "end_time", "duration", "distance", "distance_cm") == [
        (1.6, 7.56, 6.0, 98.0, 49.0)
    ]
    assert camera.visits["start_clock"][0] == "2026-03-15T00:00:01.600"
    assert rows(camera.tracks, "distance", "distance_cm", "end_clock") == [
        (260.0, 130.0, "2026-03-15T00:00:09.200")
    ]
    assert camera.tracks["mean_speed_cm_per_s"][0] == pytest.approx(130 / 9.2, 1e-5)


def test_dithering_on_an_edge_is_one_visit_and_only_the_time_inside_counts(ask):
    walk = Walk([(0, 20, 100), *dither(40, 240, 100.5, 100), (280, 20, 100), (330, 150, 100)])
    camera = ask([walk])
    inside = (camera.boxes["cx"] >= 100).sum()
    assert len(camera.visits) == 2
    assert camera.visits["duration"].sum() == pytest.approx(inside / 25)


def test_jitter_at_rest_adds_no_distance(ask):
    camera = ask([Walk([(0, 150, 100), *dither(4, 300, 150, 100, reach=1)])])
    assert camera.tracks["distance"].tolist() == camera.visits["distance"].tolist() == [0]


def test_each_well_of_a_plate_has_its_own_distance(ask):
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = 20 * np.column_stack([np.cos(angles), np.sin(angles)])
    centres = {f"A{n}": (40 * n, 100) for n in range(1, 7)}
    swimmers = [
        Walk([(20 * lap, x + 2 * n * (-1) ** lap, y) for lap in range(11)], side=6)
        for n, (x, y) in enumerate(centres.values(), 3)
    ]
    wells = {name: (circle + centre).tolist() for name, centre in centres.items()}
    counts = ask(swimmers, shapes={"zones": wells}).counts
    assert rows(counts, "zone", "visits", "time_spent") == [(name, 1, 8.04) for name in centres]
    # A turn between two of a path's points may cut off twice the least step.
    assert counts["distance"] == pytest.approx([40 * n for n in range(3, 9)], abs=9 * 2 * 1.5)


def test_counts_fall_on_round_times_and_leave_out_what_was_not_recorded(ask):
    """It starts at 23:59:58. After 8 s, with one object in the pen, there is a gap of an hour."""
    walks = [
        Walk([(0, 21, 100), (60, 141, 100), (300, 141, 100)], label="person"),
        Walk([(100, 181, 45), (180, 21, 45)], label="vehicle"),
    ]
    planting = {
        "start": MIDNIGHT - timedelta(seconds=2),
        "time_of": lambda frame: frame / 25 + 3600 * (frame >= 200),
    }
    counts = ask(walks, frames=301, planting=planting, bin="5s").counts
    pen = counts[(counts["zone"] == "pen") & (counts["label"] == "person")]
    assert rows(pen, "start_clock", "recorded", "visits", "time_spent") == [
        ("2026-03-14T23:59:55.000", 2.0, 1, 0.4),
        ("2026-03-15T00:00:00.000", 5.0, 0, 5.0),
        ("2026-03-15T00:00:05.000", 1.0, 0, 1.0),
        ("2026-03-15T01:00:05.000", 4.0, 1, 4.0),
        ("2026-03-15T01:00:10.000", 0.04, 0, 0.04),
    ]
    crossed = counts[counts["crossings"] > 0]
    assert rows(crossed, "start_time", "direction", "label") == [
        (-3.0, "left", "person"),
        (2.0, "right", "vehicle"),
    ]
    assert len(counts) == 5 * 3 * 2


def test_the_hour_that_repeats_when_summer_time_ends_has_its_own_bin():
    summer, winter = (MIDNIGHT.replace(hour=2, tzinfo=timezone(timedelta(hours=n))) for n in (2, 1))
    bins = Bins(3600, Clock([Anchor(0, summer), Anchor(3600, winter)]))
    assert bins.of(np.array([0, 3599, 3600, 7199, 7200])).tolist() == [0, 0, 1, 1, 2]
    assert bins.starts[:2] == [(0, summer), (3600, winter)]


def test_a_zone_may_be_limited_to_its_scene(ask):
    walks = [Walk([(first, 21, 100), (first + 80, 181, 100)]) for first in (10, 210)]
    shapes = {"zones": PEN, "lines": DOOR, "scenes": {"pen": [2]}}
    camera = ask(walks, shapes=shapes, planting={"scene_of": lambda frame: 1 + frame // 200})
    assert (camera.visits["track"].tolist(), camera.crossings["track"].tolist()) == ([2], [1, 2])


def test_times_sizes_regions_and_labels_choose_the_tracks(tmp_path):
    walks = [
        Walk([(10, 21, 100), (90, 181, 100)], 20, "person"),
        Walk([(200, 21, 200), (280, 181, 200)], 40, "vehicle"),
        Walk([(400, 21, 100), (480, 181, 100)], 10, "unknown"),
    ]
    run = plant(tmp_path / "run", walks, 600, start=MIDNIGHT - timedelta(seconds=10))

    def found(**options):
        camera = open_run(run, **options).cameras[0]
        assert sorted(set(camera.boxes["track"])) == camera.tracks["track"].tolist()
        return [(one.track, one.label, one.start_frame, one.end_frame) for one in camera.events]

    first, second, third = found()
    assert (first, second) == ((1, "person", 10, 90), (2, "vehicle", 200, 280))
    assert found(label="person,unknown") == [first, third]
    assert found(min_area=400) == [first, second]
    assert found(roi=(0, 150, 320, 90)) == [second]
    assert found(start="T00:00", end=401) == [(2, "vehicle", 250, 280)]
    assert found(start=250, end=402)[1:] == [(3, "unknown", 400, 402)]  # believed after the end
    assert found(merge_gap="5s") == [(2, "vehicle", 10, 480)]


def test_zones_are_in_the_inputs_pixels_and_stay_on_the_scene(tmp_path):
    """The masks have half the input's size. The camera is nudged while an object rests."""
    zones = write_zones(tmp_path / "site.json", lines={"door": [[201.5, 0], [201.5, 400]]})
    nudge = Pose((1, 0, 30, 0, 1, 0))
    walk = Walk([(0, 90, 100), (49, 90, 100), (50, 120, 100), (80, 120, 100), (100, 160, 100)])
    nudged = (one._replace(pose=nudge) if one.frame >= 50 else one for one in records([walk], 120))
    run = store(tmp_path / "run", nudged, format=replace(FORMAT, scale=0.5))
    camera = open_run(run, zones=zones, pixel_size="1mm").cameras[0]
    assert camera.crossings["frame"].tolist() == [86]
    assert rows(camera.tracks, "distance", "distance_mm") == [(40, 80)]


@pytest.mark.parametrize(
    ("format", "options", "column", "expected"),
    [
        ({"pixel_size": (3.0, 8.0)}, {}, "distance_um", 500),
        ({"pixel_aspect": Fraction(3, 8)}, {"pixel_size": "3\N{MICRO SIGN}m"}, "distance_um", 500),
        ({}, {"pixel_size": "40/20 cm"}, "distance_cm", 2 * 12500**0.5),
    ],
)
def test_pixels_need_not_be_square(tmp_path, format, options, column, expected):
    walk = Walk([(0, 20, 20), (50, 120, 70)])
    run = plant(tmp_path / "run", [walk], 60, format=replace(FORMAT, **format))
    assert open_run(run, **options).cameras[0].tracks[column] == pytest.approx([expected], 1e-5)
