import cv2
import numpy as np
import pytest

from benchmarks.arena import arena
from benchmarks.tracks import our_score
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.tracking.hindsight import Hindsight
from tests.report.planted import BACKGROUND, observe, separation

FORMAT = Format(200, 100)


def labelled(separations, format=FORMAT, **settings):
    frames = []
    observe(separations, Hindsight(frames.append), format=format, **settings)
    return frames


def follow(frames, times=None, format=FORMAT, **settings):
    """The objects in each list of boxes."""
    separations = (
        separation(n, *boxes, format=format, time=times and times[n])
        for n, boxes in enumerate(frames)
    )
    return labelled(separations, format, **settings)


def track_at(observation, box):
    x, y, width, height = box
    return observation.labels()[y + height // 2, x + width // 2]


def numbers(observations):
    return {seen.track for observation in observations for seen in observation.objects.values()}


def test_objects_that_pass_through_each_other_keep_their_numbers():
    frames = [[(10 + 2 * n, 40, 12, 20), (170 - 2 * n, 42, 12, 20)] for n in range(80)]
    seen = follow(frames)
    assert [track_at(seen[-1], box) for box in frames[-1]] == [1, 2]
    assert numbers(seen) == {1, 2}


def test_objects_that_rest_against_each_other_stay_apart_for_any_time():
    gaps = [*range(40, 0, -1), *[0] * 400, *range(40)]
    frames = [[(88 - gap, 40, 12, 20), (100 + gap, 40, 12, 20)] for gap in gaps]
    seen = follow(frames)
    for observation, boxes in zip(seen, frames, strict=True):
        found = sorted(observation.objects.values())
        assert [one.track for one in found] == [1, 2]
        assert np.abs(np.subtract([one.box for one in found], boxes)).max() <= 2
        assert np.array_equal(observation.labels() > 0, observation.separation.mask > 0)


def test_an_object_is_followed_behind_a_pillar():
    frames = [[(2 * n, 40, 12, 20)] for n in range(90)]
    hidden = [separation(n, *boxes, format=FORMAT) for n, boxes in enumerate(frames)]
    for item in hidden:
        item.mask[:, 80:120] = 0
    assert numbers(labelled(hidden)) == {1}


def test_an_object_whose_mask_breaks_in_two_is_still_one():
    frames = [[(2 * n, 30, 12, 14), (2 * n, 44 + 2 * (n % 10 > 4), 12, 16)] for n in range(60)]
    assert numbers(follow(frames)) == {1}


def test_an_insect_that_moves_several_lengths_in_a_frame_is_followed():
    assert numbers(follow([[(12 * n, 10 + 4 * n, 3, 3)] for n in range(16)])) == {1}


def test_an_animal_that_leaps_from_rest_keeps_its_number():
    assert numbers(follow([*[[(50, 50, 5, 5)]] * 50, [], *[[(66, 44, 5, 5)]] * 5])) == {1}


def test_one_who_enters_where_another_left_is_new():
    leaving = [[(160 + 3 * n, 40, 12, 20)] for n in range(14)]
    assert numbers(follow([*leaving, *[[]] * 10, *leaving[::-1]])) == {1, 2}


def test_moving_objects_are_not_linked_across_a_gap_in_the_footage():
    times = [n / 25 + 600 * (n >= 20) for n in range(40)]
    assert numbers(follow([[(2 * n, 40, 12, 20)] for n in range(40)], times)) == {1, 2}


def test_the_smallest_objects_beyond_the_limit_are_left_out(monkeypatch):
    monkeypatch.setattr("niidmsl_cli.tracking.matching.MOST_TRACKS", 2)
    seen = follow([[(40 * k + n, 20, 10, 20 - k) for k in range(4)] for n in range(15)])
    assert [(one.track, one.area) for one in seen[-1].objects.values()] == [(1, 200), (2, 190)]


@pytest.mark.parametrize("seed", range(4))
def test_on_random_masks_objects_never_share_a_pixel_or_a_number(seed):
    rng, field = np.random.default_rng(seed), np.zeros((100, 200))
    items = [separation(number, format=FORMAT) for number in range(60)]
    for item in items:
        field = 0.9 * field + cv2.GaussianBlur(rng.normal(size=field.shape), (0, 0), 1 + 2 * seed)
        item.mask[field > rng.choice([0.5, 1, 1, 1, 9, -9]) * field.std()] = 255
    for seen in labelled(items, min_area=1, min_duration=0):
        tracks, areas = np.unique(seen.labels()[seen.separation.mask > 0], return_counts=True)
        assert sorted((one.track, one.area) for one in seen.objects.values()) == [
            *zip(tracks, areas, strict=True)
        ]


def test_colours_tell_apart_objects_that_meet_and_turn_back():
    items = []
    for n in range(100):
        gap = 2 * max(abs(n - 50) - 15, 0)
        red, blue = (92 - gap, 40, 12, 20), (96 + gap, 40, 12, 20)
        items.append(separation(n, red, blue, format=FORMAT, colour=(200, 40, 40)))
        items[-1].frame.pixels()[40:60, blue[0] : blue[0] + 12] = (40, 40, 200)
    seen = labelled(items)
    assert track_at(seen[-1], red) == track_at(seen[1], red)
    assert numbers(seen) == {1, 2}


def test_one_who_waits_behind_a_wall_comes_out_with_the_same_number():
    places = [*range(10, 90, 2), *[None] * 120, *range(100, 180, 2)]
    assert numbers(follow([[(x, 40, 12, 20)] if x else [] for x in places])) == {1}


def test_people_who_enter_hand_in_hand_are_two():
    pair = [[(x, 30, 12, 40), (x + 12, 48, 4, 3), (x + 16, 30, 12, 40)] for x in range(2, 120, 2)]
    assert numbers(follow(pair)) == {1, 2}


@pytest.mark.parametrize("gap", [2, 6])
def test_an_animal_whose_mask_is_in_two_pieces_for_seconds_is_one(gap):
    def pieces(n):
        return [(n, 40, 20, 16), (n + 20 + gap * (40 < n < 120), 40, 20 - gap * (40 < n < 120), 16)]

    assert numbers(follow([pieces(n) for n in range(1, 150)])) == {1}


def test_a_small_animal_is_found_among_specks_of_its_size():
    rng = np.random.default_rng(0)
    specks = [(x, y, 3, 3) for x, y in rng.integers((0, 30), (195, 95), (400, 2)).tolist()]
    seen = follow([[(5 + n, 15, 3, 3), *specks[n // 3 * 8 :][:8]] for n in range(150)])
    assert [[one.box for one in frame.objects.values()] for frame in seen] == [
        [(5 + n, 15, 3, 3)] for n in range(150)
    ]


def test_the_tip_of_a_tail_is_no_object():
    assert numbers(follow([[(40 + n, 40, 40, 20), (10 + n, 48, 5, 4)] for n in range(100)])) == {1}


def test_a_known_count_holds_through_reflections_and_long_absences():
    def boxes(n):
        first = [(10 + n // 2, 20, 20, 12), *[(10 + n // 2, 2, 20, 8)] * (50 < n < 120)]
        return [*first, *[(170 - n // 2, 70 + 12 * (n > 300), 20, 12)] * (not 30 < n < 310)]

    frames = [boxes(n) for n in range(340)]
    assert len(numbers(follow(frames))) > 2
    seen = follow(frames, objects=2)
    assert numbers(seen) == {1, 2}
    assert [track_at(seen[-1], box) for box in frames[-1]] == [
        track_at(seen[0], box) for box in frames[0]
    ]


def test_look_alike_animals_keep_their_identities():
    """ByteTrack's scores on such arenas are in docs/report.md."""
    arenas = [arena(seed) for seed in (100, 101, 102)]
    assert min(footage.contacts for footage in arenas) > 20
    assert np.mean([our_score(footage) for footage in arenas]) >= 0.9


@pytest.mark.parametrize(
    "trouble",
    [
        [[(82, 32, 22, 22)], [(90, 40, 6, 6), (140, 40, 22, 22)]],
        [[(60, 10, 70, 80), (132, 40, 6, 6)]] * 3,
    ],
    ids=["swollen for a frame", "engulfed"],
)
def test_a_shadow_does_not_make_a_track_leap_to_its_fragments(trouble):
    spider = (90, 40, 6, 6)
    format, frames = Format(640, 480), [*[[spider]] * 10, *trouble, *[[spider]] * 5]
    seen = follow(frames, format=format, min_duration=0)
    assert track_at(seen[-1], spider) == 1
    assert all(one.cx < 120 for frame in seen for one in frame.objects.values() if one.track == 1)


def test_a_large_object_that_dashes_past_is_believed():
    assert numbers(follow([[], *([(18 * n, 40, 40, 20)] for n in range(1, 9))])) == {1}


def test_a_thin_piece_beside_its_body_is_no_object():
    body = [[(10 + n, 40, 30, 20)] for n in range(100)]
    tails = [[(22 + n, 68, 5, 30)] * (n >= 30) for n in range(100)]
    assert numbers(follow([a + b for a, b in zip(body, tails, strict=True)])) == {1}


@pytest.mark.parametrize(
    ("flickers", "colour", "reach", "count"),
    [(0, 106, 20, 1), (8, 106, 20, 0), (8, 106, 60, 1), (8, 200, 20, 1)],
    ids=["calm place", "clutter", "long journey", "clear outline"],
)
def test_where_specks_come_and_go_a_faint_object_must_go_far(flickers, colour, reach, count):
    frames = [[(52 + n % 7, 48, 3, 3)] * (n % 10 < 2) for n in range(10 * flickers)]
    frames += [[(40 + n, 45, 6, 6)] for n in range(reach)]
    planted = [separation(n, *one, format=FORMAT, colour=colour) for n, one in enumerate(frames)]
    assert len(numbers(labelled(planted))) == count


@pytest.mark.parametrize(("taken", "expected"), [(100, ["removed"]), (0, []), (30, [])])
def test_a_part_of_the_background_is_removed_though_no_mask_shows_it(taken, expected):
    """What goes within the first seconds may have been passing."""
    shelf = np.full((100, 200, 3), BACKGROUND, np.uint8)
    shelf[30:70, 80:100] = 30
    frames = [separation(n, format=FORMAT) for n in range(300)]
    for item in frames:
        item.coarse_background = lambda: shelf
    for item in frames[:taken]:
        item.frame.pixels()[:] = shelf
    events = observe(frames, format=FORMAT).events
    assert [event.kind for event in events] == expected
    assert all(event.box == (80, 30, 20, 40) for event in events)
    assert all(0 <= event.start_frame - taken < 15 for event in events)
