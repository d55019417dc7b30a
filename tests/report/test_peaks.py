import numpy as np
import pytest

from niidmsl_cli.outputs.peaks import Peaks


def winners(scores, limit, length):
    kept = []
    peaks = Peaks(limit, length, lambda index: kept.append(index) or index)
    for index, score in enumerate(scores):
        peaks.offer(score, index)
    return [index for _, index in peaks.finish()], len(kept)


def test_a_stream_of_known_length_gives_the_top_of_each_stretch_at_no_extra_cost():
    scores = np.random.default_rng(0).random((8, 125))
    expected = scores.argmax(axis=1) + 125 * np.arange(8)
    assert winners(scores.ravel(), 8, 1000) == (expected.tolist(), 8)


@pytest.mark.parametrize("count", [0, 1, 7, 8, 9, 16, 17, 1000, 20_000])
@pytest.mark.parametrize("length", [None, 11, 30])
def test_a_stream_of_any_length_is_summarised_in_bounded_space(count, length):
    scores = np.random.default_rng(count).random(count)
    found, kept = winners(scores, 8, length)
    assert found == sorted(set(found))
    assert len(found) <= 8
    assert kept <= 60
    if count:
        assert scores.argmax() in found
    if count >= 30:
        assert len(found) >= 4
        assert np.diff([0, *found, count]).max() <= count / 2
