"""Times of day from names and tags."""

from pathlib import Path

import pytest

from niidmsl_cli.media.opening import open_source
from niidmsl_cli.media.time.clock import iso
from niidmsl_cli.media.time.dates import read_name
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
        ("2026-03-14/001/dav/23/23.59.48-00.00.48[M][0@0][0]", ""),
    ],
)
def test_common_forms_of_name(name, rest):
    (stated,) = read_name(Path("nvr", f"{name}.mp4")).readings.values()
    assert stated.clock == date_and_time(f"2026-03-14T23:59:48{rest}")


@pytest.mark.parametrize(
    "name",
    [
        *("clip", "GX010042", "20260314", "20260314_0001", "2026-03-14_01_02", "1920x1080_25"),
        *("000123_000456", "20261314_235948", "2026-03-14_25-00-00", "00010000123000000"),
        *("2026-03-14/part2", "2026-03-14/0001", "9999999999"),
    ],
)
def test_other_numbers_are_not_times(name):
    assert read_name(Path("nvr", f"{name}.mp4")).readings == {}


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
        ("260314_235948.mp4", None, None, "may be 2014-03-26 or 2026-03-14"),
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
