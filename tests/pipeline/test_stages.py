import threading
import time

import pytest

from niidmsl_cli.runtime.stages import QUEUE_LENGTH, Stage, run_stages


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_items_arrive_in_order_and_few_are_under_way(threads):
    made, leads = [], []
    received = [[], [], []]

    def make():
        for item in range(500):
            made.append(item)
            leads.append(len(made) - min(map(len, received)))
            yield [item]

    first = Stage("make", make())
    copied = first.then("copy", list)
    for items in received:
        copied.then("keep", items.extend, lambda items=items: items.append("end"))
    run_stages(first.chain(), threads, lambda: None)
    assert received == [[*range(500), "end"]] * 3
    assert max(leads) <= 2 * QUEUE_LENGTH + 4


@pytest.mark.parametrize("failing", ["stage", "tick"])
def test_a_failure_stops_every_thread(failing):
    def fail(*batch):
        raise ValueError("planted")

    before = set(threading.enumerate())
    endless = Stage("endless", iter(lambda: [1], None))
    endless.then("sink", fail if failing == "stage" else list)
    with pytest.raises(ValueError, match="planted"):
        run_stages(endless.chain(), 3, fail if failing == "tick" else list)
    assert set(threading.enumerate()) <= before


def test_a_stage_without_an_order_works_side_by_side_and_still_hands_on_in_order():
    together, received = threading.Barrier(3, timeout=30), []

    def slow(batch):
        if batch[0] < 3:
            together.wait()  # passes only if three batches are under way at once
        time.sleep(0.002 * (2 - batch[0] % 3))
        return batch

    first = Stage("make", ([item] for item in range(60)))
    first.then("slow", slow, is_ordered=False).then("keep", received.extend)
    run_stages(first.chain(), 4, lambda: None)
    assert received == list(range(60))
