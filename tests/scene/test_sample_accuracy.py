"""A floor under the accuracy that needs nothing but the repository. No weights saw the samples."""

import pytest

from niidmsl_cli import subtract_background
from tests.data import SAMPLES

# About 0.02 under the lower of the two modes.
FLOORS = {"pond": 0.87, "cam1": 0.88, "cam2": 0.92, "cam3": 0.92}


@pytest.mark.parametrize("online", [False, True], ids=["file", "online"])
@pytest.mark.parametrize("name", FLOORS)
def test_accuracy_floor(name, online):
    truth = SAMPLES / "truth" / f"{name}.mkv"
    result = subtract_background(
        SAMPLES / f"{name}.mp4", truth=truth, online=online, keep_masks=False
    )
    assert result.cameras[0].scores["f_measure"] >= FLOORS[name]
