"""Real processes, killed while they work."""

import _thread
import json
import multiprocessing
import operator
import os
import pickle
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial
from types import SimpleNamespace

import psutil
import pytest

from niidmsl_cli.batch.workers import local, stalls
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


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and a function that starts a worker for it."""
    contact = tmp_path / "scheduler.json"
    with ExitStack() as stack:
        scheduler = [*DASK, "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", contact]
        stack.enter_context(started(scheduler, cwd=tmp_path))
        text = wait_for(lambda: contact.exists() and contact.read_text())
        address = json.loads(text)["address"]
        worker = [*DASK, "worker", address, *LOOPBACK, "--nthreads", "1", "--no-nanny"]
        yield address, lambda: stack.enter_context(started(worker, cwd=tmp_path))


@pytest.mark.parametrize("where", ["local", "cluster"])
def test_a_hung_job_fails_and_the_rest_go_on(clips, tmp_path, request, where):
    assert run(batch_arguments(clips / "a.mkv", tmp_path / "compiled")) == 0
    os.mkfifo(tmp_path / "silent.json")  # reading it never ends, as on a dead network disk
    job = f'[[job]]\ninput = "{clips}/a.mkv"\n'
    (tmp_path / "jobs.toml").write_text(f'{job}roi = "silent.json"\n{job}')
    options = ["-j", "1"]
    if where == "cluster":
        address, add_worker = request.getfixturevalue("cluster")
        add_worker()
        options = ["--scheduler", address]
    arguments = batch_arguments(tmp_path / "jobs.toml", tmp_path / "out")
    assert run([*arguments, *options, "--stall-timeout", "10s"]) == 3
    hung, sound = jobs_of(tmp_path / "out").values()
    assert hung["error"] == "it made no progress for 10 s (--stall-timeout)"
    assert sound["status"] == "done"


def test_only_a_job_that_advances_holds_off_the_timeout(monkeypatch):
    now = 0
    monkeypatch.setattr(stalls, "time", SimpleNamespace(monotonic=lambda: now))
    timer = stalls.StallTimer(5)
    progress = stalls.on_advance(timer.reset)
    expired = []
    for second in range(30):
        now += 3600 if second == 10 else 1  # the whole batch is suspended for an hour
        expired.append(timer.has_expired())
        progress("Separating", min(second, 20), None)
    assert expired == [False] * 26 + [True] * 4


def test_default_processes_fit_in_memory(clips, tmp_path, monkeypatch):
    monkeypatch.setattr("niidmsl_cli.batch.run.available_cores", lambda: 2)
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1500")
    assert run([*batch_arguments(clips / "a.mkv", tmp_path), str(clips / "d.mkv")]) == 0
    assert len({job["worker"] for job in jobs_of(tmp_path).values()}) == 1


def test_a_cluster_that_loses_a_worker_reruns_only_its_running_job(clips, cluster, tmp_path):
    local, remote = tmp_path / "local", tmp_path / "remote"
    assert run(batch_arguments(clips, local)) == 0

    address, add_worker = cluster
    victim = add_worker()
    command = [*PROGRAM, *batch_arguments(clips.name, remote), "--scheduler", address]
    with started(command, cwd=clips.parent) as batch:
        wait_for(lambda: busy_process([victim], "b"))
        victim.kill()
        finished = {path: path.stat().st_mtime_ns for path in remote.glob("*/[acd]/report.json")}
        survivor = add_worker().pid
        assert batch.wait(180) == 0

    assert finished
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    ours, theirs = jobs_of(local), jobs_of(remote)
    assert theirs["clips/b"]["worker"].endswith(f":{survivor}")
    for name in "abcd":
        assert theirs[f"clips/{name}"]["cameras"] == ours[f"clips/{name}"]["cameras"]
        masks = f"clips/{name}/{name}/masks.mkv"
        assert (remote / masks).read_bytes() == (local / masks).read_bytes()
    assert not list(remote.rglob("*partial"))


def test_a_worker_is_silent_when_its_signal_comes_just_as_its_connection_closes(capfd):
    # No Python code runs between the two, so the signal is handled after the end of file.
    steps = [partial(_thread.interrupt_main, signal.SIGTERM), partial(pickle.loads, b"")]
    connection = SimpleNamespace(send=print, recv=partial(list, map(operator.call, steps)))
    worker = multiprocessing.get_context("spawn").Process(target=local._serve, args=(connection,))
    worker.start()
    worker.join()
    assert (worker.exitcode, capfd.readouterr().err) == (0, "")
