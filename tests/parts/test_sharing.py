"""One recording over several processes, of which one is killed."""

from tests.batch.footage import wait_for
from tests.batch.test_workers import cluster  # noqa: F401
from tests.parts.running import assert_same_results, finish, finished_parts, launch
from tests.pipeline.footage import PATIENCE


def drafting(processes):
    """The process that is writing a part, if any is."""
    busy = (one for one in processes if any("/draft-" in file.path for file in one.open_files()))
    return next(busy, None)


def test_local_processes_give_the_same_results_after_one_has_died(recording, unbroken, out):
    with launch(recording, out, "--jobs", 2) as process:
        wait_for(lambda: finished_parts(out) and drafting(process.children())).kill()
        _, messages = process.communicate(timeout=PATIENCE)
    assert process.returncode == 1
    assert "its process died" in messages.splitlines()[-1]
    assert "--resume" in messages.splitlines()[-1]
    assert_same_results(finish(recording, out, "--resume", "--jobs", 2), unbroken)


def test_a_cluster_that_loses_a_worker_gives_the_same_results(
    recording,
    unbroken,
    out,
    cluster,  # noqa: F811
    monkeypatch,
):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # as a worker's nanny does
    address, add_worker = cluster
    victim = add_worker()
    add_worker()
    with launch(recording, out, "--scheduler", address) as process:
        wait_for(lambda: finished_parts(out) and drafting([victim])).kill()
        _, messages = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, messages
    assert_same_results(out, unbroken)
