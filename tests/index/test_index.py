import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from niidmsl_cli import NiidmslError, open_run, subtract_background
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.pose import Pose
from niidmsl_cli.index.reader import Index
from niidmsl_cli.index.schema import INDEX_VERSION
from niidmsl_cli.index.writer import CameraWriter, IndexWriter
from niidmsl_cli.media.source import Footage
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.outputs.report.summary import CameraReport, write_events
from niidmsl_cli.tracking.records import Box, Change, Crop, Moment, Record, Sighting
from tests.data import REPOSITORY
from tests.events.test_stationary import drop
from tests.pipeline.footage import read_csv, write_video
from tests.scene.synthetic import BLUE, route

RELEASED = Path(__file__).with_name("released")
HOUR = 25 * 3600  # frames
CROP = np.random.default_rng(0).bytes(2000)  # the mean of those of real clips


def store(path, records, last_changes=(), is_live=False):
    with closing(IndexWriter(path, Settings(), is_live)) as index:
        camera = CameraWriter(index, "gate", Footage("gate", "gate.mp4"), Format(1920, 1080))
        for record in records:
            camera.add(record)
        if last_changes is not None:
            camera.finish(last_changes)
    return path


def traffic(frames, objects):
    """Each object is in view for 20 s. Times and shapes jitter, as a stream's do."""
    rng = np.random.default_rng(1)
    for frame in range(frames):
        time, (turn, age) = round(frame / 25 + rng.uniform(0, 0.01), 6), divmod(frame, 500)
        tracks = range(turn * objects + 1, (turn + 1) * objects + 1)
        jitters = rng.integers(0, [4, 4, 8, 8, 500, 300, 300], (objects, 7)).tolist()
        sightings = [
            Sighting(
                frame, time, track, Box(3 * age + x, y, 40 + w, 90 + h), 2000 + area, *centre, True
            )
            for track, (x, y, w, h, area, cx, cy) in zip(tracks, jitters, strict=True)
            for centre in [((300 * age + cx) / 100, cy / 100)]
        ]
        ended = [track - objects for track in tracks if turn and not age]
        crops = [
            Crop(track, n, Box(14, 14, 72, 72), CROP)
            for track in tracks
            if not age
            for n in range(3)
        ]
        yield Record(frame, time, sightings=sightings, ended=ended, changes=[], crops=crops)


def test_records_come_back_as_they_were_stored(tmp_path):
    records = list(traffic(4000, 3))
    change = Change(1, "put down", Moment(7, 0.28), Box(1, 2, 3, 4), 12, 2, b"picture")
    pose = Pose((0.9999, 0.0012, -15.25, -0.0012, 1.0001, 3.5))
    records[1700] = records[1700]._replace(scene=2, pose=pose, open_frames=5, changes=[change])
    records[1701] = records[1701]._replace(scene=None)
    last = [change._replace(state="parked", track=None)]
    (camera,) = Index(store(tmp_path / "index.sqlite", records, last)).cameras
    assert list(camera.records()) == records
    assert (camera.changes_after(), camera.is_finished) == (last, True)


def test_events_and_tables_come_from_the_index_alone(tmp_path, monkeypatch):
    """Of a recording in two files with times of day, and of chunks that split every track."""
    monkeypatch.setattr("niidmsl_cli.index.writer.CHUNK_FRAMES", 7)
    parks = route(300, (170, -5, 25), (200, 120, 25), (300, 120, 25))
    frames = drop(300).add_object(parks, (36, 20), BLUE).film()
    for name, part in (("235956", frames[:125]), ("000001", frames[125:])):
        write_video(tmp_path / "gate" / f"202603{14 + (name < '1')}_{name}.mkv", part)
    out = tmp_path / "out"
    subtract_background(tmp_path / "gate", out=out, write="events,boxes,tracks", online=True)
    (tmp_path / "copy").mkdir()
    shutil.copy(out / "index.sqlite", tmp_path / "copy")
    shutil.rmtree(tmp_path / "gate")

    (camera,) = open_run(tmp_path / "copy").cameras
    write_events(
        tmp_path / "events.csv", [CameraReport(camera.name, 0, Format(0, 0), camera.events)]
    )
    assert read_csv(tmp_path / "events.csv") == read_csv(out / "events.csv")
    assert [event.kind for event in camera.events] == ["motion", "left", "motion", "left"]
    assert len({event.file for event in camera.events}) == 2
    assert camera.events[-1].start_clock.day == 15
    for name, table in (("boxes", camera.boxes), ("tracks", camera.tracks)):
        written = [list(row.values()) for row in read_csv(out / "gate" / f"{name}.csv")]
        assert [list(map(str, row)) for row in table.tolist()] == written != []


def test_a_quiet_hour_takes_under_a_megabyte(tmp_path):
    assert store(tmp_path / "index.sqlite", traffic(HOUR, 0), is_live=True).stat().st_size < 1e6


def test_a_busy_hour_takes_under_fifty_megabytes(tmp_path):
    two_minutes = store(tmp_path / "index.sqlite", traffic(HOUR // 30, 25))
    assert 30 * two_minutes.stat().st_size < 50e6


def test_memory_does_not_grow_with_the_length(tmp_path):
    peaks = []
    for frames in (3000, 12_000):
        tracemalloc.start()
        store(tmp_path / f"{frames}.sqlite", traffic(frames, 1))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_a_live_run_that_was_killed_keeps_all_but_its_last_seconds(tmp_path):
    store(tmp_path / "index.sqlite", traffic(1000, 1), last_changes=None, is_live=True)
    (camera,) = open_run(tmp_path).cameras
    assert not camera.is_finished
    assert 750 <= camera.frames == len(camera.boxes) < 1000


def test_the_saved_example_of_format_1_still_opens():
    (camera,) = open_run(RELEASED / "format-1").cameras
    expected = read_csv(RELEASED / "format-1" / "events.csv")
    found = [(one.kind, one.start_frame, one.end_frame, one.file) for one in camera.events]
    assert found == [
        (row["kind"], int(row["start_frame"]), int(row["end_frame"]), row["file"])
        for row in expected
    ]
    assert camera.tracks["frames"].sum() == len(camera.boxes) > 0


def test_the_present_schema_has_a_saved_example_and_is_documented(tmp_path):
    query = (
        "SELECT t.name, c.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c "
        "WHERE t.type = 'table'"
    )
    columns = Index(store(tmp_path / "index.sqlite", [])).rows(query)
    assert columns == Index(RELEASED / f"format-{INDEX_VERSION}" / "index.sqlite").rows(query)
    page = (REPOSITORY / "docs" / "index-file.md").read_text()
    assert [name for pair in columns for name in pair if f"`{name}`" not in page] == []


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "damaged or not an index"),
        (lambda data: b"camera,event\n" * 99, "damaged or not an index"),
        (lambda data: data[: len(data) // 2], "damaged or not an index"),
        (lambda data: data[:5000] + bytes(9000) + data[14_000:], "damaged or not an index"),
        ("UPDATE chunks SET sightings = substr(sightings, 1, 40)", "damaged"),
        ("DELETE FROM chunks WHERE first_frame = 0", "damaged"),
        ("DROP TABLE tracks", "damaged"),
        ("UPDATE run SET settings = '[]'", "damaged"),
        ("UPDATE cameras SET name = '../elsewhere'", "damaged"),
        ("UPDATE cameras SET zones = '[1]'", "damaged"),
        ("PRAGMA application_id = 7", "not an index"),
        ("PRAGMA user_version = 99", "has format 99 .* upgrade"),
    ],
)
def test_a_damaged_or_newer_index_gets_one_clear_line(tmp_path, damage, message):
    path = store(tmp_path / "index.sqlite", traffic(2000, 1))
    if callable(damage):
        path.write_bytes(damage(path.read_bytes()))
    else:
        with closing(sqlite3.connect(path, autocommit=True)) as database:
            database.execute(damage)
    with pytest.raises(NiidmslError, match=f"^[^\n]*index.sqlite: .*{message}[^\n]*$"):
        _ = open_run(tmp_path).cameras[0].events


def test_a_folder_without_an_index_is_left_as_it_is(tmp_path):
    with pytest.raises(NiidmslError, match="no such file"):
        open_run(tmp_path)
    assert not list(tmp_path.iterdir())
