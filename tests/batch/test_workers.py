"""Real processes, killed while they work."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from niidmsl_cli.cli.main import run
from tests.batch.footage import PROGRAM, busy_process, jobs_of, save_clip, wait_for

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """The second is long enough to be caught in the middle."""
    folder = tmp_path_factory.mktemp("footage") / "clips"
    for seed, (name, frames) in enumerate({"a": 12, "b": 900, "c": 24, "d": 12}.items()):
        save_clip(folder / f"{name}.mkv", frames, seed, truth=folder / "truth" / name)
    return folder


@contextmanager
def started(command, **options):
    with psutil.Popen(command, start_new_session=True, text=True, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def batch_arguments(clips, out):
    return ["batch", str(clips), "-o", str(out), "--write", "masks", "-q"]


def local_batch(clips, out):
    return started([*PROGRAM, *batch_arguments(clips, out), "-j", "1"], stderr=subprocess.PIPE)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_crash_fails_only_its_own_job(clips, tmp_path):
    with local_batch(clips, tmp_path) as batch:
        wait_for(lambda: busy_process(batch.children(), "b")).kill()
        _, messages = batch.communicate(timeout=180)
    assert batch.returncode == 3
    assert "clips/b failed: its process died (Killed" in messages
    assert [job["status"] for job in jobs_of(tmp_path).values()] == [
        "done",
        "failed",
        *["done"] * 2,
    ]
    assert sorted(path.name for path in (tmp_path / "clips").iterdir()) == ["a", "c", "d"]


@pytest.mark.parametrize("how", ["Ctrl-C", "kill"])
def test_a_stopped_batch_leaves_no_worker_and_resumes(clips, tmp_path, how):
    with local_batch(clips, tmp_path) as batch:
        worker = wait_for(lambda: busy_process(batch.children(), "b"))
        if how == "kill":
            batch.kill()
        else:
            os.killpg(batch.pid, signal.SIGINT)
        _, messages = batch.communicate(timeout=180)
    if how == "Ctrl-C":
        assert (batch.returncode, messages.strip()) == (130, "Interrupted.")
    wait_for(lambda: is_gone(worker))
    assert not (tmp_path / "summary.json").exists()

    assert run(batch_arguments(clips, tmp_path)) == 0
    jobs = jobs_of(tmp_path)
    assert (jobs["clips/a"]["skipped"], jobs["clips/d"]["skipped"]) == (True, False)


def test_a_cluster_that_loses_a_worker_matches_a_local_run(clips, tmp_path):
    local, remote, contact = (tmp_path / name for name in ("local", "remote", "scheduler.json"))
    assert run(batch_arguments(clips, local)) == 0

    with ExitStack() as stack:
        scheduler = [*DASK, "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", contact]
        stack.enter_context(started(scheduler, cwd=tmp_path))
        text = wait_for(lambda: contact.exists() and contact.read_text())
        address = json.loads(text)["address"]
        worker = [*DASK, "worker", address, *LOOPBACK, "--nthreads", "1", "--no-nanny"]
        workers = [stack.enter_context(started(worker, cwd=tmp_path)) for _ in range(2)]
        command = [*PROGRAM, *batch_arguments(clips.name, remote), "--scheduler", address]
        batch = stack.enter_context(started(command, cwd=clips.parent))
        victim = wait_for(lambda: busy_process(workers, "b"))
        victim.kill()
        assert batch.wait(180) == 0

    ours, theirs = jobs_of(local), jobs_of(remote)
    [survivor] = (process.pid for process in workers if process is not victim)
    assert theirs["clips/b"]["worker"].endswith(f":{survivor}")
    for name in "abcd":
        assert theirs[f"clips/{name}"]["cameras"] == ours[f"clips/{name}"]["cameras"]
        masks = f"clips/{name}/{name}/masks.mkv"
        assert (remote / masks).read_bytes() == (local / masks).read_bytes()
    assert not list(remote.rglob("*partial"))
