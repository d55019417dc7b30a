"""Counts against the truth of PETS 2009, and labels from the real detector."""

import shutil
from functools import cache

import pytest

from benchmarks.counts import pets_counts
from niidmsl_cli import open_run
from niidmsl_cli.labels.detector import Detector
from tests.conftest import missing
from tests.data import DATA, needs_data
from tests.pipeline.footage import niidmsl, only_error, read_csv, succeed
from tests.query.planted import Walk, plant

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


@pytest.mark.parametrize("clip", ["pets09", "visitors"])
def test_people_are_labelled(run_of, classifying, clip):
    labels = open_run(run_of(clip), classify=True).cameras[0].tracks["label"]
    assert (labels == "person").mean() >= 0.9


def test_a_first_run_stores_its_labels_and_hides_only_what_it_is_asked_to(
    run_of, classifying, tmp_path, monkeypatch
):
    """All that moves on the avenue is a vehicle, with three that are ridden."""
    run = run_of("avenue", "--classify")
    tracks = read_csv(run / "avenue/tracks.csv")
    vehicles = [row["track"] for row in tracks if row["label"] == "vehicle"]
    assert len(vehicles) >= 0.9 * len(tracks)
    assert {row["label"] for row in read_csv(run / "events.csv")} == {"vehicle"}
    (tmp_path / "labels.sqlite").unlink()
    monkeypatch.delattr(Detector, "scores")
    succeed(tmp_path / "out", "query", run, "--label", "vehicle")
    assert [row["track"] for row in read_csv(tmp_path / "out/avenue/tracks.csv")] == vehicles
    assert open_run(run, label="animal").cameras[0].events == []


def test_leaves_are_no_people(run_of, classifying):
    """With no least duration every tuft in the masks is a track. The road lies below this."""
    options = "--end", "150", "--min-duration", "0", "--min-area", "400", "--roi", "0,0,720,280"
    labels = open_run(run_of("windy_tree", *options), classify=True).cameras[0].tracks["label"]
    assert len(labels) and "person" not in labels


def test_a_model_in_a_folder_labels_once_and_is_then_remembered(classifying, tmp_path, monkeypatch):
    from huggingface_hub import hf_hub_download

    (folder := tmp_path / "model").mkdir()
    for name in "config.json", "preprocessor_config.json", "model.safetensors":
        shutil.copy(hf_hub_download("facebook/detr-resnet-50", name), folder)
    noise = plant(tmp_path / "run", [Walk([(0, 20, 20), (40, 90, 90)])], 50)
    for _ in range(2):
        (event,) = open_run(noise, classifier=folder).cameras[0].events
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
