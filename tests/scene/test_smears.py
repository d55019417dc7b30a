"""Pictures whose lower part a decoder has filled with the last row that it had."""

import numpy as np
import pytest

from niidmsl_cli import subtract_background
from tests.scene.synthetic import RATE, Clip, crossing


@pytest.mark.parametrize("online", [False, True], ids=["read ahead", "online"])
def test_a_smear_is_no_object_and_leaves_no_trace(online):
    clip = Clip(260, seed=3).add_object(crossing(260, 190, 240, y=90))
    clip.frames[100:130, 70:] = clip.frames[100:130, 70:71]
    found = subtract_background(clip.film(), fps=RATE, threads=1, online=online).cameras[0]
    assert not found.masks[90:185].any()
    assert [event.kind for event in found.events] == ["motion"]
    assert np.mean(found.masks[clip.truth] > 0) > 0.9
