"""Real processes, stopped while they work, and folders that are not what they should be."""

import json
import os
import random
import shutil
import signal
import time

import numpy as np
import pytest

from niidmsl_cli import subtract_background
from niidmsl_cli.parts.shelf import Shelf
from tests.parts.running import OPTIONS, assert_same_results, finish, finished_parts, launch
from tests.pipeline.footage import (
    PATIENCE,
    contents,
    niidmsl,
    only_error,
    read_report,
    succeed,
    wait_until,
    write_video,
)


@pytest.fixture
def earlier(unbroken, out):
    return shutil.copytree(unbroken, out)


def copy_files(recording, folder, files):
    folder.mkdir(exist_ok=True)
    for path in sorted(recording.iterdir())[files]:
        shutil.copy(path, folder)
    return folder


def test_a_run_that_is_killed_at_random_gives_the_results_of_an_unbroken_one(
    recording, unbroken, out, capsys
):
    """The five parts are followed by the clips and the overlay, which are pieces of work too."""
    dice, kept = random.Random(21), {}
    for pieces, ending in (1, signal.SIGINT), (3, signal.SIGKILL), (7, signal.SIGKILL):
        with launch(recording, out, "--resume") as process:
            wait_until(lambda: len(finished_parts(out)) >= pieces, process)  # noqa: B023
            time.sleep(dice.uniform(0, 1 if pieces < 5 else 0.1))
            os.killpg(process.pid, ending)
            _, messages = process.communicate(timeout=PATIENCE)
        if ending == signal.SIGINT:
            assert process.returncode == 130
            assert "--resume" in messages
        assert [path.name for path in out.iterdir()] == [".niidmsl-partial"]
        assert finished_parts(out).items() > kept.items()
        kept = finished_parts(out)

    assert niidmsl("rgb", recording, "-o", out, *OPTIONS) == 1
    assert "add --resume" in only_error(capsys)
    assert niidmsl("rgb", recording, "-o", out, *OPTIONS, "--resume", "--step", 2) == 2
    assert "it has --step 1 and not 2" in only_error(capsys)
    assert finished_parts(out) == kept

    # A power cut can leave a file empty, and the folder may then be moved to another machine.
    next(out.glob(".niidmsl-partial/work/*/yard/foreground.mp4")).write_bytes(b"")
    moved = out.rename(out.with_name("moved"))
    assert_same_results(finish(recording, moved, "--resume"), unbroken)


def test_new_files_are_taken_in_without_doing_the_earlier_parts_again(
    recording, unbroken, tmp_path, out
):
    folder = copy_files(recording, tmp_path / "yard", slice(7))
    finish(folder, out)
    assert read_report(out)["cameras"][0]["frames"] == 875
    kept = {path: path.stat().st_mtime_ns for path in out.glob(".niidmsl-resume/*/index.sqlite")}
    finish(copy_files(recording, folder, slice(7, None)), out, "--resume")
    assert_same_results(out, unbroken)
    assert sum(path.exists() and path.stat().st_mtime_ns == at for path, at in kept.items()) == 4


def test_a_finished_run_is_not_done_again(short_parts, recording, unbroken, earlier, monkeypatch):
    monkeypatch.setattr("niidmsl_cli.parts.shelf.Shelf.drafting", None)
    (earlier / "events.csv").unlink()
    succeed(earlier, "rgb", recording, *OPTIONS, "--resume", "--threads", 1)
    assert_same_results(earlier, unbroken)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--sensitivity", 2], "it has --sensitivity 1.0 and not 2.0"),
        (["--write", "residual"], "it has --write report,events,"),
        (["--roi", "0,0,60,60"], "another --roi"),
        (["--start", 5], "it has --start unset and not 5"),
        (["--overwrite"], "give only one"),
        (["--follow"], "with --follow is processed in one pass"),
        (["--jobs", 2, "--scheduler", "nowhere"], "leave it out with --scheduler"),
    ],
)
def test_other_settings_are_refused(short_parts, recording, earlier, capsys, options, cause):
    before = contents(earlier)
    assert niidmsl("rgb", recording, "-o", earlier, *OPTIONS, "--resume", *options) == 2
    assert cause in only_error(capsys)
    assert contents(earlier) == before


@pytest.mark.parametrize("files", [slice(1, None), slice(7), slice(0, None, 2)])
def test_footage_that_has_lost_files_is_refused(recording, earlier, tmp_path, capsys, files):
    before, folder = contents(earlier), copy_files(recording, tmp_path / "yard", files)
    assert niidmsl("rgb", folder, "-o", earlier, *OPTIONS, "--resume") == 2
    assert "no longer starts with the frames" in only_error(capsys)
    assert contents(earlier) == before


@pytest.mark.parametrize("text", ["", "[]", '{"version": ', '{"settings": {}}'])
def test_a_damaged_description_is_refused(recording, earlier, capsys, text):
    (earlier / ".niidmsl-resume/job.json").write_text(text)
    before = contents(earlier)
    assert niidmsl("rgb", recording, "-o", earlier, *OPTIONS, "--resume") == 1
    assert "job.json: is damaged" in only_error(capsys)
    assert contents(earlier) == before


def test_a_list_cannot_name_files_outside_the_folder(earlier, tmp_path):
    listing = earlier / ".niidmsl-resume/files.json"
    pieces = json.loads(listing.read_text())
    keys = [key for key, files in pieces.items() if "index.sqlite" in files]
    assert Shelf(earlier).find(keys, published=True).keys() == set(keys)
    outside = [tmp_path / f"{number}.sqlite" for number in range(3)]
    entries = [pieces[key]["index.sqlite"] for key in keys]
    for entry, path in zip(entries, outside, strict=False):
        (earlier / entry[0]).rename(path)
    (earlier / entries[0][0]).symlink_to(outside[0])
    entries[1][0], entries[2][0] = "../1.sqlite", str(outside[2])
    pieces[keys[3]]["yard/../../escaped.mp4"] = entries[3]
    listing.write_text(json.dumps(pieces))
    assert list(Shelf(earlier).find(keys, published=True)) == keys[4:]


def test_a_job_that_fails_at_once_leaves_nothing(short_parts, recording, tmp_path, out, capsys):
    empty = write_video(tmp_path / "empty.mkv", np.zeros((2, 16, 16), np.uint8))
    assert niidmsl("rgb", recording, "-o", out, "--background", empty) == 1
    assert "the empty scene is 16x16" in only_error(capsys)
    assert list(tmp_path.iterdir()) == [empty]


def test_short_footage_is_done_in_one_pass_and_can_grow(recording, tmp_path, out, capsys):
    folder, options = tmp_path / "yard", ("--rank", 1, "--write", "events", "--resume")
    for files, frames in (1, 125), (2, 250):
        copy_files(recording, folder, slice(files))
        report = succeed(out, "rgb", folder, *options, "--jobs", 2)
        assert (report["cameras"][0]["frames"], "fit" in report["timings"]) == (frames, True)

    subtract_background(folder, out=out, overwrite=True, rank=1, write="events", end=20)
    assert niidmsl("rgb", folder, "-o", out, *options) == 1
    assert "cannot resume" in only_error(capsys)
    assert niidmsl("rgb", "-", "-o", out, "--resume") == 2
    assert "a live stream is processed in one pass" in only_error(capsys)
