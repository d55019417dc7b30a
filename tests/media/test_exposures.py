"""Stills that state when they were taken."""

from datetime import datetime

import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from niidmsl_cli import subtract_background
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.media.time.clock import iso
from tests.data import DATA, needs_data
from tests.media.recorder import numbered, still_view


def write_stills(folder, times, frames=None, **tags):
    for index, (time, pixels) in enumerate(
        zip(times, frames or numbered(0, len(times)), strict=True)
    ):
        exif = Image.Exif()
        if time:
            stated = {Base[name]: value for name, value in tags.items()}
            exif[IFD.Exif] = {Base.DateTimeOriginal: f"2026:03:14 {time}", **stated}
        Image.fromarray(pixels).save(folder / f"IMG_{index:04}.JPG", exif=exif)
    return folder


def clocks_of(source):
    return [(iso(source.clock.at(time)) or "")[11:] for time in source.times]


def test_stills_keep_their_own_times(tmp_path):
    write_stills(tmp_path, ["10:00:00", "10:00:00", "10:00:01", None, "12:00:00", "11:00:05"])
    source = open_source(tmp_path)
    expected = ["10:00:00.000", "10:00:00.500", "10:00:01.000", "", "12:00:00.000", "11:00:05.000"]
    assert clocks_of(source) == clocks_of(open_source(tmp_path, fps=5)) == expected
    assert source.times[[1, 2, 4]].tolist() == [0.5, 1, 7200] and source.times[5] > 7200
    assert source.warnings == [f"{tmp_path}: 1 images state no time, such as IMG_0003.JPG"]
    shifted = open_source(tmp_path, start_clock=datetime(2026, 3, 14, 15))
    assert clocks_of(shifted)[4] == "17:00:00.000"


def test_fraction_and_zone_are_read(tmp_path):
    tags = {"SubsecTimeOriginal": "25", "OffsetTimeOriginal": "-05:00"}
    source = open_source(write_stills(tmp_path, ["10:00:00", "10:00:30"], **tags))
    assert clocks_of(source) == ["10:00:00.250-05:00", "10:00:30.250-05:00"]


def test_one_time_on_all_stills_is_no_timing(tmp_path):
    source = open_source(write_stills(tmp_path, ["10:00:00"] * 3))
    assert source.times == pytest.approx([0, 0.04, 0.08])
    assert source.clock.start is None


def test_pattern_reads_the_names_of_stills(tmp_path):
    for minute, pixels in enumerate(numbered(0, 2)):
        Image.fromarray(pixels).save(tmp_path / f"260314-100{minute}.png")
    source = open_source(tmp_path, time_pattern="%y%m%d-%H%M")
    assert clocks_of(source) == ["10:00:00.000", "10:01:00.000"]


@pytest.mark.parametrize(
    ("times", "bursts"),
    [
        (["10:00:00", "10:07:00", "10:09:00", "13:00:00", "13:50:00"], 5),
        (["10:00:00", "10:00:01", "10:09:00", "10:09:01", "13:50:00", "13:50:01"], 3),
        (["10:00:00", "10:10:00", "10:20:00", "10:30:00"], 1),
    ],
)
def test_events_end_with_a_burst_but_go_on_in_a_time_lapse(tmp_path, times, bursts):
    ground = still_view(0, 1)[0]
    frames = [ground.copy() for _ in times]
    for index, frame in enumerate(frames):
        frame[16:30, 4 + 15 * index :][:, :12] = 255, 0, 0
    write_stills(tmp_path, times, frames)
    (camera,) = subtract_background(tmp_path, keep_masks=False).cameras
    starts = [f"{event.start_clock:%X}" for event in camera.events]
    assert starts == times[:: len(times) // bursts]


@needs_data
def test_each_burst_of_a_trail_camera_is_an_event():
    (camera,) = subtract_background(DATA / "real/trail_stills", keep_masks=False).cameras
    motion = [event for event in camera.events if event.kind == "motion"]
    starts = [f"{event.start_clock:%d %H:%M}" for event in motion]
    assert starts == ["01 18:01", "01 22:03", "02 00:59", "02 01:00"]
    assert max(event.duration for event in motion) <= 6
