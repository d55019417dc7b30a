import threading

import pytest

from niidmsl_cli.pipeline.stages import QUEUE_LENGTH, Stage, run_stages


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
