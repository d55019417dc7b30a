"""Scenes that break background subtraction, run end to end and judged by planted truth."""

import math
import re

import cv2
import numpy as np
import pytest

from tests.scene.synthetic import (
    BLUE,
    DARK,
    RATE,
    SIZE,
    Clip,
    crossing,
    decode,
    route,
    save,
    separate,
    texture,
)

GOOD_F = 0.9
SPOT = (80, 65)


def walker(frames=100):
    return Clip(frames).add_object(crossing(frames, 0.2 * frames, 0.8 * frames))


def resting(frames, first, last, size=(30, 44), travel=14):
    """An object walks in, stands at SPOT from frame `first` to `last`, and walks out."""
    stops = (first - travel, -20, 65), (first, *SPOT), (last, *SPOT), (last + travel, 180, 65)
    return Clip(frames).add_object(route(frames, *stops), size)


def assert_nothing_found(result):
    assert result.areas() == {}
    assert result.events == []


def assert_only_objects_found(result, clip):
    assert result.f_measure(clip) > GOOD_F
    assert result.stray(clip) == {}


def assert_true_background(result, clip, where):
    error = np.abs(result.background() - clip.scenery)[where].mean()
    assert error < 5


def test_a_passing_object_is_found_and_nothing_else(tmp_path):
    clip = walker()
    result = separate(tmp_path, clip.film())
    assert_only_objects_found(result, clip)
    assert_true_background(result, clip, clip.truth.any(axis=0))
    assert len(result.events) == 1
    assert result.report["warnings"] == []


STILL_SCENES = {
    "sensor noise": lambda: (Clip(80).film(noise=2), {}),
    "strong sensor noise": lambda: (Clip(80).film(noise=10), {}),
    "keyframe pumping": lambda: (Clip(80).film(noise=5), {"crf": "36", "g": "12"}),
    "frozen picture": lambda: (Clip(40).film(noise=0), {}),
    "flat grey": lambda: (np.full((40, 120, 160, 3), 128, np.uint8), {}),
    "black": lambda: (np.zeros((40, 120, 160, 3), np.uint8), {}),
}


@pytest.mark.parametrize("scene", STILL_SCENES)
def test_nothing_moves(tmp_path, scene):
    frames, codec_options = STILL_SCENES[scene]()
    result = separate(tmp_path, frames, **codec_options)
    assert_nothing_found(result)
    model = result.report["model"]
    assert math.isfinite(model["bound"])
    for view in model["views"]:
        assert all(0 < component["variance"] < math.inf for component in view["components"])
    assert np.abs(result.background() - frames.mean(axis=0)).mean() < 6


def exposure_step(frames):
    frames[len(frames) // 2 :] *= 1.35


def brief_exposure_step(frames):
    frames[60:66] *= 0.65


def exposure_ramp(frames):
    frames *= np.linspace(1.2, 0.55, len(frames))[:, None, None, None]


def lights_on(frames):
    """A dim room, then a warm lamp that lights one side more than the other."""
    ys, xs = np.indices(SIZE[::-1])
    lamp = 0.25 + 0.75 * np.exp(-((xs - 40) ** 2 + (ys - 30) ** 2) / (2 * 60**2))
    frames[:55] *= 0.35
    frames[55:] *= 0.35 + lamp[..., None] * (1, 0.9, 0.7)


LIGHTING = [exposure_step, brief_exposure_step, exposure_ramp, lights_on]


@pytest.mark.parametrize("change", LIGHTING)
def test_a_change_of_light_is_not_foreground(tmp_path, change):
    clip = Clip(100)
    change(clip.frames)
    assert_nothing_found(separate(tmp_path, clip.film()))


@pytest.mark.parametrize("change", LIGHTING)
def test_an_object_is_followed_through_a_change_of_light(tmp_path, change):
    clip = walker()
    change(clip.frames)
    assert_only_objects_found(separate(tmp_path, clip.film()), clip)


@pytest.mark.parametrize("leaves_at", [25, 70])
def test_an_object_there_from_the_start_leaves_no_ghost(tmp_path, leaves_at):
    clip = resting(100, 0, leaves_at)
    result = separate(tmp_path, clip.film())
    assert_only_objects_found(result, clip)
    assert_true_background(result, clip, clip.truth[0])


@pytest.mark.parametrize("share", [0.3, 0.6, 0.8])
def test_a_resting_object_stays_foreground(tmp_path, share):
    first, last = round(75 * (1 - share)), round(75 * (1 + share))
    clip = resting(150, first, last)
    result = separate(tmp_path, clip.film())
    assert min(result.f_measure(clip, frame) for frame in range(first, last)) > GOOD_F
    assert_only_objects_found(result, clip)
    assert_true_background(result, clip, clip.truth[first])


def shaken(clip):
    shifts = np.random.default_rng(5).uniform(-3, 3, (len(clip.frames), 2))
    return clip.move_camera(shifts).crop(4)


def test_camera_shake_is_not_foreground(tmp_path):
    result = separate(tmp_path, shaken(Clip(80)).film())
    assert_nothing_found(result)
    assert result.report["warnings"] == []


def test_masks_of_a_shaking_camera_are_in_its_own_coordinates(tmp_path):
    clip = shaken(walker())
    assert_only_objects_found(separate(tmp_path, clip.film()), clip)


@pytest.mark.parametrize(
    "motion",
    [{"shifts": np.linspace((-38, 0), (38, 0), 80)}, {"zooms": np.linspace(1, 1.6, 80)}],
    ids=["pan", "zoom"],
)
def test_a_camera_that_keeps_moving_gives_no_event_and_a_warning_with_the_frames(tmp_path, motion):
    clip = Clip(80, (240, 200)).move_camera(**motion).crop(40)
    result = separate(tmp_path, clip.film())
    assert result.events == []
    assert any(re.search(r"frames \d+-\d+", warning) for warning in result.report["warnings"])


def test_a_cast_shadow_is_background(tmp_path):
    clip = Clip(100)
    centres = crossing(100, 20, 80, y=55)
    shadow = clip.add_shadow(centres + np.array((20, 22)), (48, 18))
    clip.add_object(centres)
    result = separate(tmp_path, clip.film())
    share_of_shadow = result.masks[shadow & ~clip.truth].mean()
    assert share_of_shadow < 0.1
    assert result.f_measure(clip) > GOOD_F


@pytest.mark.parametrize("add_motion", [Clip.add_leaves, Clip.add_water])
def test_moving_scenery_is_background(tmp_path, add_motion):
    result = separate(tmp_path, add_motion(Clip(120), rows=70).film())
    share = result.masks.mean()
    assert share < 1e-4
    assert result.events == []


@pytest.mark.parametrize(("add_motion", "y"), [(Clip.add_leaves, 40), (Clip.add_water, 85)])
def test_an_object_is_found_in_front_of_moving_scenery(tmp_path, add_motion, y):
    clip = add_motion(Clip(120), rows=70).add_object(crossing(120, 40, 100, y))
    result = separate(tmp_path, clip.film())
    assert result.f_measure(clip) > GOOD_F


@pytest.mark.parametrize("size", [(160, 120), (1280, 720)], ids=str)
def test_an_insect_is_found(tmp_path, size):
    first, last = 8, 27
    flight = route(36, (first, 30, 40), (18, 75, 71), (last, 120, 50))
    clip = Clip(36, size).add_object(flight, (3, 3), DARK)
    result = separate(tmp_path, clip.film())
    found = (result.masks & clip.truth).sum(axis=(1, 2))[first : last + 1]
    assert np.mean(found >= 5) >= 0.9
    assert result.stray(clip) == {}
    (event,) = result.events
    assert abs(int(event["start_frame"]) - first) <= 3
    assert abs(int(event["end_frame"]) - last) <= 3


def narrowest_variances(result):
    """For each view, among the components that hold a fair share of the pixels."""
    return np.array(
        [
            min(part["variance"] for part in view["components"] if part["weight"] > 0.1)
            for view in result.report["model"]["views"]
        ]
    )


@pytest.mark.parametrize("level", [0, 255], ids=["letterbox", "clipped highlights"])
def test_pixels_without_noise_do_not_distort_the_noise_model(tmp_path, level):
    clip = walker()
    frames = clip.film(noise=4)
    plain = separate(tmp_path / "plain", frames)
    frames[:, :32] = frames[:, -20:] = level
    barred = separate(tmp_path / "barred", frames)
    assert narrowest_variances(barred) == pytest.approx(narrowest_variances(plain), rel=0.35)
    assert_only_objects_found(barred, clip)


@pytest.mark.parametrize("channels", [1, 3])
def test_grey_footage(tmp_path, channels):
    clip = Clip(100).add_object(crossing(100, 20, 80), colour=DARK)
    grey = clip.film()[..., 1].copy()
    result = separate(tmp_path, grey if channels == 1 else np.stack([grey] * 3, axis=-1))
    assert_only_objects_found(result, clip)


@pytest.mark.parametrize("frames", [6, 12, 30])
def test_a_very_short_clip(tmp_path, frames):
    clip = Clip(frames).add_object(route(frames, (0, 20, 60), (frames - 1, 140, 70)))
    assert_only_objects_found(separate(tmp_path, clip.film()), clip)


@pytest.mark.parametrize("rank", [3, 8])
def test_spare_rank_does_not_absorb_objects(tmp_path, rank):
    """A large object that stands still is just what a spare component could explain."""
    clip = resting(120, 40, 85, size=(50, 70))
    clip.add_object(crossing(120, 0, 119, y=20), (30, 24), BLUE)
    result = separate(tmp_path, clip.film(), "--rank", rank)
    assert_only_objects_found(result, clip)
    assert result.report["model"]["rank"] <= rank


def test_higher_sensitivity_finds_more(tmp_path):
    """The object fades in, so each setting starts to see it at another moment."""
    clip = Clip(100).add_object(crossing(100, 10, 99))
    opacity = np.geomspace(0.01, 1, 100)[:, None, None, None]
    clip.frames = clip.scenery + opacity * (clip.frames - clip.scenery)
    frames = clip.film()
    areas = [
        separate(tmp_path / str(level), frames, "--sensitivity", level).masks.sum()
        for level in (0.5, 0.75, 1, 1.5, 2)
    ]
    assert areas[0] > 0
    assert (np.diff(areas) > 0).all(), areas


@pytest.mark.parametrize("kind", ["image", "clip"])
def test_the_empty_scene_reveals_an_object_that_never_moves(tmp_path, kind):
    empty = Clip(12).film(noise=2.5)
    if kind == "image":
        path = tmp_path / "empty.png"
        cv2.imwrite(str(path), empty[0, ..., ::-1])
    else:
        path = save(tmp_path / "empty.mkv", empty)
    clip = resting(40, 0, 40)
    result = separate(tmp_path, clip.film(), "--background", path)
    assert_only_objects_found(result, clip)
    assert_true_background(result, clip, clip.truth[0])


def test_a_parked_object_is_absorbed_and_leaves_no_ghost(tmp_path):
    parks, leaves, absorb_after = 70, 230, 2 * RATE
    clip = resting(320, parks, leaves)
    result = separate(tmp_path, clip.film(), "--absorb-after", "2s")
    assert result.f_measure(clip, slice(parks, parks + absorb_after - 15)) > GOOD_F
    assert result.areas(slice(parks + 2 * absorb_after, leaves)) == {}
    assert result.stray(clip, slice(leaves + 5, None)) == {}


@pytest.mark.parametrize("broken_at", [105, 190], ids=["while it rests", "once it is absorbed"])
def test_a_saved_model_carries_on_absorbing(tmp_path, broken_at):
    frames, options = resting(320, 70, 230).film(), ("--absorb-after", "2s")
    whole = separate(tmp_path / "whole", frames, "--online", *options)
    first = separate(
        tmp_path / "first", frames[:broken_at], "--online", "--write", "default,model", *options
    )
    rest = separate(
        tmp_path / "rest", frames[broken_at:], *options, command=("apply", first.folder)
    )
    differs = (rest.masks != whole.masks[broken_at:]).sum(axis=(1, 2))
    assert np.count_nonzero(differs > whole.masks[90].sum() / 2) <= 8  # one update


def test_a_model_of_the_day_follows_the_scene_into_dusk(tmp_path):
    """The light falls, turns blue and shifts across the yard: no one gain explains it."""
    day, frames = 100, 700
    clip = Clip(frames)
    for first in range(20, frames, 120):
        clip.add_object(crossing(frames, first, first + 50))
    patches = texture(SIZE, 21, (48,))[..., None]
    for frame, dusk in zip(clip.frames[day:], np.linspace(0, 1, frames - day), strict=True):
        frame *= (1 - dusk * np.array((0.7, 0.65, 0.5))) * (1 + 0.12 * dusk * patches)
    footage = clip.film()

    learnt = separate(tmp_path / "day", footage[:day], "--write", "model,masks,events")
    result = separate(tmp_path / "dusk", footage, command=("apply", learnt.folder / "model.npz"))
    assert_only_objects_found(result, clip)
    assert result.f_measure(clip, slice(-100, None)) > result.f_measure(clip) - 0.03
    levels = decode(result.folder / "clip" / "background.mp4", "gray").mean(axis=(1, 2))
    assert np.abs(np.diff(levels)).max() < 1.5, "the background has a seam"


def test_masks_do_not_depend_on_the_number_of_threads(tmp_path):
    clip = Clip(80).add_leaves(rows=50).add_object(crossing(80, 10, 70))
    exposure_ramp(clip.frames)
    frames = clip.film()
    one, *others = (
        separate(tmp_path / str(threads), frames, "--threads", threads).masks
        for threads in (1, 2, 5)
    )
    assert one.any()
    assert all(np.array_equal(one, masks) for masks in others)
