"""Events through the whole program, while the camera, the light or the background changes."""

import cv2
import numpy as np
import pytest

from niidmsl_cli import subtract_background
from tests.events.test_stationary import BAG, PLACE, drop, kinds, spans
from tests.scene.synthetic import BLUE, DARK, RATE, Clip, crossing, route, texture

both_ways = pytest.mark.parametrize("online", [False, True], ids=["read ahead", "online"])


def camera(clip, **settings):
    return subtract_background(clip.film(), fps=RATE, threads=1, **settings).cameras[0]


def abandoned(frames, last=None):
    """As `drop`, after the empty scene has shown for long enough to be the background."""
    clip = drop(frames, last)
    clip.frames = np.concatenate([Clip(60).frames, clip.frames])
    clip.truth = np.concatenate([Clip(60).truth, clip.truth])
    return clip


def test_a_bag_is_left_once_although_the_camera_visits_another_preset():
    clip = abandoned(640)
    clip.frames[260:560] = Clip(1, seed=5).scenery
    found = camera(clip, online=True)
    assert found.masks[-1][PLACE[::-1]]
    assert kinds(found.events) == ["motion", "left"]


@pytest.mark.parametrize("shift", [(16, 0), (-5, 7)])
def test_a_bag_is_left_once_and_removed_once_although_the_camera_is_nudged(shift):
    clip = abandoned(440, last=400)
    shifts = np.outer(np.arange(500) >= 260, shift)
    found = camera(clip.move_camera(shifts).crop(16), online=True)
    assert kinds(found.events) == ["motion", "left", "removed"]
    left, removed = found.events[1:]
    assert np.subtract(removed.box[:2], left.box[:2]) == pytest.approx(shift, abs=2)
    assert removed.start_frame == pytest.approx(460, abs=6)


@both_ways
def test_objects_on_either_side_of_a_cut_are_two(online):
    path = crossing(160, 50, 110)
    clip = Clip(160).add_object(path)
    clip.frames[80:] = Clip(160, seed=5).add_object(path).frames[80:]
    found = camera(clip, online=online)
    assert kinds(found.events) == ["motion", "motion"]
    assert found.events[0].end_frame == 79
    assert found.events[0].track != found.events[1].track


@pytest.mark.parametrize(
    "darker", [pytest.param(25, marks=pytest.mark.xfail(reason="its mask flickers")), 40]
)
def test_a_dull_bag_on_rough_ground_is_left(darker):
    clip = Clip(260)
    clip.frames += 22 * texture(clip.size, 3, (2, 3))[..., None]
    colour = tuple(int(level) - darker for level in clip.scenery[80:96, 70:90].mean(axis=(0, 1)))
    clip.add_object(route(260, (70, 2, 88), (100, *PLACE), (260, *PLACE)), BAG, colour)
    clip.add_object(route(260, (70, -10, 70), (100, 68, 70), (120, 68, 70), (160, 68, -21)))
    found = camera(clip, online=True)
    assert found.masks[-1][PLACE[::-1]]
    assert kinds(found.events) == ["motion", "left"]


@pytest.mark.parametrize("absorb_after", [3, 6])
def test_a_parcel_that_is_taken_after_it_was_absorbed_is_removed(absorb_after):
    taker = route(620, (520, 175, 70), (550, 92, 70), (560, 92, 70), (590, 182, 70))
    clip = abandoned(560, last=500).add_object(taker, colour=BLUE)
    clip.add_object(route(620, (561, 83, 88), (590, 170, 88)), BAG, DARK)
    found = camera(clip, online=True, absorb_after=absorb_after)
    assert not found.masks[300:515].any()
    assert kinds(found.events) == ["motion", "left", "motion", "removed"]


@both_ways
@pytest.mark.parametrize("is_there", [True, False], ids=["someone", "nobody"])
def test_someone_who_appears_as_a_lamp_comes_on_is_an_event(online, is_there):
    clip = Clip(200)
    if is_there:
        clip.add_object(route(200, (100, 60, 60), (200, 60, 60)))
    clip.frames[:100] *= 0.3
    found = camera(clip, online=online).events
    assert [start for start, _ in spans(found, "motion")] == [pytest.approx(100, abs=3)] * is_there


@both_ways
@pytest.mark.parametrize("cover", ["plain", "patterned"])
def test_something_that_suddenly_covers_most_of_the_view_is_an_event(online, cover):
    clip = Clip(160)
    sheet = Clip(1, seed=5).scenery if cover == "patterned" else np.full((120, 160, 3), DARK)
    clip.frames[100:, :, 16:] = sheet[:, 16:]
    (event,) = camera(clip, online=online).events
    assert (event.kind, event.start_frame) == ("motion", 100)


def two_visits():
    return Clip(400).add_object(crossing(400, 40, 90)).add_object(crossing(400, 330, 380, y=50))


def assert_two_visits(clip, **settings):
    found = camera(clip, **settings).events
    assert kinds(found) == ["motion", "motion"]
    assert np.abs(np.subtract(spans(found, "motion"), [(41, 89), (331, 379)])).max() <= 4


@both_ways
def test_autofocus_that_hunts_is_no_event(online):
    clip = two_visits()
    for first in (130, 200, 270):
        for number, blur in enumerate(3 * np.sin(np.linspace(0.1, 3, 20)), first):
            clip.frames[number] = cv2.GaussianBlur(clip.frames[number], (0, 0), blur)
    assert_two_visits(clip, online=online)


@both_ways
def test_rain_that_starts_late_is_no_event(online):
    clip, rng = two_visits(), np.random.default_rng(0)
    for frame in clip.frames[150:]:
        for x, y in rng.integers(0, clip.size, (25, 2)).tolist():
            cv2.line(frame, (x, y), (x + 2, y + 9), (225, 225, 230), 1, cv2.LINE_AA)
    assert_two_visits(clip, online=online)


@pytest.mark.parametrize("step", [1, 3])
def test_a_flicker_of_one_frame_is_no_event_at_any_step(step):
    clip = two_visits()
    for number in (150, 210, 270):
        clip.add_object(route(400, (number, 80, 60), (number, 80, 60)), colour=BLUE)
    assert_two_visits(clip, step=step)


@pytest.mark.parametrize(("row", "scale"), [(11, 0.35), (117, 0.45)])
def test_text_that_is_burnt_into_the_picture_is_no_object(row, scale):
    clip = two_visits()
    for number, frame in enumerate(clip.frames):
        bar, text = np.zeros((14, 160, 3), np.uint8), f"21:{17 + number // 90} {number // 140}C"
        frame[row - 11 : row + 3] = cv2.putText(bar, text, (4, 11), 0, scale, (255,) * 3)
    assert_two_visits(clip)
