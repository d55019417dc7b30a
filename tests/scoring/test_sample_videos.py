import re
from pathlib import Path

import av
import numpy as np
import pytest

from sample_videos.generator.camera import FOREGROUND, Film
from sample_videos.generator.clips import CAMERAS

SAMPLES = Path(__file__).parents[2] / "sample_videos"


def decoded(path, pixel_format):
    with av.open(path) as container:
        return np.array([frame.to_ndarray(format=pixel_format) for frame in container.decode()])


def test_the_committed_files_come_from_the_generator():
    camera, number = CAMERAS[0], 200
    picture, truth = Film(camera).frame(number)
    stored_picture = decoded(SAMPLES / f"{camera.name}.mp4", "rgb24")[number]
    stored_truth = decoded(SAMPLES / "truth" / f"{camera.name}.mkv", "gray")[number]
    error = abs(stored_picture.astype(int) - picture)
    # Another processor may round a ray that grazes an outline the other way.
    assert np.count_nonzero(stored_truth != truth) <= 3
    assert error.mean() < 5
    assert error[truth == FOREGROUND].mean() < 15


@pytest.mark.parametrize("name", [camera.name for camera in CAMERAS])
def test_the_readme_lists_the_true_events(name):
    is_busy = (decoded(SAMPLES / "truth" / f"{name}.mkv", "gray") == FOREGROUND).any((1, 2))
    edges = np.flatnonzero(np.diff(is_busy, prepend=False, append=False)).reshape(-1, 2)
    [row] = re.findall(rf"^\| `{name}.mp4`.*", (SAMPLES / "README.md").read_text(), re.MULTILINE)
    assert re.findall(r"\d+-\d+", row) == [f"{first}-{after - 1}" for first, after in edges]
