"""Whatever goes wrong, users keep their files."""

import os
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest

from niidmsl_cli.errors import OutputError
from niidmsl_cli.pipeline.staging import OutputFolder
from tests.pipeline.footage import (
    PATIENCE,
    PROGRAM,
    REPOSITORY,
    contents,
    f_measure,
    niidmsl,
    only_error,
    read_masks,
    start,
    succeed,
    wait_until,
)
from tests.scene.synthetic import save


@pytest.fixture
def earlier(results, out):
    return shutil.copytree(results, out)


@pytest.fixture(scope="module")
def long_video(tmp_path_factory, frames):
    return save(
        tmp_path_factory.mktemp("long") / "yard.mkv",
        np.tile(frames, (15, 1, 1, 1)),
        crf="25",
        preset="ultrafast",
    )


def test_a_used_folder_needs_overwrite(video, earlier, capsys):
    before = contents(earlier)
    assert niidmsl("rgb", video, "-o", earlier) == 1
    assert "--overwrite" in only_error(capsys)
    assert contents(earlier) == before


def test_overwrite_replaces_our_files_and_only_those(video, earlier):
    theirs = {"notes.txt": b"mine", "yard/masks/favourite.png": b"mine too"}
    for name, data in theirs.items():
        (earlier / name).write_bytes(data)
    succeed(earlier, "rgb", video, "--overwrite", "--end", 20, "--write", "masks")
    files = {name: data for name, data in contents(earlier).items() if data and name[0] != "."}
    assert files.keys() == {"report.json", "index.sqlite", "yard/masks.mkv", *theirs}
    assert files.items() > theirs.items()
    assert len(read_masks(earlier / "yard")) == 21


@pytest.mark.parametrize("name", ["report.json", "yard/background.png", "yard"])
def test_someone_elses_file_under_one_of_our_names_is_kept(video, out, capsys, name):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    before = contents(out)
    assert niidmsl("rgb", video, "-o", out, "--overwrite") == 1
    assert f"{name} is in the way" in only_error(capsys)
    assert contents(out) == before


@pytest.mark.parametrize("name", ["yard/overlay.mp4", "yard/masks"])
def test_an_earlier_result_used_as_input_is_kept(earlier, capsys, name):
    before = contents(earlier)
    assert niidmsl("rgb", earlier / name, "-o", earlier, "--overwrite") == 1
    assert "is an input" in only_error(capsys)
    assert contents(earlier) == before


def test_results_may_go_beside_the_input(video, tmp_path):
    copy = shutil.copy(video, tmp_path)
    for _ in range(2):
        succeed(tmp_path, "rgb", copy, "--overwrite", "--write", "masks")
    assert (tmp_path / "yard.mkv").read_bytes() == video.read_bytes()


def test_files_moved_behind_a_link_are_no_longer_ours(video, earlier, tmp_path, capsys):
    archive = (earlier / "yard").rename(tmp_path / "archive")
    (earlier / "yard").symlink_to(archive)
    before = contents(archive)
    assert niidmsl("rgb", video, "-o", earlier, "--overwrite") == 1
    assert "in the way" in only_error(capsys)
    assert contents(archive) == before


def test_two_runs_cannot_share_a_folder(out):
    with OutputFolder(out, overwrite=True) as first:
        (first.path / "a.txt").write_text("first")
        with pytest.raises(OutputError, match="another run"), OutputFolder(out, overwrite=True):
            pass
        OutputFolder(out, overwrite=True).discard()
    assert (out / "a.txt").read_text() == "first"


@pytest.mark.parametrize(
    ("ending", "is_rerun"),
    [
        (signal.SIGINT, True),
        (signal.SIGTERM, False),
        (signal.SIGKILL, False),
        (signal.SIGKILL, True),
    ],
)
def test_a_stopped_run_changes_nothing(results, video, long_video, tmp_path, out, ending, is_rerun):
    if is_rerun:
        shutil.copytree(results, out)
    before = contents(tmp_path)
    with start("rgb", long_video, "-o", out, "--overwrite", "--write", "all") as process:
        wait_until(lambda: any(tmp_path.glob("**/*-partial/results/yard/masks/*.png")), process)
        process.send_signal(ending)
        _, errors = process.communicate(timeout=PATIENCE)
    after = contents(tmp_path)
    if ending == signal.SIGKILL:
        after = {name: data for name, data in after.items() if "-partial" not in name}
    else:
        assert (process.returncode, errors.splitlines()[-1]) == (130, b"Interrupted.")
    assert after == before
    succeed(out, "rgb", video, "--overwrite", "--write", "masks")
    assert not any(tmp_path.glob("**/*-partial"))


@pytest.mark.parametrize("output", ["background", "masks", "report", "model"])
def test_a_write_that_fails_part_way_changes_nothing(video, earlier, tmp_path, output):
    before = contents(tmp_path)
    process = start(
        *("rgb", video, "-o", earlier, "--overwrite", "-q", "--write", output),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
    )
    _, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 1
    (line,) = errors.decode().splitlines()
    assert "cannot write" in line
    assert contents(tmp_path) == before


def test_a_read_only_install_and_home(video, clip, tmp_path, out):
    locked, scratch = tmp_path / "locked", tmp_path / "tmp"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(REPOSITORY / "niidmsl_cli", locked / "niidmsl_cli", ignore=ignore)
    scratch.mkdir()
    # Root obeys permissions only after giving up its right to override them.
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if as_user and not shutil.which("setpriv"):
        pytest.skip("running as root needs setpriv")
    before = contents(locked)
    subprocess.run(["chmod", "-R", "a-w", locked], check=True)
    try:
        process = subprocess.run(
            [*as_user, *PROGRAM, "rgb", video, "-o", out, "--paper", "--rank", "1"],
            cwd=locked,
            env={"PATH": os.environ["PATH"], "HOME": locked, "TMPDIR": scratch},
            capture_output=True,
            text=True,
        )
    finally:
        subprocess.run(["chmod", "-R", "u+w", locked], check=True)
    assert process.returncode == 0, process.stderr
    assert "Compiling kernels" in process.stderr
    assert any(scratch.rglob("*.nbc"))
    assert contents(locked) == before
    assert f_measure(read_masks(out / "yard"), clip.truth) > 0.9
