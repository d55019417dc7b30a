"""Which blobs are dropped, whatever the network has said of them."""

import numpy as np
import pytest

from niidmsl_cli.imaging.runs import find_runs
from niidmsl_cli.masks.blobs import drop_false_blobs
from niidmsl_cli.masks.evidence import Evidence
from tests.masks.test_decision import BOX, YARD, seen
from tests.scene.synthetic import texture

GROUND = YARD + np.float32(10 * texture(YARD.shape[:0:-1], 5, (2, 3)))


def view(gain=1.0, covered=0):
    """The box is lit by this gain, and so many of its columns show a plain, dark object."""
    frame = GROUND.copy()
    frame[:, *BOX] *= gain
    frame[:, *BOX][..., :covered] = 20 + np.random.default_rng(0).normal(0, 2, (3, 40, covered))
    return Evidence(frame, GROUND, seen().noise)


def is_kept(*views):
    probability = np.zeros(YARD.shape[1:], np.uint8)
    probability[BOX] = 255
    cells = np.max([one.cells for one in views], axis=0)
    drop_false_blobs(find_runs(probability), views, cells, probability)
    return bool((probability[BOX] > 127).all())


@pytest.mark.parametrize(
    ("gain", "covered", "expected"),
    [(1, 0, False), (0.6, 0, False), (1.4, 0, True), (1, 40, True), (0.6, 15, True)],
    ids=["nothing", "shadow", "glow", "object", "object with its shadow"],
)
def test_a_blob_needs_evidence_and_must_be_no_shadow(gain, covered, expected):
    assert is_kept(view(gain, covered)) == expected


def test_what_looks_like_a_shadow_in_one_view_only_is_kept():
    assert is_kept(view(0.6), view(covered=40))
