"""The Python API."""

import re
import shutil
import tracemalloc

import numpy as np
import pytest

import niidmsl_cli
from niidmsl_cli import NiidmslError, subtract_background
from tests.pipeline.footage import REPOSITORY, contents, f_measure, read_masks, read_report, walker
from tests.scene.synthetic import save


def test_an_array_gives_the_command_lines_masks(frames, clip, results, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = frames.copy()
    (camera,) = subtract_background(given, fps=25).cameras
    assert np.array_equal(camera.masks, read_masks(results / "yard") * np.uint8(255))
    assert np.array_equal(camera.numbers, np.arange(60))
    assert np.abs(camera.background - clip.scenery).mean() < 1.5
    assert [(event.start_frame, event.end_frame) for event in camera.events] == [(15, 45)]
    assert np.array_equal(given, frames)
    assert contents(tmp_path) == {}


def test_a_list_is_several_cameras(video, clip):
    small = walker(size=(96, 64), seed=1)
    result = subtract_background([str(video), small.film() / 255], start="0.2s", rank=3)
    assert [view["name"] for view in result.report["model"]["views"]] == ["yard", "array"]
    for camera, truth in zip(result.cameras, (clip.truth, small.truth), strict=True):
        assert f_measure(camera.masks > 0, truth[5:]) > 0.9


def test_with_a_folder_the_masks_go_there(video, out):
    stages = set()
    result = subtract_background(
        video, out=out, write=["masks"], progress=lambda stage, done, total: stages.add(stage)
    )
    assert result.cameras[0].masks is None
    assert result.report == read_report(out)
    assert len(read_masks(out / "yard")) == 60
    assert "Separating" in stages


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sensitivty": 2}, "did you mean 'sensitivity'"),
        ({"write": "masks"}, "pass out"),
        ({"footage": [np.zeros((8, 8, 3))] * 5}, "numpy.stack"),
        ({"footage": np.zeros(5)}, "frames, height, width"),
        ({"footage": np.zeros((48, 64, 3))}, "one image"),
        ({"footage": ""}, "footage: expected a path"),
        ({"truth": np.zeros((60, 8, 8))}, "truth: expected a path"),
        ({"roi": np.zeros((8, 8))}, r"^--roi \(an array\): expected a path$"),
        ({"footage": []}, "1 to 64 cameras"),
    ],
)
def test_mistakes_raise_the_packages_error(frames, arguments, message):
    with pytest.raises(NiidmslError, match=message):
        subtract_background(**{"footage": frames} | arguments)


def test_none_means_the_default_and_an_array_is_a_list(frames):
    unset = dict.fromkeys(("truth", "roi", "step", "write", "progress"))
    result = subtract_background([frames[:8], frames[:8]], fps=np.array([5, 10]), **unset)
    assert [camera.times[1] for camera in result.cameras] == [0.2, 0.1]


def test_memory_does_not_grow_with_length(frames, tmp_path):
    peaks = []
    for repeats in (1, 4, 20):  # the first run only loads the code
        video = save(tmp_path / f"{repeats}.mkv", np.tile(frames[::2], (repeats, 1, 1, 1)))
        tracemalloc.start()
        subtract_background(
            video, out=tmp_path / str(repeats), fit_frames=50, write="masks", threads=1
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_the_documented_examples_run(tmp_path, monkeypatch):
    shutil.copytree(REPOSITORY / "sample_videos", tmp_path / "sample_videos")
    monkeypatch.chdir(tmp_path)
    page = (REPOSITORY / "docs" / "api.md").read_text(encoding="utf-8")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert set(niidmsl_cli.__all__) <= names.keys()
