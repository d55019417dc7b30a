"""Recordings, times of day and clips, through the commands."""

import json
import os
from datetime import datetime, timedelta

import pytest

from niidmsl_cli import subtract_background
from tests.media.recorder import MIDNIGHT_NEARS, RATE, heard, name_at, pitch, record
from tests.media.servers import Reply, web_camera
from tests.pipeline.footage import frame_times, niidmsl, only_error, read_csv, read_report, succeed
from tests.scene.synthetic import SIZE, Clip, route

VISITS = [(30, 55), (90, 135), (185, 215)]  # the second runs across a joint and across midnight


@pytest.fixture(scope="module")
def film():
    clip, (width, height) = Clip(300), SIZE
    for first, last in VISITS:
        path = route(300, (first, 0.1 * width, height / 2), (last, 0.9 * width, height / 2))
        clip.add_object(path, (width // 7, height // 3))
    return list(clip.film())


def cut(folder, film, starts=(0, 10, 20), shift=0, form="cam_%Y%m%d_%H%M%S.mp4"):
    return [
        record(folder / name_at(at + shift, form), film[at * RATE : (at + 10) * RATE], since=at)
        for at in starts
    ]


@pytest.fixture(scope="module")
def files(tmp_path_factory, film):
    return cut(tmp_path_factory.mktemp("footage") / "nvr", film)


@pytest.fixture(scope="module")
def night(tmp_path_factory, files):
    out = tmp_path_factory.mktemp("results") / "out"
    options = "--write", "report,events,clips,model", "--before", "1.5s", "--after", "0.5"
    succeed(out, "rgb", files[0].parent, *options)
    return out


def events(out, camera=None):
    return [row for row in read_csv(out / "events.csv") if camera in (None, row["camera"])]


def spans(rows):
    return [(int(row["start_frame"]), int(row["end_frame"])) for row in rows]


def clock(frame):
    return (MIDNIGHT_NEARS + timedelta(seconds=frame / RATE)).isoformat(timespec="milliseconds")


def test_files_give_the_events_of_the_whole_at_their_times_of_day(night, files, film, out):
    whole = record(out.parent / "whole.mp4", film)
    succeed(out, "rgb", whole, "--write", "events", "--start-clock", "2026-03-14T23:59:48")
    assert spans(events(night)) == spans(events(out)) == VISITS
    for rows in (events(night), events(out)):
        found = [(row["start_clock"], row["end_clock"]) for row in rows]
        assert found == [(clock(first), clock(last)) for first, last in VISITS]
    assert events(night)[1]["end_clock"] == "2026-03-15T00:00:01.500"
    places = [(row["file"], float(row["file_time"])) for row in events(night)]
    assert places == [(files[0].name, 3), (files[0].name, 9), (files[1].name, 8.5)]
    report = read_report(night)
    assert (report["warnings"], report["cameras"][0]["start_clock"]) == ([], clock(0))


def test_clips_are_named_by_time_of_day_and_keep_their_sound(night):
    clips = sorted((night / "nvr/clips").iterdir())
    assert [clip.name for clip in clips] == [
        "event_0001_2026-03-14T23-59-51.mp4",
        "event_0002_2026-03-14T23-59-57.mp4",
        "event_0003_2026-03-15T00-00-06.mp4",
    ]
    for clip, (first, last) in zip(clips, VISITS, strict=True):
        assert 0 <= len(frame_times(clip)) - (15 + last - first + 1 + 5) <= 2
    assert heard(clips[1], [0.3, 2.3, 2.7]) == [pitch(7), pitch(9), pitch(10)]


def test_report_shows_and_filters_by_time_of_day_and_plays_sound(night, open_page):
    page = open_page(night / "report.html", beside="*/clips/*.mp4")
    assert page.locator(".card b").all_inner_texts() == ["23:59:51.0", "23:59:57.0", "00:00:06.5"]
    assert "00:00:00\n03-15" in page.locator(".lanes .x").all_inner_texts()
    page.locator("[name=from]").fill("23:59:55")
    page.locator("[name=to]").fill("0:00")
    page.locator(".card").click()
    assert page.locator(".facts").inner_text().startswith("2026-03-14 23:59:57.0 to 00:00:01.5")
    page.wait_for_function("() => document.querySelector('video').webkitAudioDecodedByteCount > 0")
    assert page.evaluate("document.querySelector('video').duration") == pytest.approx(6.7, abs=0.2)


def test_follow_within_a_period_across_midnight(files, out, capsys):
    period = "--start", "23:59:55", "--end", "00:00:04"
    report = succeed(out, "rgb", *files[::-1], *period, "--follow", "--write", "none")
    assert (report["cameras"][0]["first_frame"], report["cameras"][0]["last_frame"]) == (70, 160)
    lines = map(json.loads, capsys.readouterr().out.splitlines())
    assert [(line["start_clock"], line["end_clock"], line["file"]) for line in lines] == [
        (clock(90), None, files[0].name),
        (clock(90), clock(135), files[0].name),
    ]


def test_a_bad_file_ends_the_event_and_the_job_is_partial(tmp_path, film, out):
    paths = cut(tmp_path / "nvr", film)
    os.truncate(paths[1], 2000)
    assert niidmsl("rgb", tmp_path / "nvr", "--write", "events", "-o", out, "-q") == 3
    found = [(row["start_clock"], row["end_clock"], row["duration"]) for row in events(out)[1:]]
    assert found == [(clock(90), clock(99), "1.0"), (clock(200), clock(215), "1.6")]
    assert paths[1].name in read_report(out)["warnings"][0]


def test_cameras_are_aligned_by_their_times_of_day(tmp_path, film, out):
    cut(tmp_path / "nvr", film, (0, 10), form="ch1_%Y%m%d%H%M%S.mp4")
    cut(tmp_path / "nvr", film, (6, 16), form="ch2_%Y%m%d%H%M%S.mp4")
    views = (tmp_path / f"nvr/ch{number}_*" for number in (1, 2))
    report = succeed(out, "bgsub", "--views", *views, "--write", "events")
    assert [(one["name"], one["offset"]) for one in report["cameras"]] == [("ch1", 0), ("ch2", 6)]
    assert events(out, "ch1")[1]["start_clock"] == events(out, "ch2")[0]["start_clock"] == clock(90)


def test_a_manifest_takes_recordings_and_a_folder_stays_many_jobs(tmp_path, files, out):
    listed, folder = json.dumps([str(path) for path in files[:2]]), files[0].parent
    (tmp_path / "jobs.toml").write_text(
        f"[[job]]\ninput = {listed}\nstart_clock = 2026-06-01T12:00:00\n"
        f"[[job]]\nname = 'two'\nviews = [{listed}, '{folder}']\nend = 'T00:00:03'\n"
    )
    sources = tmp_path / "jobs.toml", folder
    assert niidmsl("batch", *sources, "--write", "events", "--jobs", 1, "-o", out, "-q") == 0
    assert events(out / "jobs/cam")[1]["end_clock"] == "2026-06-01T12:00:13.500"
    assert spans(events(out / "jobs/two")) == VISITS[:2] * 2
    assert sorted(path.name for path in (out / "nvr").iterdir()) == [path.stem for path in files]


def test_python_takes_a_list_of_files_for_a_camera(files):
    (camera,) = subtract_background([files[:2]], keep_masks=False).cameras
    assert camera.events[1].end_clock == datetime(2026, 3, 15, 0, 0, 1, 500_000)


def test_a_stored_stream_has_no_time_of_day_and_gets_clips_with_sound(tmp_path, night, film, out):
    data = record(tmp_path / "stored.ts", film).read_bytes()
    with web_camera(Reply(data, framing="length")) as url:
        succeed(out, "apply", night / "model.npz", url, "--write", "events,clips", "--after", 0)
    assert [event["start_clock"] for event in events(out)] == [""] * len(VISITS)
    clips = sorted(out.glob("*/clips/*"))
    assert len(clips) == len(VISITS)
    assert 0 <= len(frame_times(clips[1])) - (20 + 46) <= 2
    assert heard(clips[1], [0.5, 2.8, 3.2]) == [pitch(7), pitch(9), pitch(10)]


def test_a_stream_is_not_joined_to_files(files, capsys):
    assert niidmsl("rgb", files[0], "-") == 2
    assert "cannot be joined" in only_error(capsys)
