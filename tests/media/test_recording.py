"""Several files as one camera's source."""

import os
import shutil
from datetime import timedelta
from itertools import pairwise

import numpy as np
import psutil
import pytest

from niidmsl_cli.errors import InputError, UsageError
from niidmsl_cli.media.listing import camera_files
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.media.periods import find_period
from niidmsl_cli.media.selection import select_frames
from niidmsl_cli.options.values import position
from tests.media import clips
from tests.media.recorder import (
    MIDNIGHT_NEARS,
    RATE,
    name_at,
    number_of,
    numbered,
    record,
    record_spans,
    remux,
    shown,
)


def assert_shows(source, numbers, slack=1e-3):
    """These frames, each at the time and the time of day at which it was taken."""
    assert shown(source) == list(numbers)
    taken = np.array(numbers) / RATE
    assert source.times == pytest.approx(taken - taken[0], abs=slack)
    clocks = [source.clock.at(time).replace(tzinfo=None) - MIDNIGHT_NEARS for time in source.times]
    assert [clock.total_seconds() for clock in clocks] == pytest.approx(taken, abs=slack)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi"])
def test_files_run_on_in_time_order_across_midnight(tmp_path, suffix):
    # By name, the file after midnight comes first.
    form = f"cam_%m-%d-%Y_%H-%M-%S.{suffix}".replace("%m-%d", "%d-%m")
    paths = record_spans(tmp_path / "yard", (4, 9), (9, 13), (13, 16), form=form)
    for given, name in ((tmp_path / "yard", "yard"), (tuple(paths[::-1]), "cam")):
        source = open_source(given, first_frame=1)
        assert_shows(source, range(40, 160))
        assert source.numbers.tolist() == list(range(1, 121))
        assert (source.name, source.damaged, source.warnings) == (name, False, [])
    assert source.place_of(56, 5.5) == (paths[1].name, pytest.approx(0.5))
    some = [3, 49, 50, 119]
    assert [number_of(frame.pixels()) - 40 for frame in source.read(some)] == some


def test_names_rounded_to_seconds_make_no_gaps_or_overlaps(tmp_path):
    ends = np.cumsum([0, 2.6, 2.7, 2.6, 2.9, 2.3]).round(1)
    record_spans(tmp_path, *pairwise(ends))
    source = open_source(tmp_path)
    assert_shows(source, range(131))
    assert source.warnings == []


def test_a_camera_that_runs_slow_keeps_the_time_of_its_names(tmp_path):
    for index in range(12):  # each file lasts 2.4 s, but plays in 2
        record(tmp_path / name_at(2.4 * index), numbered(20 * index, 20), sound=None)
    source = open_source(tmp_path)
    assert (shown(source), source.warnings) == (list(range(240)), [])
    error = source.clock.at(source.times[220]) - MIDNIGHT_NEARS - timedelta(seconds=2.4 * 11)
    assert abs(error.total_seconds()) < 1


def test_gap_keeps_its_length_and_is_reported(tmp_path):
    first, second = record_spans(tmp_path, (0, 3), (20, 22))
    source = open_source(tmp_path)
    assert_shows(source, [*range(30), *range(200, 220)])
    assert source.warnings == [
        f"{tmp_path}: a gap of 17.0 s between {first.name} and {second.name}"
    ]
    assert not source.damaged


def test_overlap_is_read_once(tmp_path):
    paths = record_spans(tmp_path, (0, 6), (4, 10))
    shutil.copy(paths[1], paths[1].with_stem(f"{paths[1].stem} (1)"))
    source = open_source(tmp_path)
    assert_shows(source, range(100))
    assert "by 2.0 s; left out 20 of its 60 frames" in source.warnings[0]
    assert "left out 60 of its 60 frames" in source.warnings[1]
    assert not source.damaged


def test_repeated_packets_show_an_overlap_shorter_than_the_names_can(tmp_path):
    whole = record(tmp_path / "whole.mkv", numbered(0, 60), sound=None)
    for start, end in ((0, 3), (2, 6)):
        remux(whole, tmp_path / "parts" / name_at(start), start * RATE, end * RATE)
    assert_shows(open_source(tmp_path / "parts"), range(60))


def test_other_footage_at_the_same_time_is_never_dropped_in_silence(tmp_path):
    record_spans(tmp_path, (0, 4), (4, 8), (8, 12), (12, 16), form="ch1_%Y%m%d%H%M%S.mp4")
    record(tmp_path / name_at(0, "ch2_%Y%m%d%H%M%S.mp4"), numbered(500, 40))
    with pytest.raises(InputError, match="not one camera's recording"):
        open_source(tmp_path)
    record(tmp_path / name_at(4, "ch2_%Y%m%d%H%M%S.mp4"), numbered(540, 40))
    with pytest.raises(InputError, match="not one camera's recording"):
        open_source(tmp_path)
    assert shown(open_source(camera_files([tmp_path / "ch2_*"]))) == list(range(500, 580))


@pytest.mark.parametrize(
    ("names", "tags", "has_clock"),
    [
        (["part9", "part10", "part11"], [None] * 3, False),
        (["20260314_000001", "20260314_000002", "20260314_000003"], [None] * 3, False),
        (["a1", "a2", "a3"], [f"2026-05-01T10:00:0{second}Z" for second in (2, 1, 0)], False),
        (["a1", "a2", "a3"], ["2026-03-14T23:59:48Z"] * 3, True),
        ([f"20260314_235948_{part}" for part in (1, 2, 3)], [None] * 3, True),
    ],
)
def test_files_without_times_of_their_own_join_in_order_of_name(tmp_path, names, tags, has_clock):
    for index, (name, tag) in enumerate(zip(names, tags, strict=True)):
        tagged = tag and {"creation_time": tag}
        record(tmp_path / f"{name}.mp4", numbered(40 * index, 40), sound=None, tags=tagged)
    for given in (tmp_path, tuple(sorted(tmp_path.iterdir()))):
        source = open_source(given, start_clock=None if has_clock else MIDNIGHT_NEARS)
        assert_shows(source, range(120))
        assert "joined end to end" in source.warnings[-1]
    assert (open_source(tmp_path).clock.start is not None) == has_clock


def test_tags_order_files_whose_names_do_not(tmp_path):
    for name, start in (("b", 0), ("a", 3), ("c", 15)):
        tags = {"creation_time": name_at(start, "%Y-%m-%dT%H:%M:%SZ")}
        record(tmp_path / f"{name}.mp4", numbered(start * RATE, 30), tags=tags)
    assert_shows(open_source(tmp_path), [*range(60), *range(150, 180)])


def test_tags_keep_the_order_when_the_clocks_go_back(tmp_path):
    for index, (local, utc) in enumerate([("025957", "00:59:57"), ("020000", "01:00:00")]):
        tags = {"creation_time": f"2026-10-25T{utc}Z"}
        record(tmp_path / f"20261025_{local}.mp4", numbered(30 * index, 30), tags=tags)
    source = open_source(tmp_path)
    assert (shown(source), source.times[-1]) == (list(range(60)), pytest.approx(5.9))
    assert [f"{source.clock.at(time):%X}" for time in (2, 4)] == ["02:59:59", "02:00:01"]


def test_start_clock_moves_all_files_and_keeps_their_gaps(tmp_path):
    record_spans(tmp_path, (0, 2), (20, 22))
    given = MIDNIGHT_NEARS + timedelta(hours=1)
    source = open_source(tmp_path, start_clock=given)
    assert source.clock.at(source.times[20]) == given + timedelta(seconds=20)


def test_file_without_a_time_comes_last_and_gets_none(tmp_path):
    record_spans(tmp_path, (0, 2), (2, 4))
    record(tmp_path / "a.mp4", numbered(900, 10))
    source = open_source(tmp_path)
    assert shown(source) == [*range(40), *range(900, 910)]
    assert [source.clock.at(time) is None for time in (3.9, 4.0)] == [False, True]
    assert "a.mp4, state no time" in source.warnings[0]


def test_size_range_and_matrix_follow_the_first_file(tmp_path):
    frames = numbered(10, 10, (192, 96))
    record_spans(tmp_path, (0, 1))
    clips.write_h264(tmp_path / name_at(1), frames, rate=RATE, colorspace=1, color_range=2)
    source = open_source(tmp_path)
    assert_shows(source, range(20))
    colours = [frame.pixels()[30, 48] for frame in source.read([0, 19])]
    assert np.array(colours) == pytest.approx(np.array([(160, 90, 60)] * 2), abs=4)
    assert f"in {name_at(1)}, the frame size changes to 192x96" in source.warnings[0]


@pytest.mark.parametrize("bad", [0, 1, 2])
@pytest.mark.parametrize("size", [0, 900])
def test_bad_file_is_left_out_and_the_others_keep_their_times(tmp_path, bad, size):
    paths = record_spans(tmp_path, (0, 2), (2, 4), (4, 6))
    os.truncate(paths[bad], size)
    source = open_source(tmp_path)
    assert_shows(source, [number for number in range(60) if number // 20 != bad])
    assert source.damaged
    assert source.warnings[0].startswith(f"{paths[bad]}: ")


def test_time_of_day_is_unknown_after_a_bad_file_of_unknown_length(tmp_path):
    paths = [record(tmp_path / f"{part}.mp4", numbered(10 * part, 10)) for part in range(3)]
    os.truncate(paths[1], 900)
    clock = open_source(tmp_path, start_clock=MIDNIGHT_NEARS).clock
    assert (clock.at(0), clock.at(1.5)) == (MIDNIGHT_NEARS, None)


def test_files_that_are_cut_short_or_deleted_are_named(tmp_path):
    paths = record_spans(tmp_path, (0, 3), (3, 6), (6, 9), (9, 12), form="%Y%m%d_%H%M%S.mkv")
    os.truncate(paths[1], clips.packet_spans(paths[1])[10][0] + 5)
    source = open_source(tmp_path)
    paths[2].unlink()
    assert shown(source) == [*range(40), *range(90, 120)]
    assert source.times[-1] == pytest.approx(11.9)
    text = "\n".join(source.warnings)
    assert f"{paths[1]}: the file is cut short" in text
    assert f"{paths[2]}: the file was shortened, replaced or removed" in text


def test_nothing_readable_and_a_mistyped_name_are_errors(tmp_path):
    for name in ("a.mp4", "b.mp4"):
        (tmp_path / name).write_text("no video")
    with pytest.raises(InputError, match=r"none of the 2 files can be read; .*a\.mp4: is not a"):
        open_source(tmp_path)
    with pytest.raises(InputError, match=r"c\.mp4: cannot be read"):
        open_source((record_spans(tmp_path, (0, 1))[0], tmp_path / "c.mp4"))


def test_many_files_keep_one_open_and_few_warnings(tmp_path):
    first = record_spans(tmp_path, (0, 0.5), sound=None)[0]
    for index in range(1, 100):
        shutil.copy(first, tmp_path / name_at(10 * index))
    process, source = psutil.Process(), open_source(tmp_path)
    idle = process.num_fds()
    assert max(process.num_fds() for _ in source.read(range(500))) <= idle + 1
    assert (len(source.warnings), source.warnings[-1]) == (21, f"{tmp_path}: 79 more gaps")


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """From 23:59:48 to 00:00:18, without 00:00:08 to 00:00:13."""
    folder = tmp_path_factory.mktemp("night")
    record_spans(folder, (0, 10), (10, 20), (25, 30), sound=None)
    return open_source(folder)


def chosen(source, start, end):
    period = find_period(source, start and position(start), end and position(end), 7.0)
    times = source.times[select_frames(source, period.start, period.end, 1, 7.0)]
    return times[0].round(3), times[-1].round(3), bool(period.notes)


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("2026-03-14T23:59:50", "2026-03-15 00:00:02.5", (2, 14.5, False)),
        ("T23:59:50", "T00:00:02", (2, 14, False)),
        ("23:59:50", "00:00:02", (2, 14, False)),
        ("23:59:50", None, (2, 29.9, False)),
        (None, "23:59:50", (0, 2, False)),
        ("T0:00:02", None, (14, 29.9, False)),
        ("T22:00", "T06:00", (0, 29.9, False)),
        ("T00:00:10", None, (25, 29.9, False)),
        ("30", "T00:00:10", (3, 19.9, False)),
        ("00:00:09", "00:00:12", (2, 5, True)),
        ("00:00:19", "10:00:00", (12, 29.9, False)),
    ],
)
def test_start_and_end_as_times_of_day(night, start, end, expected):
    assert chosen(night, start, end) == expected


def test_times_of_day_that_cannot_be_met_are_refused(night, tmp_path):
    with pytest.raises(UsageError, match="2026-03-14T23:59:48 to 2026-03-15T00:00:17"):
        chosen(night, "T03:00", "T04:00")
    with pytest.raises(UsageError, match="--start comes after --end"):
        chosen(night, "00:02:00", "00:01:00")
    for name, cause in (("a.mp4", "is unknown"), ("03-04-2026_10-00-00.mp4", "may be")):
        with pytest.raises(UsageError, match=f"{cause}.*--start-clock"):
            chosen(open_source(record(tmp_path / name, numbered(0, 5))), "T10:00", None)
