"""Objects travel and leaves return."""

import numpy as np
import pytest

from niidmsl_cli.masks.history import History
from niidmsl_cli.masks.sway import Sway

ROWS, COLUMNS = np.ogrid[:48, :96]


def blob(x):
    return (80 * np.exp(-((COLUMNS - x) ** 2 + (ROWS - 24) ** 2) / 60)).astype(np.float32)


def middle_after(positions):
    sway = Sway((48, 96))
    for x in positions:
        sway.add(blob(x))
    return sway.maps()[:, 10:14, 22:26].mean(axis=(1, 2))


@pytest.mark.parametrize("speed", [0.5, 2, 5])
def test_a_stream_of_objects_does_not_return(speed):
    share, _ = middle_after(np.arange(400) * speed % 120 - 12)
    assert share < 0.25


@pytest.mark.parametrize("period", [8, 20, 40])
def test_a_bough_returns(period):
    share, size = middle_after(48 + 6 * np.sin(2 * np.pi * np.arange(400) / period))
    assert share > 0.5
    assert size > 5


def test_nothing_moves_in_a_still_scene_or_across_a_pause():
    sway = Sway((48, 96))
    for x in [40, 56] * 20:
        sway.pause()
        sway.add(blob(x))
        sway.add(blob(x))
    assert sway.maps().max() < 0.05


def test_the_past_is_one_frame_back_and_five_to_eight():
    history = History((8, 8))
    for number in range(30):
        if number > 8:
            assert number - history.past.previous[0, 0] == 1
            assert 5 <= number - history.past.earlier[0, 0] <= 8
        history.add(np.full((8, 8), number, np.float32))
