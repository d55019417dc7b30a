"""What is made of files whose times and lengths disagree, or that are not one camera's."""

import re
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.listing import camera_files
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.media.periods import find_period
from niidmsl_cli.media.time.clock import iso
from niidmsl_cli.options.values import position
from tests.data import DATA, needs_data
from tests.media.recorder import (
    MIDNIGHT_NEARS,
    RATE,
    name_at,
    numbered,
    record,
    remux,
    shown,
    still_view,
)


def silent(path, frames, **options):
    return record(path, frames, sound=None, **options)


def seconds_of_day(source):
    return [(source.clock.at(time) - MIDNIGHT_NEARS).total_seconds() for time in source.times]


@needs_data
def test_real_files_with_a_wrong_rate():
    source = open_source(DATA / "files/wrong_rate")
    assert (len(source.numbers), source.format.rate, source.damaged) == (520, 13, False)
    assert iso(source.clock.at(source.times[-13])) == "2026-03-14T10:00:39.000"


def test_rate_that_is_wrong_and_changes_is_taken_from_the_names(tmp_path):
    rates = [20, 20, 20, 20, 40, 40]
    for index, rate in enumerate(rates):
        silent(tmp_path / name_at(3 * index), numbered(3 * sum(rates[:index]), 3 * rate))
    source = open_source(tmp_path)
    assert shown(source) == list(range(480))
    taken = [3 * index + n / rate for index, rate in enumerate(rates) for n in range(3 * rate)]
    assert seconds_of_day(source) == pytest.approx(taken, abs=1e-3)
    assert "say 10 frames/s, but the times in their names show 20" in source.warnings[0]


@pytest.mark.parametrize(("noise", "codec"), [(2, "libx264"), (0, "libx264"), (0, "mjpeg")])
def test_moments_of_a_still_scene_are_no_repeats(tmp_path, noise, codec):
    for index in range(3):
        silent(tmp_path / name_at(3 * index), still_view(0, 50, index, noise), codec=codec)
    assert len(open_source(tmp_path).numbers) == 150


def test_a_blinking_lamp_is_no_repeat(tmp_path):
    for index in range(3):
        frames = still_view(0, 50, index)
        for frame in frames[::5]:
            frame[10:20, 10:20] = 255
        silent(tmp_path / name_at(3 * index), frames)
    assert len(open_source(tmp_path).numbers) == 150


def test_the_same_packets_of_a_still_scene_are_a_repeat(tmp_path):
    whole = silent(tmp_path / "whole.mkv", still_view(0, 80))
    for first, end in ((0, 50), (30, 80)):
        remux(whole, tmp_path / "nvr" / name_at(first / RATE), first, end)
    assert seconds_of_day(open_source(tmp_path / "nvr")) == pytest.approx(np.arange(80) / RATE)


def test_one_file_that_is_too_long_keeps_its_frames_and_gives_no_time(tmp_path):
    silent(tmp_path / name_at(0), numbered(0, 60))
    silent(tmp_path / name_at(4), numbered(60, 60))
    source = open_source(tmp_path)
    assert (shown(source), source.clock.start) == (list(range(120)), None)
    assert "--fps" in source.clock.doubt
    assert seconds_of_day(open_source(tmp_path, fps=15)) == pytest.approx(
        np.arange(120) / 15, abs=1e-3
    )


def test_tags_of_an_export_cost_no_frames_and_give_no_time(tmp_path):
    for index in range(3):
        tags = {"creation_time": f"2026-05-01T10:00:0{4 * index}Z"}
        silent(tmp_path / f"clip{index}.mp4", numbered(60 * index, 60), tags=tags)
    source = open_source(tmp_path)
    assert (shown(source), source.clock.start) == (list(range(180)), None)


@pytest.mark.parametrize(
    "starts",
    [
        ("025952", "025956", "020000", "020004"),
        ("023000", "023004", "023002", "023006"),
    ],
)
def test_the_hour_that_repeats_is_read_twice_in_order(tmp_path, starts):
    for index, start in enumerate(starts):
        silent(tmp_path / f"cam_20261025_{start}.mp4", numbered(40 * index, 40))
    source = open_source(tmp_path)
    assert shown(source) == list(range(160))
    assert tuple(f"{source.clock.at(time):%H%M%S}" for time in source.times[::40]) == starts


def test_a_zone_that_changes_is_followed(tmp_path):
    for index, start in enumerate(("01.59.58-0400", "01.00.00-0500")):
        silent(tmp_path / f"Door - 2026-11-01 - {start}.mp4", numbered(20 * index, 20))
    source = open_source(tmp_path)
    assert (shown(source), source.warnings) == (list(range(40)), [])
    assert iso(source.clock.at(3)) == "2026-11-01T01:00:01.000-05:00"


@pytest.mark.parametrize(
    ("form", "starts"),
    [
        ("%Y%m%d_%H%M%S_0{camera}.mp4", ([0], [0])),
        ("%Y%m%d_%H%M%S_0{camera}.mp4", ([0, 2], [0, 2])),
        ("%Y%m%d_%H%M%S_0{camera}.mp4", ([0, 40], [20, 60])),
        ("ch{camera}_%Y%m%d_%H%M%S_{count}.mp4", ([0, 2], [1, 3])),
        ("{word}_%Y-%m-%d_%H-%M-%S.mp4", ([0], [30])),
        ("%Y-%m-%d/%H/{word}/%M.%S.mp4", ([10, 12], [10, 12])),
        ("%Y-%m-%d/00{camera}/dav/%H/%H.%M.%S-00.09.0{count}[M][0@0][0].mp4", ([10, 12], [11, 13])),
    ],
)
def test_two_cameras_are_refused_with_a_pattern_for_each(tmp_path, form, starts):
    cameras = []
    for camera, word in ((1, "back"), (2, "front")):
        names = (
            name_at(start, form.format(camera=camera, word=word, count=count))
            for count, start in enumerate(starts[camera - 1])
        )
        cameras.append([silent(tmp_path / name, still_view(camera, 20)) for name in names])
    with pytest.raises(InputError, match="not one camera's recording") as refusal:
        open_source(tmp_path)
    patterns = re.findall(r"'(/[^']+)'", str(refusal.value))
    found = [np.atleast_1d(camera_files([Path(pattern)])).tolist() for pattern in patterns]
    assert found == cameras


def test_cameras_with_folders_are_refused_even_if_they_look_alike(tmp_path):
    for index, camera in enumerate(["cage1", "cage2", "cage1"]):
        name = name_at(60 * index, f"%Y-%m-%d/%H/{camera}/%M.%S.mp4")
        silent(tmp_path / name, still_view(0, 5, index))
    with pytest.raises(InputError, match=r"/\*/\*/cage1/\*\.mp4' .*/cage2/"):
        open_source(tmp_path)


@pytest.mark.parametrize("form", ["yard-c{camera}_{part}.mp4", "Cam_{camera} part {part}.mp4"])
def test_numbered_cameras_without_times_are_refused(tmp_path, form):
    cameras = [
        [silent(tmp_path / form.format(camera=n, part=part), still_view(n, 5)) for part in (1, 2)]
        for n in (1, 2)
    ]
    with pytest.raises(InputError, match="show different views") as refusal:
        open_source(tmp_path)
    patterns = re.findall(r"'(/[^']+)'", str(refusal.value))
    assert [list(camera_files([Path(pattern)])) for pattern in patterns] == cameras


def test_chapters_of_one_view_are_not_cameras(tmp_path):
    for chapter in (1, 2):
        silent(tmp_path / f"trial_ch{chapter}.mp4", still_view(0, 5, chapter))
    assert len(open_source(tmp_path).numbers) == 10


@needs_data
def test_a_folder_of_real_cameras_is_refused():
    with pytest.raises(InputError, match=r"campus4-c0\.mp4' '.*campus4-c1\.mp4' '.*-c2\.mp4'"):
        open_source(DATA / "multicam/campus4")


def test_one_camera_may_have_several_kinds_of_name(tmp_path):
    for index, kind in enumerate(["alarm", "timer"] * 2):
        silent(tmp_path / f"{kind}_{name_at(9 * index)}", still_view(0, 20, index))
    assert len(open_source(tmp_path).numbers) == 80


def test_dated_subfolders_are_one_recording_and_others_are_named(tmp_path):
    for start in (10, 12):
        name = name_at(start, "%Y-%m-%d/%H/front/%M.%S.mp4")
        silent(tmp_path / name, numbered(start * RATE, 20))
    silent(tmp_path / "exports/thief.mp4", numbered(0, 2))
    silent(tmp_path / "out/nvr/clips/event_0001_2026-03-14T23-59-58.mp4", numbered(0, 2))
    (tmp_path / "out/.niidmsl-files.json").touch()
    source = open_source(tmp_path)
    assert shown(source) == list(range(100, 140))
    assert source.warnings == [f"{tmp_path}: left out the videos in {tmp_path / 'exports'}"]
    silent(tmp_path / name_at(14), numbered(140, 20))
    assert shown(open_source(tmp_path)) == list(range(100, 160))


@pytest.mark.parametrize(
    ("start", "end", "taken", "others"),
    [
        ("T22:00", "T06:00", 14, [13, 16]),
        ("T11:00", "T13:00", 15, []),
        ("T23:00", None, 14, [15, 16]),
    ],
)
def test_a_period_that_recurs_says_which_was_taken(tmp_path, start, end, taken, others):
    for name in ("14_010000", "14_230000", "15_120000", "16_230000"):
        silent(tmp_path / f"202603{name}.mp4", numbered(0, 2))
    source = open_source(tmp_path)
    period = find_period(source, position(start), end and position(end), 0.0)
    assert iso(source.clock.start + period.start).startswith(f"2026-03-{taken}{start}")
    days = re.findall(r"--start 2026-03-(\d\d)", "".join(period.notes))
    assert list(map(int, days)) == ([taken, *others] if others else [])


# Each form of name, and whether it states a zone. The last states no time.
FORMS = [
    ("cam_%Y%m%d_%H%M%S.mp4", False),
    ("%Y-%m-%d at %I.%M.%S %p.mkv", False),
    ("%Y-%m-%d/001/dav/%H/%H.%M.%S-%H.%M.%S[R][0@0][0].mp4", False),
    ("%Y-%m-%dT%H-%M-%S%z_{number}.mp4", True),
    ("Door - %Y-%m-%d - %H.%M.%S%z.mp4", True),
    ("%Y-%m-%d/%H/front/%M.%S.mp4", True),
    ("2026-03-14/{number}/{number}-video.mp4", False),
]


@pytest.mark.parametrize("seed", range(28))
def test_every_frame_is_read_once_and_its_time_is_right_or_absent(tmp_path, seed):
    random, (form, has_zone) = np.random.default_rng(seed), FORMS[seed % len(FORMS)]
    is_named = "%M" in form
    # Overlaps are shared packets, so they start at keyframes, of which there is one in 10 frames.
    rate = random.choice([10, 10, 20, 30]).item()
    is_encoded_anew = rate == RATE and random.random() < 0.5
    spans, end = [], 0
    for _ in range(random.integers(3, 6)):
        # A wrong rate shows only between files that touch or overlap.
        shifts = [0, 0, -2 * is_named] + [3, 7] * (rate == RATE or len(spans) > 2)
        first = end + random.choice(shifts).item() if spans else 0
        spans.append((first, end := first + random.integers(5, 8).item()))
    whole = silent(tmp_path / "whole.mkv", numbered(0, end * rate))
    began = datetime(2026, 3, 14, 23, 59, 50, tzinfo=UTC) + timedelta(hours=seed % 3 * 12)
    zones = [timezone(timedelta(hours=one)) for one in random.choice([-4, -5, 5.5, 0], 2).tolist()]
    zones = zones if "%z" in form else [UTC] * 2
    clocks = {}
    for index, (first, end) in enumerate(spans):
        clock = (began + timedelta(seconds=first)).astimezone(zones[index > 1])
        path = tmp_path / "nvr" / clock.strftime(form.format(number=104512 + index))
        numbers = range(first * rate, end * rate)
        if is_encoded_anew:
            silent(path, numbered(numbers.start, len(numbers)))
        else:
            remux(whole, path, numbers.start, numbers.stop)
        for number in numbers:
            clocks.setdefault(number, clock + timedelta(seconds=number / rate - first))

    source = open_source(tmp_path / "nvr")
    assert shown(source) == list(clocks)
    assert np.all(np.diff(source.times) > 0)
    found = [iso(source.clock.at(time)) for time in source.times]
    right = [iso(one if has_zone else one.replace(tzinfo=None)) for one in clocks.values()]
    assert found == (right if is_named else [None] * len(right))
