"""Events on the sample videos, against those in the generator's truth."""

import re
from pathlib import Path

import av
import numpy as np
import pytest

from niidmsl_cli.cli.main import run
from tests.report.planted import read_rows
from tests.scene.synthetic import decode

SAMPLES = Path(__file__).parents[2] / "sample_videos"
TOLERANCE = 3  # frames


def true_events(camera):
    """Runs of frames that show an object, joined over gaps of up to a second."""
    path = SAMPLES / "truth" / f"{camera}.mkv"
    with av.open(str(path)) as container:
        second = round(float(container.streams.video[0].guessed_rate))
    marks = "".join("#" if (labels == 255).any() else "." for labels in decode(path, "gray"))
    spans = re.finditer(rf"#(\.{{0,{second}}}#)*", marks)
    return np.array([(span.start(), span.end() - 1) for span in spans])


@pytest.mark.parametrize(
    ("command", "cameras"), [(["bgsub", "--views"], ["cam1", "cam2", "cam3"]), (["rgb"], ["pond"])]
)
def test_events_match_the_truth(tmp_path, command, cameras):
    videos = [str(SAMPLES / f"{camera}.mp4") for camera in cameras]
    assert run([*command, *videos, "--out", str(tmp_path / "out"), "--write", "events"]) == 0
    rows = read_rows(tmp_path / "out" / "events.csv")
    for camera in cameras:
        found = [
            (int(row["start_frame"]), int(row["end_frame"]))
            for row in rows
            if row["camera"] == camera
        ]
        expected = true_events(camera)
        assert len(found) == len(expected) > 0, (camera, found)
        assert np.abs(found - expected).max() <= TOLERANCE, (camera, found)
