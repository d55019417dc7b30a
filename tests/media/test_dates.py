"""Times of day from names and tags."""

from pathlib import Path

import pytest

from niidmsl_cli.errors import InputError, UsageError
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.media.time.clock import iso
from niidmsl_cli.media.time.dates import read_name
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.options.values import date_and_time
from tests.media.recorder import numbered, record


@pytest.mark.parametrize(
    ("name", "rest"),
    [
        ("2026-03-14_23-59-48", ""),
        ("2026-03-14T23:59:48", ""),
        ("2026-03-14 23.59.48", ""),
        ("2026.03.14-23.59.48", ""),
        ("2026_03_14_23_59_48", ""),
        ("20260314235948", ""),
        ("VID_20260314_235948", ""),
        ("2026_0314_235948_017", ""),
        ("cam2-20260314-235948-0100", ""),
        ("ch01_20260314235948_20260315000048", ""),
        ("RecM01_20260314_235948_000047_6D28808_1A468F9", ""),
        ("192.168.1.64_01_20260314235948123", ".123"),
        ("vlc-record-2026-03-14-23h59m48s", ""),
        ("Screen Recording 2026-03-14 at 11.59.48\u202fPM", ""),
        ("14-03-2026_23-59-48", ""),
        ("03.14.2026 11.59.48 pm", ""),
        ("2026-03-14T23-59-48.25", ".250"),
        ("20260314T235948Z", "+00:00"),
        ("2026-03-14T23:59:48-05:00", "-05:00"),
        ("2026-03-14_23-59-48+0530", "+05:30"),
        ("door-1773532788", "+00:00"),
        ("1773532788500", ".500+00:00"),
        ("2026-03-14/23-59-48", ""),
        ("20260314/235948", ""),
        ("20260314/cam1/235948", ""),
        ("2026-03-14/23/front/59.48", "+00:00"),
        ("2026-03-14/001/dav/23/23.59.48-00.00.48[M][0@0][0]", ""),
        ("Door - 2026-03-14 - 23.59.48-0400", "-04:00"),
        ("Door - 3-14-2026, 11.59.48pm", ""),
        ("2026-03-14_23-59-48-250000_-0700", ".250-07:00"),
        ("cam_2026-03-14_11-59-48-PM", ""),
        ("2026-03-14 at 11.59.48 p.m.", ""),
        ("2026-03-14 11.59.48 P.M. porch", ""),
        ("2026-03-14_23-59-48_amber", ""),
    ],
)
def test_common_forms_of_name(name, rest):
    stated = (
        read_name(Path("nvr", f"{name}.mp4")) or read_name(Path("nvr", f"{name}.mp4"), None, True)
    ).stated
    assert stated.clock == date_and_time(f"2026-03-14T23:59:48{rest}")


@pytest.mark.parametrize(
    "name",
    [
        *("clip", "GX010042", "20260314", "20260314_0001", "2026-03-14_01_02", "1920x1080_25"),
        *("000123_000456", "20261314_235948", "2026-03-14_25-00-00", "00010000123000000"),
        *("2026-03-14/part2", "2026-03-14/0001", "9999999999"),
        *("2026-03-14/104512/104512-video", "2026-03-14/104512", "2026-03-14/15.30"),
        *("2026-03-14_0.25uM", "2026-03-14_10.25", "2026-03-14_10-20_mM", "2026-03-14_1_2_3"),
        *("2026-03-14_100000cells", "100120_000456", "2026-03-14/a/b/c/d/23-59-48"),
    ],
)
def test_other_numbers_are_not_times(name):
    assert read_name(Path("nvr", f"{name}.mp4")) is None


@pytest.mark.parametrize(
    ("name", "tag", "clock", "warning"),
    [
        ("a.mp4", None, None, None),
        ("a.mp4", "2026-03-14T23:59:48Z", "2026-03-14T23:59:48.000+00:00", None),
        ("a.mkv", "2026-03-14T23:59:48.5Z", "2026-03-14T23:59:48.500+00:00", None),
        ("a.mp4", "1970-01-01T00:00:09Z", None, None),
        ("2026-03-14_23-59.mp4", "2026-03-14T23:59:48Z", "2026-03-14T23:59:00.000", None),
        ("20260314_235948.mp4", "2026-03-14T23:59:49Z", "2026-03-14T23:59:48.000", None),
        ("20260314_235948.mp4", "2026-03-14T23:59:56Z", "2026-03-14T23:59:48.000", None),
        ("20260314_235948.mp4", "2026-03-15T04:59:48Z", "2026-03-14T23:59:48.000", "-5 h"),
        ("20260314_235948.mp4", "2026-03-14T10:17:00Z", None, "but its tag says 2026-03-14T10:17"),
        ("20260314T235948Z.mp4", "2026-03-14T22:59:48Z", None, "but its tag says"),
        ("03-04-2026_10-00-00.mp4", None, None, "may be 2026-03-04 or 2026-04-03"),
        ("03-04-2026_10-00-00.mp4", "2026-04-03T10:00:00Z", "2026-04-03T10:00:00.000", None),
        ("04-04-2026_10-00-00.mp4", None, "2026-04-04T10:00:00.000", None),
        ("260314_235948.mp4", None, None, "describe it with --time-pattern"),
        ("2026-03-14_0.25uM.mp4", None, None, "describe it with --time-pattern"),
        ("2026-03-14/104512/104512-video.mp4", None, None, "describe it with --time-pattern"),
        ("A - 3-4-2026, 12.01.02am.mp4", "2026-05-01T10:17:00Z", "2026-03-04T00:01:02.000", None),
    ],
)
def test_name_is_weighed_against_tag(tmp_path, name, tag, clock, warning):
    tags = tag and {"creation_time": tag}
    path = record(tmp_path / name, numbered(0, 80), sound=None, tags=tags)
    source = open_source(path)
    assert iso(source.clock.at(0)) == clock
    assert [warning in one for one in source.warnings] == ([True] if warning else [])
    given = open_source(path, start_clock=date_and_time("2026-12-31 23:59:59"))
    assert iso(given.clock.at(1.5)) == "2027-01-01T00:00:00.500"
    assert ["follow --start-clock" in one for one in given.warnings].count(True) == bool(clock)


@pytest.mark.parametrize(
    ("name", "clock"),
    [
        ("2026-03-14/08/front/15.30.mp4", "2026-03-14T08:15:30.000+00:00"),
        ("2026-03-14/001/dav/08/08.15.30-08.16.00[M][0@0][0].dav", "2026-03-14T08:15:30.000"),
        ("Door - 2026-11-01 - 01.30.00-0400.mp4", "2026-11-01T01:30:00.000-04:00"),
        ("Door - 2-19-2020, 11.21.12pm.mp4", "2020-02-19T23:21:12.000"),
        ("Door - 2-9-2020, 1.2.3pm.mp4", "2020-02-09T13:02:03.000"),
    ],
)
def test_layouts_of_recorders(name, clock):
    assert iso(read_name(Path("nvr", name)).stated.clock) == clock


@pytest.mark.parametrize(
    ("pattern", "name", "rest"),
    [
        ("%y%m%d_%H%M%S", "REC260314_235948.mp4", ""),
        ("%y/%m/%d/%H/%M/%S/*-video.mp4", "26/03/14/23/59/48/77-video.mp4", ""),
        ("%Y/*/%d %b (%I.%M.%S %p)%z", "2026/yard/14 Mar (11.59.48 pm)-0330.avi", "-03:30"),
        ("%Y%j/%H/%H%M%S-%H%M%S 5%%", "2026073/23/235948-000048 5%.mp4", ""),
        ("t%s.%f", "t1773532788.5.mp4", ".5+00:00"),
    ],
)
def test_pattern_of_the_users_own(pattern, name, rest):
    (pattern,) = Settings(time_pattern=pattern).time_pattern
    stated = read_name(Path("nvr", name), pattern).stated
    assert stated.clock == date_and_time(f"2026-03-14T23:59:48{rest}")


def test_pattern_that_is_incomplete_or_matches_nothing_is_refused(tmp_path):
    for pattern in ("%H%M%S", "%Y%m%d_%I%M", "%Y%m%d%H%M%Q", "%Y%m%d%H%M%", 3):
        with pytest.raises(UsageError, match="--time-pattern"):
            Settings(time_pattern=pattern)
    path = record(tmp_path / "20260314_235948.mp4", numbered(0, 2), sound=None)
    with pytest.raises(InputError, match="does not match --time-pattern"):
        open_source(path, time_pattern="%d.%m.%Y %H%M")
