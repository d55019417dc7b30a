"""The command, on runs of generated footage."""

import shutil
import subprocess
import sys

import cv2
import motmetrics
import numpy as np
import pytest

from niidmsl_cli import Subtractor, open_run, subtract_background
from tests.parts.footage import Thing, film, passing, record
from tests.pipeline.footage import (
    contents,
    frame_times,
    niidmsl,
    only_error,
    read_csv,
    read_report,
    succeed,
    walker,
    write_video,
)
from tests.query.planted import Walk, box, plant, write_zones
from tests.scene.synthetic import BLUE, decode

# Each takes 8 s from one side to the other. The footage starts at 23:59 and lasts 80 s.
THINGS = [passing(10), Thing([(35, 138, 30), (43, -10, 30)], colour=BLUE), passing(66, 70)]
OUTPUTS = "--write", "events,tracks,boxes,mot,clips,synopsis"


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    return record(tmp_path_factory.mktemp("footage") / "yard", film(THINGS, 80), 40)


@pytest.fixture(scope="module")
def questions(tmp_path_factory):
    shapes = {"zones": {"middle": box(40, 0, 90, 95)}, "lines": {"door": [[64, 0], [64, 95]]}}
    zones = write_zones(tmp_path_factory.mktemp("site") / "site.json", **shapes)
    return "--zones", zones, "--bin", "1m", "--pixel-size", "2cm"


@pytest.fixture(scope="module")
def run(tmp_path_factory, footage):
    """Read only."""
    out = tmp_path_factory.mktemp("run") / "day"
    succeed(out, "rgb", footage, "--write", "masks,events")
    return out


def test_a_query_gives_the_files_of_a_first_run_and_changes_nothing(footage, run, questions, out):
    before, first = contents(run), out.with_name("first")
    succeed(first, "rgb", footage, *questions, *OUTPUTS, "--merge-gap", "20s")
    succeed(out, "query", run, *questions, *OUTPUTS, "--merge-gap", "20s")
    asked, expected = contents(out), contents(first)
    assert {name for name in expected.keys() - asked if name[0] != "."} == {
        "index.sqlite",
        "yard/masks.mkv",
    }
    for name in asked.keys() - {"report.json", ".niidmsl-files.json"}:
        assert asked[name] == expected[name], name
    assert contents(run) == before
    assert len(read_csv(out / "events.csv")) == 2
    crossed = [row for row in read_csv(out / "counts.csv") if row["line"]]
    assert [(row["start_clock"][11:16], row["direction"], row["crossings"]) for row in crossed] == [
        ("23:59", "left", "1"),
        ("23:59", "right", "1"),
        ("00:00", "left", "1"),
        ("00:00", "right", "0"),
    ]
    for visit in read_csv(out / "visits.csv"):
        assert float(visit["duration"]) == pytest.approx(8 * 50 / 148, abs=0.21)
        assert float(visit["mean_speed_cm_per_s"]) == pytest.approx(2 * 148 / 8, rel=0.04)


def test_a_query_keeps_the_runs_own_questions(footage, questions, out):
    zones = shutil.copy(questions[1], out.parent)
    succeed(
        first := out.with_name("first"),
        "rgb",
        footage,
        *questions[2:],
        "--zones",
        zones,
        "--end",
        "30s",
        "--write",
        "none",
    )
    out.with_name("site.json").unlink()
    succeed(out, "query", first)
    assert (out / "counts.csv").read_bytes() == (first / "counts.csv").read_bytes()
    assert open_run(first).cameras[0].visits["distance_cm"] == pytest.approx([96], abs=8)


def test_a_long_job_counts_across_its_parts(footage, run, questions, out, monkeypatch):
    monkeypatch.setattr("niidmsl_cli.parts.plan.PART_SECONDS", 19.5)
    monkeypatch.setattr("niidmsl_cli.parts.plan.RUN_IN_SECONDS", 12.0)
    monkeypatch.setattr("niidmsl_cli.options.settings.USUAL_REST", 30.0)
    monkeypatch.setattr("niidmsl_cli.parts.plan.PART_FRAMES", 100)
    first = out.with_name("first")
    assert "join" in succeed(first, "rgb", footage, *questions, *OUTPUTS)["timings"]
    succeed(out, "query", first, *OUTPUTS)
    for name, content in contents(out).items():
        assert name.endswith(".json") or content == contents(first)[name], name
    crossings = read_csv(out / "crossings.csv")
    assert [float(row["time"]) for row in crossings] == pytest.approx([14, 39, 70], abs=0.21)
    other = write_zones(out.with_name("other.json"), lines={"low": [[0, 90], [127, 90]]})
    report = succeed(first, "rgb", footage, "--zones", other, *OUTPUTS, "--resume")
    assert report["cameras"][0]["lines"] == {"low": {"left": 0, "right": 0}}


def test_each_camera_has_its_own_zones_in_a_manifest_too(footage, questions, out, capsys):
    empty = write_zones(out.with_name("empty.json"), zones={})
    manifest = out.with_name("jobs.toml")
    manifest.write_text(
        f'[[job]]\nname = "both"\nviews = ["{footage}", "{footage}"]\nend = "25s"\n'
        f'zones = ["empty.json", "{questions[1]}"]\nwrite = "none"\n'
    )
    assert niidmsl("batch", manifest, "-o", out, "-j", "1", "-q") == 0
    assert [row["camera"] for row in read_csv(out / "jobs/both/crossings.csv")] == ["yard_2"]
    assert niidmsl("query", out / "jobs/both", "--zones", empty, "-o", out / "x") == 2
    assert "--zones once per camera" in only_error(capsys)


def test_only_clips_and_videos_need_the_footage(footage, out, capsys):
    here, there, run = (out.with_name(name) for name in ("here", "there", "run"))
    succeed(run, "rgb", shutil.copytree(footage, here), "--write", "none")
    here.rename(there)
    assert succeed(out, "query", run, "--start", "T00:00")["cameras"][0]["events"] == 1
    night = "query", run, "--start", "T00:00", "--write", "clips,overlay", "--overwrite"
    assert niidmsl(*night, "-o", out) == 1
    assert f"{here}: the footage has moved; give its place with --footage" in only_error(capsys)
    (warning,) = succeed(out, *night, "--footage", there)["warnings"]
    assert "masks.mkv is missing" in warning
    (clip,) = (out / "here/clips").iterdir()
    assert clip.name.startswith("event_0001_2026-03-15T00-00-0")
    assert len(frame_times(out / "here/overlay.mp4")) == 100
    min(there.iterdir()).unlink()
    assert niidmsl(*night, "--footage", there, "-o", out) == 1
    assert "is no longer the footage of this run" in only_error(capsys)
    assert clip.exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--label", "persons"], "did you mean 'person'?"),
        (["--label", "person"], "add --classify"),
        (["--write", "masks"], "a query makes only report, events"),
        (["--bin", "15m"], "nothing to count; give --zones"),
        (["--bin", "1ms"], "shorter than the 0.2s between frames"),
        (["--pixel-size", "0.4"], "expected a length such as 0.4mm"),
        (["--start", "T03:00"], "select nothing"),
        (["--zones", "nowhere.json"], "nowhere.json: cannot be read"),
    ],
)
def test_a_mistake_gets_one_clear_line(run, out, capsys, options, message):
    assert niidmsl("query", run, "-o", out, *options) != 0
    assert message in only_error(capsys)
    assert not out.exists()


def test_a_query_never_writes_over_its_run(run, capsys):
    assert niidmsl("query", run, "-o", run, "--overwrite") == 1
    assert "is the run itself" in only_error(capsys)


def test_a_query_loads_neither_the_engine_nor_the_classifier(run, out):
    code = (
        "import sys; from niidmsl_cli.cli.main import run; assert run(sys.argv[1:]) == 0; "
        "assert not {'numba', 'av', 'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, "query", run, "-o", out, "-q"], check=True)
    assert read_report(out)["command"] == "query"


def test_the_synopsis_plays_everyone_together_on_the_background(run, out):
    succeed(out, "query", run, "--write", "synopsis")
    frames = decode(out / "yard/synopsis.mp4", "rgb24").astype(int)
    assert len(frames) < 5 * 8 * 2.1, "the two that would meet head on play in turn"
    shown = read_csv(out / "yard/synopsis.csv")
    assert [row["start_clock"][11:18] for row in shown] == ["23:59:1", "23:59:3", "00:00:0"]
    ground = cv2.resize(np.median(list(film([], 4)), axis=0), frames.shape[2:0:-1])
    assert np.abs(np.median(frames, axis=0) - ground).mean() < 5
    red, blue = (np.abs(frames - one.colour).max(axis=3) < 45 for one in THINGS[:2])
    whole = 16 * 26 * (frames.shape[2] / 128) ** 2
    # Each is in full view for 6 of its 8 s, at 5 frames a second, and partly for the rest.
    assert blue.sum() / whole == pytest.approx(35, rel=0.2)
    assert red.sum() / whole == pytest.approx(70, rel=0.2)
    assert ((red.sum(axis=(1, 2)) > whole / 2) & (blue.sum(axis=(1, 2)) > whole / 2)).any()


def test_the_table_and_the_pictures_of_tracks(tmp_path, out):
    """One object walks 120 pixels to the right and rests. Another walks down a second scene."""
    walks = [
        Walk([(0, 15, 50), (60, 135, 50), (100, 135, 50)]),
        Walk([(200, 99, 99), (240, 99, 199)]),
    ]
    grey = np.full((240, 320, 3), 100, np.uint8)
    run = plant(
        tmp_path / "run", walks, 250, scene_of=lambda frame: 1 + frame // 200, backdrop=grey
    )
    succeed(out, "query", run)
    walked = read_csv(out / "gate/tracks.csv")[0]
    assert {key: float(value) for key, value in walked.items() if value} == {
        **{"track": 1, "start_frame": 0, "end_frame": 100, "start_time": 0, "end_time": 4},
        **{"duration": 4.04, "frames": 101, "start_x": 15, "start_y": 50, "end_x": 135},
        **{"end_y": 50, "distance": 120, "mean_speed": 30, "mean_area": 400},
    }
    first, second = (cv2.imread(out / f"gate/tracks{end}.png") for end in ("", "_scene2"))
    assert (first != grey)[50, 15:135].any(axis=1).all()
    assert (first == grey)[55:].all()
    assert np.ptp(second[99:199, 99], axis=1).min() > 50


def test_a_public_reader_finds_the_truth_in_mot_txt(tmp_path, out):
    clip = walker(size=(320, 240))
    video = write_video(tmp_path / "yard.mkv", clip.film())
    succeed(
        out, "rgb", video, "--write", "mot", "--scale", "0.5", "--first-frame", 7, "--start", 12
    )
    found = motmetrics.io.loadtxt(out / "yard/mot.txt", fmt="mot15-2D").reset_index()
    assert found["Id"].unique().tolist() == [1]
    assert found["FrameId"].tolist() == (np.flatnonzero(clip.truth.any(axis=(1, 2))) + 1).tolist()
    truth = [cv2.boundingRect(np.uint8(clip.truth[frame - 1])) for frame in found["FrameId"]]
    errors = found[["X", "Y", "Width", "Height"]].to_numpy() - truth
    assert np.abs(np.median(errors, axis=0)).max() <= 2


def test_a_subtractor_gives_the_present_frames_objects():
    frames = walker().film()
    boxes = subtract_background(frames, fps=25, online=True).cameras[0].boxes
    watching, late = Subtractor(), Subtractor()
    assert watching.objects is None
    for number, frame in enumerate(frames[:40]):
        watching.apply(frame), late.apply(frame)
        if not 15 <= number < 25:  # while it is being believed
            assert watching.objects.tolist() == boxes[boxes["frame"] == number].tolist()
    assert late.objects.tolist() == watching.objects.tolist() != []
