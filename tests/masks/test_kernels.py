"""The mask kernels against SciPy, NumPy and planted pictures."""

import numpy as np
import pytest
from scipy import ndimage

from niidmsl_cli.masks.coherence import keep_seeded
from niidmsl_cli.masks.filters import box_max, box_mean, padded_crop
from niidmsl_cli.masks.ghosts import edges, ghost_scores
from niidmsl_cli.masks.noise import PAIRS, SLOPE, NoiseSurvey, precision_map
from niidmsl_cli.masks.rules import RULES
from niidmsl_cli.masks.segmenter import Segmenter
from tests.scene.synthetic import scenery

NO_FLOORS = RULES._replace(brightness_floor=0, colour_floor=0, shading_floor=0, jitter_floor=0)


@pytest.mark.parametrize("radius", [1, 2, 4])
@pytest.mark.parametrize(
    ("ours", "theirs"), [(box_mean, ndimage.uniform_filter), (box_max, ndimage.maximum_filter)]
)
def test_flat_filters_agree_with_scipy_inside_their_margin(ours, theirs, radius):
    image = np.random.default_rng(radius).random((19, 23), np.float32)
    inner = np.s_[radius:-radius, radius:-radius]
    found = ours(image.ravel(), 23, radius).reshape(image.shape)
    assert found[inner] == pytest.approx(theirs(image, 2 * radius + 1)[inner], abs=1e-6)


@pytest.mark.parametrize("box", [(0, 0, 9, 7), (2, 1, 5, 7), (8, 6, 9, 7)])
def test_a_crop_repeats_the_edge(box):
    image = np.arange(63, dtype=np.float32).reshape(9, 7)
    top, left, bottom, right = box
    expected = np.pad(image, 3, "edge")[top : bottom + 6, left : right + 6]
    assert np.array_equal(padded_crop(image, np.array(box), 3), expected.ravel())


@pytest.mark.parametrize("seed", range(5))
def test_whole_blobs_are_kept_if_they_hold_a_seed(seed):
    rng = np.random.default_rng(seed)
    blobs, seeds = np.pad(rng.random((30, 41)) > 0.65, 2), rng.random((34, 45)) > 0.95
    labels, _ = ndimage.label(blobs, np.ones((3, 3)))
    rules = RULES._replace(seed_density=0.0)
    odds, scores = blobs.ravel() - np.float32(0.5), seeds.ravel() * np.float32(100)
    kept = keep_seeded(odds, scores, np.ones_like(odds), 45, 2, rules).reshape(blobs.shape)
    assert np.array_equal(kept > 0, blobs & np.isin(labels, labels[seeds]))


def test_planted_colour_noise_is_recovered_and_inverted_with_objects_left_out():
    rng = np.random.default_rng(0)
    covariance = np.array([[25, 12, 5], [12, 16, -3], [5, -3, 9]])
    background, survey = np.full((3, 12, 14), 100, np.float32), NoiseSurvey(12, 14)
    for index in range(400):
        noise = rng.multivariate_normal([0, 0, 0], covariance, (12, 14)).transpose(2, 0, 1)
        frame = np.ascontiguousarray(background + noise + 90 * (index % 4 == 0), np.float32)
        survey.add(frame, background, np.full((12, 14), index % 4 == 0, np.uint8))
    precision = precision_map(survey.noise(1), background, NO_FLOORS).mean(axis=(1, 2))
    expected = np.linalg.inv(covariance)
    assert precision[:SLOPE] == pytest.approx([expected[pair] for pair in PAIRS], rel=0.05)


def yard_with_a_box():
    yard = np.ascontiguousarray(scenery().transpose(2, 0, 1))
    boxed, where = yard.copy(), np.zeros(yard.shape[1:], np.uint8)
    boxed[:, 30:70, 50:90], where[30:70, 50:90] = 20, 255
    return yard, boxed, where


def test_an_object_and_its_ghost_get_opposite_verdicts():
    yard, boxed, where = yard_with_a_box()
    neutral = np.zeros(where.shape, np.float32)
    assert ghost_scores(where, edges(boxed), edges(yard), neutral)[50, 70] < -0.5
    assert ghost_scores(where, edges(yard), edges(boxed), neutral)[50, 70] > 0.5


def test_a_sharp_object_is_cut_out_exactly():
    yard, boxed, where = yard_with_a_box()
    noise = np.zeros((SLOPE + 1, *where.shape), np.float32)
    mask = Segmenter(noise, yard, RULES).mask(boxed, yard, np.zeros_like(where), 1)
    assert np.array_equal(mask, where)
