"""What becomes of an object that one view finds alone depends on the views' record."""

from types import SimpleNamespace

import numpy as np
import pytest

from niidmsl_cli.masks import decision
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.scene.multiview.consensus import REMEMBERED_DETECTIONS, Consensus


@pytest.fixture(autouse=True)
def planted_network(monkeypatch):
    """Each view carries its own probability, and pooling them takes the mean."""

    def probability(views, network, sensitivity):
        return np.mean([view.probability for view in views], axis=0).astype(np.uint8)

    monkeypatch.setattr(decision, "probability", probability)


def found(consensus, *views):
    """Each view is its probability of two objects. Returns which of them are in the mask."""
    images = np.zeros((len(views), 8, 32), np.uint8)
    for image, (left, right) in zip(images, views, strict=True):
        image[:, :8], image[:, -8:] = 255 * left, 255 * right
    evidence = {key: SimpleNamespace(probability=image) for key, image in enumerate(images)}
    return (consensus.probability(evidence)[4, [4, -4]] > 127).tolist()


def test_a_view_that_has_confirmed_nothing_has_no_say():
    assert found(Consensus(Settings()), (0.6, 0.9), (0, 0)) == [True, True]


def test_a_view_that_sees_well_removes_only_what_is_doubtful():
    consensus = Consensus(Settings())
    for _ in range(REMEMBERED_DETECTIONS):
        found(consensus, (0.9, 0), (0.9, 0))
    assert found(consensus, (0.9, 0.8), (0.9, 0)) == [True, False]
    assert found(consensus, (0.9, 0.98), (0.9, 0)) == [True, True]
    # It goes blind, and loses its say.
    kept = [found(consensus, (0.85, 0), (0, 0))[0] for _ in range(REMEMBERED_DETECTIONS)]
    assert all(kept[REMEMBERED_DETECTIONS // 2 :])
