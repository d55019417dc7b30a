"""Two parts' planted records, at 5 frames a second. The run-in is from 80, and the join at 100."""

from types import SimpleNamespace

import pytest

from niidmsl_cli.imaging.pose import Pose
from niidmsl_cli.parts.stitching.stitcher import Stitcher
from niidmsl_cli.tracking.records import Box, Change, Moment, Record, Sighting

CAR = Box(50, 20, 30, 14)


def part(frames, tracks=(), changes=(), **same):
    """A track is its number, frames, x at frame 0 and speed. A change is at a frame."""
    records = []
    for frame in frames:
        sightings = [
            Sighting(frame, frame / 5, number, Box(x, 0, 10, 10), 100, x + 5, 5, bool(speed))
            for number, seen, start, speed in tracks
            if frame in seen
            for x in [start + speed * frame]
        ]
        news = [change for at, change in changes if at == frame]
        records.append(Record(frame, frame / 5, sightings=sightings, changes=news, **same))
    return records


def car(state, frame):
    return Change(7, state, Moment(frame, frame / 5), CAR, 400, None)


def stitched(first, second, settled=(), objects=None):
    stitcher = Stitcher(0.2, objects, SimpleNamespace())
    records = [*stitcher.add(first, 0, settled, {}, {}), *stitcher.add(second, 100, (), {}, {})]
    assert [one.frame for one in records] == list(range(second[-1].frame + 1))
    return records, stitcher.close()


def numbers(records, frame):
    return [one.track for one in sorted(records[frame].sightings, key=lambda one: one.cx)]


def test_numbers_follow_the_objects_and_not_the_parts_own():
    first = part(range(100), [(1, range(100), 0, 1), (2, range(100), 30, 1)])
    later = range(80, 200)
    second = part(later, [(1, later, 30, 1), (2, later, 0, 1), (3, range(150, 200), 300, 1)])
    records, _ = stitched(first, second)
    assert (numbers(records, 99), numbers(records, 100), numbers(records, 199)) == (
        *([1, 2], [1, 2], [1, 2, 3]),
    )


def test_a_track_that_the_next_part_does_not_find_ends():
    records, _ = stitched(part(range(100), [(1, range(100), 0, 1)]), part(range(80, 200)))
    assert [one.ended for one in records if one.ended] == [[1]]


def test_the_next_visitor_at_the_same_door_is_another_track():
    second = part(range(80, 200), [(1, range(130, 200), -31, 1)])
    records, _ = stitched(part(range(100), [(1, range(100), 0, 1)]), second)
    assert numbers(records, 199) == [2]


def test_an_object_in_the_next_parts_background_keeps_its_number_when_it_stirs():
    second = part(range(80, 400), [(1, range(300, 400), -260, 1)])
    records, _ = stitched(part(range(100), [(1, range(100), 40, 0)]), second)
    assert numbers(records, 399) == [1]
    assert not any(one.ended for one in records)


def test_what_the_earlier_part_had_absorbed_is_not_found_again():
    second = part(range(80, 200), [(1, range(80, 200), 40, 0)], [(84, car("present", 80))])
    records, _ = stitched(part(range(100)), second)
    assert not any(one.sightings or one.changes for one in records)


def test_a_known_count_holds_when_an_object_is_found_late_and_elsewhere():
    first = part(range(100), [(1, range(100), 0, 0), (2, range(100), 500, 0)])
    second = part(range(80, 200), [(1, range(80, 200), 500, 0), (2, range(180, 200), 0, 1)])
    records, _ = stitched(first, second, objects=2)
    assert numbers(records, 199) == [1, 2]


@pytest.mark.parametrize(
    ("leaves", "expected"), [(200, []), (400, [(350, "parked"), (400, "gone")])]
)
def test_a_car_that_stopped_before_the_run_in_is_parked_after_a_minute(leaves, expected):
    news = [(84, car("present", 80)), (leaves, car("gone", leaves))]
    records, last = stitched(part(range(100)), part(range(80, 500), (), news), [car("parked", 50)])
    assert [(one.frame, change.state) for one in records for change in one.changes] == expected
    assert last == []


@pytest.mark.parametrize(("first", "second"), [(99, 101), (98, 98), (None, 98)])
def test_a_change_at_the_join_is_told_once(first, second):
    news = car("put down", 84)
    parts = part(range(100), (), [(first, news)]), part(range(80, 200), (), [(second, news)])
    records, _ = stitched(*parts)
    assert [change.state for one in records for change in one.changes] == ["put down"]


def test_a_nudge_before_the_run_in_still_counts():
    nudged = Pose((1, 0, 6, 0, 1, -2))
    records, _ = stitched(part(range(100), pose=nudged), part(range(80, 200), scene=3))
    assert {(one.scene, one.pose) for one in records} == {(1, nudged)}
