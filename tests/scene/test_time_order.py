"""Objects that come, stay and go, judged by when they are marked."""

import numpy as np
import pytest

from tests.scene.synthetic import DARK, SIZE, Clip, route, separate, texture
from tests.scene.test_scenes import GOOD_F, SPOT, resting

MODES = pytest.mark.parametrize("mode", [(), ("--online",)], ids=["file", "online"])


@MODES
@pytest.mark.parametrize("contrast", [-60, -25, 0], ids=["dark", "faint", "only plain"])
def test_a_plain_object_on_rough_ground_is_marked_from_its_arrival_on(tmp_path, mode, contrast):
    clip = Clip(300)
    clip.frames += 16 * texture(SIZE, 3, (1, 2))[..., None]
    ground = clip.frames[0, 50:80, 65:95].mean(axis=(0, 1))
    clip.add_object(route(300, (40, *SPOT), (299, *SPOT)), (30, 30))
    clip.frames[clip.truth] = ground + contrast
    result = separate(tmp_path, clip.film(), *mode)
    assert result.areas(slice(40)) == {}
    assert min(result.f_measure(clip, frame) for frame in range(40, 300)) > 0.85


def test_from_past_frames_an_object_there_from_the_start_leaves_no_lasting_ghost(tmp_path):
    result = separate(tmp_path, resting(400, 0, 300).film(), "--online")
    assert result.areas(slice(375, None)) == {}


@MODES
@pytest.mark.parametrize("fps", ["1/300", "1/1800", "1/86400"])
def test_a_time_lapse_gets_the_masks_of_ordinary_video(tmp_path, mode, fps):
    footage = resting(90, 30, 70).film()
    ordinary = separate(tmp_path / "video", footage, *mode)
    assert ordinary.masks[69].any()
    assert np.array_equal(
        separate(tmp_path / "lapse", footage, *mode, "--fps", fps).masks, ordinary.masks
    )


def test_past_frames_only_means_that_later_ones_change_nothing(tmp_path):
    footage = resting(120, 30, 100).film()
    whole = separate(tmp_path / "whole", footage, "--online").masks
    assert np.array_equal(separate(tmp_path / "part", footage[:70], "--online").masks, whole[:70])


def test_a_long_recording_is_learnt_from_its_opening_and_then_as_it_comes(tmp_path):
    """At a frame a second, the object parks after the sample ends, and is absorbed in time."""
    clip = resting(900, 400, 850)
    result = separate(tmp_path, clip.film(), "--fps", 1)
    assert result.f_measure(clip, slice(690)) > GOOD_F
    assert result.areas(slice(730, 850)) == {}
    assert result.stray(clip) == {}


def test_a_resting_object_is_carried_over_into_a_new_light(tmp_path):
    clip = resting(200, 40, 199)
    clip.frames[100:] *= np.linspace((1.4, 1.1, 0.6), (0.5, 0.5, 0.5), SIZE[0], dtype=np.float32)
    result = separate(tmp_path, clip.film(), "--online")
    assert result.scenes()[-1] == (100, 199, 2)
    assert result.f_measure(clip, slice(110, None)) > GOOD_F


def test_small_objects_are_found_again_after_a_nudge(tmp_path):
    clip = Clip(100, (648, 368)).add_object(route(100, (80, 30, 40), (99, 200, 90)), (3, 3), DARK)
    clip.move_camera(np.where(np.arange(100)[:, None] < 20, 0, (4, -2))).crop(4)
    result = separate(tmp_path, clip.film(), "--online")
    assert np.mean((result.masks & clip.truth).sum(axis=(1, 2))[80:] >= 5) >= 0.9
    assert result.scenes() == [(0, 99, 1)]
