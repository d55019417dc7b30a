"""Events as they happen: --follow, `on_event` and a live events.csv."""

import json
import queue
import socket
import threading
from contextlib import contextmanager

import av
import pytest

from niidmsl_cli import subtract_background
from tests.pipeline.footage import (
    PATIENCE,
    niidmsl,
    read_csv,
    read_report,
    start,
    wait_until,
    walker,
)
from tests.scene.synthetic import RATE, SIZE

FIRST, LAST = 50, 80  # the frames of the visit


@contextmanager
def loopback_camera():
    """Yields its URL, and a function that sends frames to its one client, each at once."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        opened = []

        def send(frames):
            if not opened:
                connection = server.accept()[0]
                wire = connection.makefile("wb", buffering=0)
                container = av.open(wire, "w", "mpegts", container_options={"flush_packets": "1"})
                video = container.add_stream("libx264", RATE, {"tune": "zerolatency", "qp": "10"})
                video.codec_context.width, video.codec_context.height = SIZE
                opened.extend((container, connection))
            container = opened[0]
            for pixels in frames:
                frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
                container.mux(container.streams[0].encode(frame))

        try:
            yield f"tcp://127.0.0.1:{server.getsockname()[1]}", send
        finally:
            for resource in opened:
                resource.close()


@pytest.fixture(scope="module")
def visit():
    return walker(140, first=FIRST, last=LAST).film()


def test_a_live_event_is_printed_at_once_and_its_row_survives_a_kill(results, visit, out):
    """The camera waits for each line, so the delay is counted in frames and not by a clock."""
    lines = queue.Queue()
    with (
        loopback_camera() as (url, send),
        start("apply", results, url, "-o", out, "--follow", "--timeout", PATIENCE) as process,
    ):
        try:
            threading.Thread(target=lambda: [*map(lines.put, process.stdout)], daemon=True).start()
            send(visit[: FIRST + RATE // 2])
            begun = json.loads(lines.get(timeout=PATIENCE))
            assert (begun["phase"], begun["start_frame"], begun["end_frame"]) == (
                "start",
                FIRST,
                None,
            )
            assert read_csv(out / "events.csv") == []

            send(visit[FIRST + RATE // 2 :])
            ended = json.loads(lines.get(timeout=PATIENCE))
            assert (ended.pop("phase"), ended["event"], ended["end_frame"]) == ("end", 1, LAST)
            wait_until(lambda: read_csv(out / "events.csv"), process)
        finally:
            process.kill()
    assert read_csv(out / "events.csv") == [
        {key: "" if value is None else str(value) for key, value in ended.items()}
    ]


def test_standard_output_holds_nothing_but_lines_of_json(video, out, capsys):
    assert niidmsl("rgb", video, "-o", out, "--write", "none", "--follow") == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(line["phase"], line["kind"]) for line in lines] == [
        ("start", "motion"),
        ("end", "motion"),
    ]

    assert niidmsl("rgb", video, "-o", out, "--overwrite", "--follow", "--json") == 0
    assert [*map(json.loads, capsys.readouterr().out.splitlines())] == [*lines, read_report(out)]


def test_a_reader_that_goes_away_loses_no_results(video, out):
    with start("rgb", video, "-o", out, "--write", "events", "--follow") as process:
        process.stdout.close()
        assert process.wait(PATIENCE) == 0, process.stderr.read()
    assert len(read_csv(out / "events.csv")) == 1


def test_a_reader_that_goes_away_ends_a_live_run_in_order(results, visit, out):
    with (
        loopback_camera() as (url, send),
        start("apply", results, url, "-o", out, "--follow", "--timeout", PATIENCE) as process,
    ):
        process.stdout.close()
        send(visit[: FIRST + RATE // 2])
        assert process.wait(PATIENCE) == 130
    assert read_csv(out / "events.csv")[0]["start_frame"] == str(FIRST)


def test_python_gets_events_as_they_happen_and_the_tracked_boxes(frames):
    heard = []
    (camera,) = subtract_background(frames, on_event=lambda *call: heard.append(call)).cameras
    assert heard == [("array", phase, camera.events[0]) for phase in ("start", "end")]
    assert camera.boxes["frame"].tolist() == list(range(15, 46))
    assert set(camera.boxes["track"]) == {camera.events[0].track}
