"""Counts against the truth of PETS 2009, and labels from the real detector."""

from functools import cache

import pytest

from benchmarks.counts import pets_counts
from niidmsl_cli import open_run
from niidmsl_cli.labels.detector import Detector
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.options.settings import USUAL_CLASSIFIER
from niidmsl_cli.tracking.crops import crop, place_in_crop
from niidmsl_cli.tracking.records import Box, Crop
from tests.conftest import missing
from tests.data import DATA, needs_data
from tests.pipeline.footage import niidmsl, only_error, read_csv, succeed
from tests.query.planted import Walk, plant, records, store

pytestmark = needs_data


@pytest.fixture(scope="module")
def run_of(tmp_path_factory):
    @cache
    def run(clip, *options):
        out = tmp_path_factory.mktemp(clip) / "out"
        succeed(out, "rgb", DATA / f"real/{clip}.mp4", "--write", "events,tracks", *options)
        return out

    return run


@pytest.fixture
def classifying(tmp_path, monkeypatch):
    """Its tests ask for one thread, as PyTorch's crawl when other tests have the cores."""
    monkeypatch.setattr("niidmsl_cli.labels.memory.cache_file", lambda: tmp_path / "labels.sqlite")
    try:
        import transformers  # noqa: F401
    except ImportError:
        missing("the classify extra is not installed")


def test_counts_are_within_a_tenth_of_those_of_the_true_paths(run_of, tmp_path):
    counts = pets_counts(DATA, run_of("pets09"), tmp_path)
    assert len(counts) == 7
    for name, (found, true) in counts.items():
        assert found == pytest.approx(true, rel=0.1), name


def test_people_are_labelled(run_of, classifying):
    labels = open_run(run_of("pets09"), classify=True, threads=1).cameras[0].tracks["label"]
    assert (labels == "person").mean() >= 0.9


def test_a_first_run_stores_its_labels_and_hides_only_what_it_is_asked_to(
    run_of, classifying, tmp_path, monkeypatch
):
    """All that moves on the avenue is a vehicle, with three that are ridden."""
    run = run_of("avenue", "--classify", "--threads", "1")
    tracks = read_csv(run / "avenue/tracks.csv")
    vehicles = [row["track"] for row in tracks if row["label"] == "vehicle"]
    assert len(vehicles) >= 0.9 * len(tracks)
    assert {row["label"] for row in read_csv(run / "events.csv")} == {"vehicle"}
    (tmp_path / "labels.sqlite").unlink()
    monkeypatch.delattr(Detector, "scores")
    succeed(tmp_path / "out", "query", run, "--label", "vehicle")
    assert [row["track"] for row in read_csv(tmp_path / "out/avenue/tracks.csv")] == vehicles
    assert open_run(run, label="animal").cameras[0].events == []


def test_leaves_are_no_people(classifying, tmp_path):
    """These tufts were tracks in gusts. Their crops are planted, as the tracker may ignore them."""
    tufts = [
        (67, Box(45, 0, 28, 21)),
        (822, Box(15, 8, 72, 48)),
        (1113, Box(1, 0, 38, 47)),
        (1217, Box(23, 13, 63, 51)),
        (1500, Box(363, 108, 24, 46)),
    ]
    with open_source(DATA / "real/windy_tree.mp4") as source:
        crops = [
            Crop(
                track,
                rank,
                place_in_crop(source.format, box),
                crop(frame.picture(), source.format, box),
            )
            for track, (first, box) in enumerate(tufts, 1)
            for rank, frame in enumerate(source.read([first, first + 30, first + 90]))
        ]
    walks = [Walk([(0, 20, 20), (9, 20, 20)])] * len(tufts)
    run = store(tmp_path / "run", (one._replace(crops=crops) for one in records(walks, 12)))
    labels = open_run(run, classify=True, threads=1).cameras[0].tracks["label"]
    assert len(labels) == len(tufts) and "person" not in labels


def test_a_model_in_a_folder_labels_once_and_is_then_remembered(classifying, tmp_path, monkeypatch):
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    folder = tmp_path / "model"
    for part in AutoModelForObjectDetection, AutoImageProcessor:
        part.from_pretrained(USUAL_CLASSIFIER).save_pretrained(folder)
    noise = plant(tmp_path / "run", [Walk([(0, 20, 20), (40, 90, 90)])], 50)
    for _ in range(2):
        (event,) = open_run(noise, classifier=folder, threads=1).cameras[0].events
        assert event.label == "unknown"
        monkeypatch.setattr(Detector, "__init__", None)


@pytest.mark.parametrize("command", ["rgb", "query"])
def test_a_missing_model_or_extra_gets_one_line_before_any_work(
    classifying, tmp_path, monkeypatch, capsys, command
):
    run = plant(tmp_path / "run", [Walk([(0, 20, 20), (40, 90, 90)])], 50)
    words = command, run if command == "query" else DATA / "real/pets09.mp4", "-o", tmp_path / "out"
    assert niidmsl(*words, "--classifier", tmp_path / "none") == 1
    assert "none: no such folder" in only_error(capsys)
    assert niidmsl(*words, "--classifier", run) == 1
    assert "run: cannot be loaded" in only_error(capsys)
    monkeypatch.setattr("niidmsl_cli.labels.detector.find_spec", lambda name: None)
    assert niidmsl(*words, "--classify") == 2
    assert "needs the `classify` extra" in only_error(capsys)
    assert not (tmp_path / "out").exists()
