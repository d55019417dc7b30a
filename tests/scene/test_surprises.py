"""What the sample never showed, and footage at the edges of the usual, judged by planted truth."""

import warnings

import numpy as np
import pytest

from niidmsl_cli import subtract_background
from niidmsl_cli.scene.storage.archive import load_model
from tests.scene.synthetic import DARK, Clip, crossing, route, scenery, separate
from tests.scene.test_scenes import (
    GOOD_F,
    SPOT,
    assert_nothing_found,
    assert_only_objects_found,
    lights_on,
    resting,
    walker,
)

LEARNT = 30


def applied(folder, footage):
    """Learn from the first frames alone, and apply that model to all of them."""
    learnt = separate(folder / "learn", footage[:LEARNT], "--write", "model,masks,events")
    return separate(folder / "apply", footage, command=("apply", learnt.folder / "model.npz"))


def test_a_light_that_the_model_never_saw_is_not_foreground(tmp_path):
    clip = Clip(100).add_object(crossing(100, 60, 95))
    lights_on(clip.frames)
    assert_only_objects_found(applied(tmp_path, clip.film()), clip)


def test_a_camera_that_is_nudged_later_is_followed(tmp_path):
    clip = Clip(90, (200, 150)).add_object(crossing(90, 50, 85))
    shifts = np.where(np.arange(90)[:, None] < 40, 0, (3, -2))
    clip.move_camera(shifts).crop(4)
    assert_only_objects_found(applied(tmp_path, clip.film()), clip)


def test_an_object_that_was_learnt_as_background_leaves_no_lasting_ghost(tmp_path):
    result = applied(tmp_path, resting(130, 0, 40).film())
    assert result.areas(slice(110, None)) == {}


def test_a_dark_object_that_fills_most_of_the_view_is_not_the_lights_going_off(tmp_path):
    clip = Clip(90).add_object(route(90, (40, *SPOT), (50, *SPOT)), (112, 130), (22, 22, 20))
    clip.frames[:20] *= 0.17
    assert separate(tmp_path, clip.film()).f_measure(clip) > GOOD_F


def test_a_shadow_with_no_object_in_view_is_background(tmp_path):
    clip = Clip(60)
    clip.add_shadow(crossing(60, 10, 50), (50, 40))
    assert separate(tmp_path, clip.film(noise=1)).masks.sum() < 0.05 * 50 * 40 * 40


def test_a_plain_grey_object_is_not_a_shadow(tmp_path):
    clip = Clip(60).add_object(crossing(60, 10, 50))
    clip.frames[clip.truth] = 0.62 * clip.scenery.mean(axis=(0, 1))
    assert separate(tmp_path, clip.film()).f_measure(clip) > GOOD_F


def test_footage_that_uses_only_the_darkest_levels(tmp_path):
    clip = Clip(60).add_object(crossing(60, 10, 50), colour=DARK)
    clip.frames /= 12
    assert separate(tmp_path, clip.film(noise=0.3)[..., 1].copy()).f_measure(clip) > GOOD_F


def test_noise_in_the_dark_is_not_foreground(tmp_path):
    clip = Clip(60)
    clip.frames /= 12
    assert_nothing_found(separate(tmp_path, clip.film(noise=3), crf="28", g="15"))


def test_outlines_in_a_large_frame_are_decided_at_full_size(tmp_path):
    clip = Clip(16, (1002, 602))
    clip.add_object(route(16, (0, 101, 90), (15, 900, 500)), (45, 61), DARK)
    assert separate(tmp_path, clip.film()).f_measure(clip) > 0.98


def test_a_long_sample_gives_the_same_masks_as_the_usual_one(tmp_path):
    clip = walker(400)
    assert_only_objects_found(separate(tmp_path, clip.film(), "--fit-frames", 400), clip)


@pytest.mark.parametrize("shape", [(8, 2, 40), (8, 40, 1), (2, 1, 1), (3, 9, 2000)], ids=str)
def test_a_flash_in_frames_of_any_shape(shape):
    frames = np.random.default_rng(0).integers(90, 93, (*shape, 3), np.uint8)
    frames[-1, : shape[1] // 4, : shape[2] // 4] = 250
    frames[-1, :, shape[2] // 2 :] += 40
    masks = subtract_background(frames).cameras[0].masks
    assert masks.shape == shape
    assert shape[0] < 3 or not masks[:-1].any()


@pytest.mark.parametrize("dawn", [1, 60], ids=["switch", "dawn"])
def test_the_tint_of_the_night_is_not_carried_into_the_day(tmp_path, dawn):
    clip = Clip(360).add_object(crossing(360, 310, 355))
    day = np.interp(range(360), (LEARNT, LEARNT + 1, 220, 220 + dawn), (1, 0, 0, 1))
    for frame, share in zip(clip.frames, day, strict=True):
        frame[:] = frame * (0.08 + 0.92 * share) + (1 - share) * np.array((0, 1, 5))
    assert_only_objects_found(applied(tmp_path, clip.film(noise=1)), clip)


def test_objects_are_found_by_day_and_between_the_lamps_at_night(tmp_path):
    clip = Clip(100).add_object(crossing(100, 20, 90))
    lamps = np.full((120, 160, 1), 0.35, np.float32)
    lamps[20:110, 10:60], lamps[:50, 100:] = 0.8, 0.55
    clip.frames[55:] *= lamps * np.array((1, 0.85, 0.5), np.float32)
    assert_only_objects_found(separate(tmp_path, clip.film(noise=1.5)), clip)


@pytest.mark.parametrize("seed", range(12))
def test_any_series_of_pictures_gives_masks_and_a_model_that_opens(tmp_path, seed):
    rng = np.random.default_rng(seed)
    shape = (*rng.choice([1, 3, 17, 48], 2), rng.choice([1, 3]))
    pictures = [np.zeros(shape), np.full(shape, 255), rng.uniform(0, 255, shape)]
    pictures += [np.resize(scenery(seed=seed)[: shape[0], : shape[1]], shape), pictures[2] / 60]
    stretches = [[pictures[rng.integers(5)]] * rng.choice([1, 4, 30]) for _ in range(6)]
    frames = np.concatenate(stretches)
    frames = (frames + rng.choice([0, 2]) * rng.normal(size=frames.shape)).clip(0, 255)
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        options = {"out": tmp_path / "out", "write": "default,model", "online": bool(seed % 2)}
        result = subtract_background(frames.astype(np.uint8), keep_masks=True, **options)
    assert result.cameras[0].masks.shape == frames.shape[:3]
    spans = [
        (one["first_frame"], one["last_frame"]) for one in result.report["cameras"][0]["scenes"]
    ]
    assert [n for first, last in spans for n in range(first, last + 1)] == list(range(len(frames)))
    assert load_model(tmp_path / "out").cameras[0].scenes
