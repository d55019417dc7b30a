"""Parts of the default method against NumPy and planted answers."""

import cv2
import numpy as np
import pytest

from niidmsl_cli.imaging import registration
from niidmsl_cli.imaging.pose import Pose
from niidmsl_cli.scene import ghosts
from niidmsl_cli.scene.learning.basis import PRIOR_WEIGHT, SHRINKAGE, BasisSums
from niidmsl_cli.scene.recognition import Thumbnail, Verdict, compare, is_card
from tests.scene.synthetic import SIZE, colour_bars, scenery, texture, title_card


@pytest.mark.parametrize("rank", [1, 2, 5])
def test_each_pixel_gets_its_own_ridge_regression(rank):
    rng = np.random.default_rng(rank)
    frames, coefficients = rng.uniform(0, 255, (20, 3, 4, 5)), rng.normal(size=(20, rank))
    occluded, prior = rng.random((20, 4, 5)) < 0.4, rng.uniform(0, 255, (3, 4, 5))
    occluded[:, 0, 0] = True
    sums = BasisSums(rank, 4, 5)
    for frame, now, covered in zip(frames, coefficients, occluded, strict=True):
        sums.add(frame.astype(np.float32), now, covered.astype(np.uint8))
    basis = sums.solve(prior.astype(np.float32))
    penalty = np.diag([PRIOR_WEIGHT, *[SHRINKAGE * 20] * (rank - 1)]) ** 0.5
    for y, x in np.ndindex(4, 5):
        seen = ~occluded[:, y, x]
        design = np.vstack([coefficients[seen], penalty])
        values = np.vstack([frames[seen, :, y, x], np.outer(penalty[0], prior[:, y, x])])
        assert basis[:, :, y, x] == pytest.approx(np.linalg.lstsq(design, values)[0], abs=0.2)


def planes(image):
    return np.ascontiguousarray(image.transpose(2, 0, 1), np.float32)


@pytest.mark.parametrize("gain", [(1, 1, 1), (0.5, 0.5, 0.52), (1.2, 1.15, 1.2)])
def test_the_gain_is_read_past_an_object_that_hides_most_of_the_scene(gain):
    frame = scenery() * gain
    frame[:, :96] = 30
    found = compare(Thumbnail(planes(scenery())), Thumbnail(planes(frame)))
    assert found.verdict is Verdict.SAME
    assert found.gain == pytest.approx(gain, abs=0.02)


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (lambda yard: scenery(seed=7), Verdict.OTHER),
        (lambda yard: np.roll(yard, 30, axis=1), Verdict.OTHER),
        (lambda yard: yard * np.linspace(0.4, 1.5, SIZE[0])[:, None], Verdict.RELIT),
        (lambda yard: yard.mean(axis=2, keepdims=True).repeat(3, axis=2), Verdict.RELIT),
    ],
    ids=["cut", "turn", "lamp", "infrared"],
)
def test_another_view_is_told_from_another_light(change, verdict):
    pictures = (Thumbnail(planes(one)) for one in (scenery(), change(scenery())))
    assert compare(*pictures).verdict is verdict


def test_cards_are_told_from_plain_and_from_upright_footage():
    wall = np.linspace(120, 150, SIZE[0])[:, None] * np.ones((SIZE[1], 1, 3))
    upright = scenery() * (np.abs(np.arange(SIZE[0]) - 80) < 22)[:, None]
    pictures = colour_bars(), title_card("Gate 4"), 0 * wall, wall, upright, scenery()
    assert [is_card(one.astype(np.uint8)) for one in pictures] == [True] * 3 + [False] * 3


@pytest.mark.parametrize("roughness", [0, 25], ids=["dark", "plain on rough ground"])
def test_an_object_and_its_ghost_get_opposite_scores(roughness):
    yard = planes(scenery()) + roughness * texture(SIZE, 3, (1, 2))
    boxed, where = yard.copy(), np.zeros(yard.shape[1:], np.uint8)
    boxed[:, 30:70, 50:90], where[30:70, 50:90] = (
        yard[:, 30:70, 50:90].mean() if roughness else 20,
        1,
    )
    assert ghosts.judge(where, ghosts.edges(boxed), ghosts.edges(yard)).ghost[1] < -0.2
    assert ghosts.judge(where, ghosts.edges(yard), ghosts.edges(boxed)).ghost[1] > 0.2


def test_a_planted_motion_is_measured_under_another_light():
    grey = cv2.cvtColor(scenery((320, 240)), cv2.COLOR_RGB2GRAY)
    planted = cv2.getRotationMatrix2D((160, 120), 1, 1) + np.array([[0, 0, 4.3], [0, 0, -2.6]])
    frame = cv2.warpAffine(0.7 * grey, planted, (320, 240), borderMode=cv2.BORDER_REFLECT)
    found = registration.Landmarks(grey.astype(np.uint8)).pose(frame.astype(np.uint8))
    assert found.shift(grey.shape, since=Pose.of(planted)) < 0.3
