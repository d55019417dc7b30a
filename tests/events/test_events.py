import re

import numpy as np
import pytest

from niidmsl_cli.events.log import EventLog
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.outputs.report.summary import CameraReport, write_events
from niidmsl_cli.tracking.records import Box, Record, Sighting
from tests.report.planted import feed, observe, read_rows, separation


def record(frame, time, box=None):
    seen = box and Sighting(frame, time, 1, Box(*box), box[2] * box[3], 0, 0, True)
    return Record(frame, time, sightings=[seen] if box else [])


def stream(pattern, times=None):
    """One frame per character: a moving object at '#', nothing at '.'."""
    for number, mark in enumerate(pattern):
        yield record(number, times[number] if times else number / 25, (2, 10, 8, 8) * (mark == "#"))


def spans(records, period=1 / 25, **settings):
    log = feed(EventLog(period, Settings(**settings)), records)
    return [(event.start_frame, event.end_frame) for event in log.events]


def spans_in_masks(separations, **options):
    return [(one.start_frame, one.end_frame) for one in observe(separations, **options).events]


@pytest.mark.parametrize("seed", range(30))
def test_events_are_the_runs_that_a_regular_expression_finds(seed):
    rng = np.random.default_rng(seed)
    pattern = "".join(
        "#."[run % 2] * int(length) for run, length in enumerate(rng.integers(0, 9, 20))
    )
    gap, least = rng.integers(0, 8, 2).tolist()
    runs = re.finditer(rf"#(\.{{0,{gap}}}#)*", pattern)
    expected = [(run.start(), run.end() - 1) for run in runs if len(run[0]) >= least]
    times = [round(number / 30, 3) for number in range(len(pattern))]  # as Matroska stores them
    found = spans(stream(pattern, times), 1 / 30, merge_gap=gap / 30, min_duration=least / 30)
    assert found == expected


def test_defaults_drop_a_flicker_and_bridge_a_short_loss():
    pattern = "..##" + "." * 30 + "###" + "." * 25 + "#" + "." * 26 + "###"
    assert spans(stream(pattern)) == [(34, 62), (89, 91)]


def test_neighbouring_frames_of_a_time_lapse_are_one_event():
    assert spans(stream(".###.#", [60.0 * minute for minute in range(6)])) == [(1, 3), (5, 5)]


@pytest.mark.parametrize(
    ("size", "side", "found"),
    [((64, 48), 1, False), ((64, 48), 2, True), ((1920, 1080), 2, False), ((1920, 1080), 3, True)],
)
def test_the_least_area_grows_with_the_frame_but_keeps_an_insect(size, side, found):
    format = Format(*size)
    visit = [
        separation(number, (5 + 2 * number, 5, side, side), format=format) for number in range(16)
    ]
    assert spans_in_masks(visit, format=format) == [(0, 15)] * found


def test_the_least_area_can_be_set():
    growing = [separation(number, (2 * number, 0, 10, number + 1)) for number in range(20)]
    assert spans_in_masks(growing, min_area=50) == [(4, 19)]


def test_a_short_least_duration_finds_what_shows_for_one_frame():
    flash = [separation(number, *[(20, 20, 3, 3)] * (number == 5)) for number in range(10)]
    assert spans_in_masks(flash) == []
    assert spans_in_masks(flash, min_duration=0) == [(5, 5)]


def test_an_event_starts_when_its_object_was_first_seen_and_not_when_it_was_believed():
    records = list(stream("..########"))
    late = [seen for one in records[:8] for seen in one.sightings]
    records[:8] = [
        *(one._replace(sightings=[]) for one in records[:7]),
        Record(7, 0.28, sightings=late),
    ]
    assert spans(records) == [(2, 9)]


def test_the_table_gives_frames_times_and_peak(tmp_path):
    heights = [0, 2, 5, 3, 0]
    visit = [
        record(700 + 2 * index, 3661 + index / 2, height and (0, 0, 10, height))
        for index, height in enumerate(heights)
    ]
    log = feed(EventLog(1 / 25, Settings()), visit)
    cameras = [
        CameraReport("quiet", 5, Format(64, 48)),
        CameraReport("=gate", 5, Format(64, 48), log.events),
    ]
    write_events(tmp_path / "events.csv", cameras)
    assert read_rows(tmp_path / "events.csv") == [
        {
            "camera": "'=gate",
            "event": "1",
            "start_frame": "702",
            "end_frame": "706",
            "start_time": "3661.5",
            "end_time": "3662.5",
            "duration": "1.5",
            "peak_frame": "704",
            "peak_area": "50",
            "start_timecode": "01:01:01.500",
            "end_timecode": "01:01:02.500",
            "kind": "motion",
            **dict.fromkeys(("start_clock", "end_clock", "file", "file_time", "label"), ""),
            **{"x": "0", "y": "0", "width": "10", "height": "5", "track": "1"},
        }
    ]
