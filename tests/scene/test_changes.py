"""Footage that is a series of scenes, read ahead and from past frames only."""

import cv2
import numpy as np
import pytest

from tests.scene.synthetic import (
    DARK,
    SIZE,
    Clip,
    colour_bars,
    crossing,
    route,
    scenery,
    separate,
    title_card,
)
from tests.scene.test_scenes import GOOD_F

pytestmark = pytest.mark.parametrize("mode", [(), ("--online",)], ids=["file", "online"])
CHANGE, FRAMES = 90, 200


def two_visits(clip=None):
    clip = clip or Clip(FRAMES)
    return clip.add_object(crossing(FRAMES, 20, 55)).add_object(
        crossing(FRAMES, 145, 180), colour=DARK
    )


def assert_two_visits(result, clip):
    assert result.f_measure(clip) > GOOD_F
    starts = [int(event["start_frame"]) for event in result.events]
    assert starts == pytest.approx([20, 145], abs=3)


def night_vision(frames):
    """Grey, with another curve and a hot spot, and overexposed at first."""
    ys, xs = np.indices(SIZE[::-1])
    spot = 0.5 + np.exp(-((xs - 80) ** 2 + (ys - 50) ** 2) / (2 * 45**2))
    frames[:] = (255 * (frames[..., :1].clip(0) / 255) ** 1.2) * spot[..., None]
    frames[:4] *= 1.7


def sodium_lamp(frames):
    frames *= np.linspace((1.5, 1.1, 0.4), (0.6, 0.55, 0.5), SIZE[0], dtype=np.float32)


@pytest.mark.parametrize("change", [night_vision, sodium_lamp])
def test_a_new_light_starts_a_scene_and_is_no_event(tmp_path, mode, change):
    clip = two_visits()
    change(clip.frames[CHANGE:])
    result = separate(tmp_path, clip.film(), *mode)
    assert_two_visits(result, clip)
    assert result.scenes()[0] == (0, CHANGE - 1, 1)
    assert result.scenes()[-1][2] == 2


def test_presets_start_and_resume_scenes_which_a_saved_model_holds(tmp_path, mode):
    clip = Clip(FRAMES)
    clip.frames[70:100] = clip.frames[130:190] = scenery(seed=7)
    footage = two_visits(clip).film()
    result = separate(tmp_path / "first", footage, *mode, "--write", "default,model")
    stretches = [(0, 69, 1), (70, 99, 2), (100, 129, 1), (130, 189, 2), (190, 199, 1)]
    assert_two_visits(result, clip)
    assert (result.scenes(), result.report["warnings"]) == (stretches, [])
    # The object is in view from the first frame, so only a known background can show it.
    again = separate(tmp_path / "again", footage[160:], command=("apply", result.folder))
    assert again.masks[0][clip.truth[160]].mean() > GOOD_F


def test_a_camera_that_is_aimed_elsewhere_is_no_event(tmp_path, mode):
    clip = Clip(FRAMES, (300, 120))
    lefts = np.interp(range(FRAMES), (CHANGE, CHANGE + 14), (0, 110)).astype(int)
    clip.frames = np.stack([one[:, x : x + 160] for one, x in zip(clip.frames, lefts, strict=True)])
    clip.size, clip.truth = SIZE, clip.truth[:, :, :160]
    result = separate(tmp_path, two_visits(clip).film(), *mode)
    assert_two_visits(result, clip)
    assert [scene for _, _, scene in result.scenes() if scene] == [1, 2]


CARDS = {
    "bars": lambda index: colour_bars(),
    "black": lambda index: 0,
    "countdown": lambda index: title_card(f"Back in {index // 5}"),
}


@pytest.mark.parametrize("card", CARDS)
def test_a_card_has_no_foreground_and_touches_nothing_else(tmp_path, mode, card):
    clip = two_visits()
    footage = clip.film()
    for index in range(70, 130):
        footage[index] = CARDS[card](index)
    result = separate(tmp_path, footage, *mode)
    assert_two_visits(result, clip)
    assert result.areas(slice(70, 130)) == {}
    assert result.scenes() == [(0, 69, 1), (70, 129, None), (130, 199, 1)]
    assert "frames 70-129" in result.report["warnings"][0]


def test_bars_that_fill_most_of_the_footage_from_its_start_are_no_scene(tmp_path, mode):
    clip = Clip(FRAMES).add_object(crossing(FRAMES, 160, 195))
    footage = clip.film()
    footage[:140] = colour_bars()
    result = separate(tmp_path, footage, *mode)
    assert result.f_measure(clip) > GOOD_F
    assert result.scenes() == [(0, 139, None), (140, 199, 1)]


@pytest.mark.parametrize("trouble", ["flash", "refocus", "static"])
def test_a_moment_of_trouble_is_no_event(tmp_path, mode, trouble):
    clip = two_visits()
    if trouble == "flash":
        clip.frames[CHANGE : CHANGE + 3] *= np.linspace(3, 1.6, SIZE[0])[:, None]
    for index in range(CHANGE, CHANGE + 20):
        if trouble == "refocus":
            softness = 2.5 * np.sin((index - CHANGE + 0.5) / 20 * np.pi)
            clip.frames[index] = cv2.GaussianBlur(clip.frames[index], (0, 0), softness)
        if trouble == "static":
            clip.frames[index] = np.random.default_rng(index).uniform(0, 255, (120, 160, 1))
    assert_two_visits(separate(tmp_path, clip.film(), *mode), clip)


def test_an_object_that_comes_to_fill_the_view_is_no_new_scene(tmp_path, mode):
    clip = Clip(90).add_object(route(90, (30, -130, 60), (55, 80, 60), (80, 290, 60)), (250, 300))
    result = separate(tmp_path, clip.film(), *mode)
    assert result.f_measure(clip) > GOOD_F
    assert result.scenes() == [(0, 89, 1)]


def test_activity_outside_the_region_has_no_effect_inside_it(tmp_path, mode):
    clip = Clip(FRAMES).add_object(route(FRAMES, (60, 30, -20), (170, 30, 140)))
    options = (*mode, "--roi", "0,0,60,120")
    calm = separate(tmp_path / "calm", clip.film(), *options)
    clip.frames[40:100, :, 60:] *= 0.3
    clip.frames[100:, :, 60:] = scenery(seed=7)[:, 60:]
    busy = separate(tmp_path / "busy", clip.film(), *options)
    assert (calm.masks & busy.masks).sum() / (calm.masks | busy.masks).sum() > 0.98
    assert busy.scenes() == [(0, FRAMES - 1, 1)]
