import os
from pathlib import Path

import numpy as np
import pytest
import tifffile

from niidmsl_cli.batch.plan import plan
from niidmsl_cli.batch.run import share_cores
from niidmsl_cli.errors import InputError, UsageError


def tree(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def found(root, *sources):
    """Job name -> its input and its truth, relative to `root`."""
    return {
        str(task.name): tuple(
            os.path.relpath(path, root) for path in (*task.job.inputs, *task.job.truths)
        )
        for task in plan([root / source for source in sources or ["."]], Path("out"), {})
    }


def test_data_set_layouts(tmp_path):
    root = tree(
        tmp_path / "data",
        *(f"baseline/road/input/in00000{n}.jpg" for n in (1, 2)),
        *(f"baseline/road/groundtruth/gt00000{n}.png" for n in (1, 2)),
        *(f"ucsd/birds/{name}" for name in ("in/frame_1.jpg", "in/frame_2.jpg", "GT/1.png")),
        *(f"flower/Trees/{name}" for name in ("b0.bmp", "b1.bmp", "hand_segmented_1.BMP")),
        *(f"flower/Switch/{name}" for name in ("Switch.mp4", "hand_segmented_9.BMP")),
        *(f"i2r/Hall/{name}" for name in ("air1000.bmp", "air1001.bmp", "gt_new_air1001.bmp")),
        *(f"lab/cells/{n}.tif" for n in (1, 2)),
    )
    assert found(root) == {
        "data/baseline/road": ("baseline/road", "baseline/road"),
        "data/flower/Switch": ("flower/Switch/Switch.mp4", "flower/Switch"),
        "data/flower/Trees": ("flower/Trees", "flower/Trees"),
        "data/i2r/Hall": ("i2r/Hall", "i2r/Hall"),
        "data/lab/cells": ("lab/cells",),
        "data/ucsd/birds": ("ucsd/birds", "ucsd/birds"),
    }
    assert found(root, "baseline", "baseline/road") == {"baseline/road": ("baseline/road",) * 2}
    assert found(root, "ucsd/birds/in") == {"ucsd/birds": ("ucsd/birds/in", "ucsd/birds")}


def test_folder_of_videos(tmp_path):
    root = tree(
        tmp_path / "clips",
        *("a.mp4", "a_truth.mkv", "b.AVI", "truth/b.mkv", "c.mp4", "c_gt/0.png", "c_gt/1.png"),
        *("bin lorry.mp4", "thumb1.jpg", "thumb2.jpg", "notes.txt", "._a.mp4", ".trash/d.mp4"),
        *("old/.niidmsl-files.json", "old/a/background.mp4"),
    )
    (root / "loop").symlink_to(root)
    for name in ("stack1.tif", "stack2.tif"):
        tifffile.imwrite(root / name, np.zeros((5, 8, 8), np.uint8))
    assert found(root) == {
        "clips/a": ("a.mp4", "a_truth.mkv"),
        "clips/b": ("b.AVI", "truth/b.mkv"),
        "clips/bin lorry": ("bin lorry.mp4",),
        "clips/c": ("c.mp4", "c_gt"),
        "clips/stack1": ("stack1.tif",),
        "clips/stack2": ("stack2.tif",),
    }
    assert found(root, "b.AVI") == {"clips/b": ("b.AVI", "truth/b.mkv")}


def test_output_folders_neither_collide_nor_nest(tmp_path):
    root = tree(tmp_path / "v", "A.mp4", "a.avi", "day.mp4", "day/x.mp4")
    assert sorted(found(root)) == ["v/A", "v/a-2", "v/day-2", "v/day/x"]


@pytest.mark.parametrize(("source", "message"), [(".", "holds no video"), ("gone", "no such file")])
def test_a_source_without_footage_is_refused(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        found(tree(tmp_path, "notes.txt"), source)


def test_manifest_settings_and_paths(tmp_path):
    tree(tmp_path, "a.mp4", "b.mp4", "truth/a.mkv", "truth/b.mkv")
    manifest = tmp_path / "site.toml"
    manifest.write_text("""
        [settings]
        rank = 2
        step = 3
        seed = 1

        [[job]]
        input = "a.mp4"
        truth = []

        [[job]]
        name = "yard"
        category = "north"
        views = ["a.mp4", "b.mp4"]
        offset = [0, "1.5s"]
        roi = "gate.json"
        rank = 5
        seed = 2
    """)
    single, joint = plan([manifest], Path("out"), {"seed": 9})
    assert (str(single.name), str(joint.name)) == ("site/a", "north/yard")
    assert (single.job.truths, single.job.settings.views) == ((), "channels")
    assert joint.job.truths == (tmp_path / "truth/a.mkv", tmp_path / "truth/b.mkv")
    settings = joint.job.settings
    assert (single.job.settings.rank, settings.rank, settings.step, settings.seed) == (2, 5, 3, 9)
    assert (settings.views, settings.offset) == ("cameras", (0, 1.5))
    assert settings.roi == (tmp_path / "gate.json",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[job]\n", "not valid UTF-8 TOML"),
        ("[[jobs]]\ninput = 'a.mp4'", "unknown key 'jobs'"),
        ("[job]\ninput = 'a.mp4'", r"then \[\[job\]\] tables"),
        ("[[job]]\nimput = 'a.mp4'", "job 1: unknown key 'imput'; did you mean 'input'"),
        ("[[job]]\nrank = 2", "job 1: give either input"),
        ("[[job]]\ninput = 4", "job 1: input: expected a path"),
        ("[[job]]\nviews = []", "job 1: a job takes 1 to"),
        ("[[job]]\ninput = 'a.mp4'\nrank = -1", "job 1: --rank -1"),
        ("[[job]]\ninput = 'a.mp4'\nname = '../up'", "must be a folder's name"),
        ("[[job]]\nviews = ['a.mp4', 'b.mp4']\ntruth = 't'", "once per camera"),
        ("[settings]\nthreads = 8\n[[job]]\ninput = 'a.mp4'", "for the whole batch"),
    ],
)
def test_manifest_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "jobs.toml").write_text(text)
    with pytest.raises(UsageError, match=f"jobs.toml: .*{message}"):
        plan([tmp_path / "jobs.toml"], Path("out"), {})


@pytest.mark.parametrize(
    ("pending", "jobs", "threads", "shares"),
    [
        (100, None, None, (8, 1)),
        (3, None, None, (3, 2)),
        (100, 2, None, (2, 4)),
        (100, None, 3, (2, 3)),
        (100, None, 16, (1, 16)),
        (1, 4, None, (1, 8)),
    ],
)
def test_eight_cores_are_shared(pending, jobs, threads, shares):
    assert share_cores(8, pending, jobs, threads) == shares
