"""Arenas and car parks, where the ground has little texture to judge by."""

import cv2
import numpy as np
import pytest

from niidmsl_cli import subtract_background
from niidmsl_cli.imaging import registration
from tests.scene.synthetic import RATE, Clip, route


@pytest.mark.parametrize("pixels", [0, 6])
def test_specks_show_whether_the_camera_creeps(pixels):
    clip = Clip(registration.SURVEYED_FRAMES, (240, 180))
    specks = np.float32(np.random.default_rng(3).random((180, 240)) < 0.002)
    clip.frames[:] = 90 + 120 * cv2.GaussianBlur(specks, (0, 0), 1)[..., None]
    clip.move_camera(np.linspace((0, 0), (pixels, pixels / 3), len(clip.frames))).crop(8)
    assert registration.shakes(list(clip.film()[..., 1].copy())) == bool(pixels)


def test_a_black_animal_is_no_shadow():
    clip = Clip(120)
    clip.frames[:, 8:-8, 8:-8] = 200
    walk = route(120, (0, 30, 30), (40, 130, 40), (80, 80, 95), (120, 35, 70))
    clip.add_object(walk, (34, 14))
    clip.frames[clip.truth] = 45
    clip.frames = np.stack([cv2.GaussianBlur(frame, (0, 0), 1) for frame in clip.frames])
    found = (
        subtract_background(clip.film(), fps=RATE, threads=1).cameras[0].masks > 0
    ) & clip.truth
    assert (found.sum(axis=(1, 2)) / clip.truth.sum(axis=(1, 2))).min() > 0.8
