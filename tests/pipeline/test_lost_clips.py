"""A clip that cannot be written is reported, and costs no other result."""

import av
import pytest

from niidmsl_cli.outputs import clips
from tests.conftest import file_size_limit
from tests.media.clips import write_h264
from tests.media.servers import Reply, web_camera
from tests.pipeline.footage import niidmsl, read_csv, read_report, walker
from tests.scene.synthetic import route

OPTIONS = ("--write", "clips,events,masks", "--merge-gap", "0.2", "-q")


@pytest.fixture(scope="module")
def two_visits(tmp_path_factory):
    clip = walker(150, first=40, last=65)
    clip.add_object(route(150, (110, 20, 40), (135, 100, 40)), (18, 30))
    return write_h264(tmp_path_factory.mktemp("visits") / "yard.ts", clip.film())


def test_the_other_clips_and_results_survive_a_failure(two_visits, out, monkeypatch):
    cut_clip = clips.cut_clip

    def fail_at_first(source, start, end, path):
        if start < 1:
            raise av.ArgumentError(22, "Invalid argument")
        return cut_clip(source, start, end, path)

    monkeypatch.setattr(clips, "cut_clip", fail_at_first)
    assert niidmsl("rgb", two_visits, "-o", out, *OPTIONS) == 3
    assert read_report(out)["warnings"] == [f"{two_visits}: no clip of event 1: Invalid argument"]
    assert len(read_csv(out / "events.csv")) == 2
    assert [path.name for path in (out / "yard/clips").iterdir()] == ["event_0002.mp4"]
    assert (out / "yard/masks.mkv").exists()


def test_a_temporary_folder_that_fills_up_is_reported(two_visits, out):
    niidmsl("rgb", two_visits, "-o", out.with_name("warm"), *OPTIONS)  # caches are written now
    with web_camera(Reply(two_visits.read_bytes(), framing="length")) as url, file_size_limit(6000):
        assert niidmsl("rgb", url, "-o", out, "--write", "clips,events", "-q") == 3
    report = read_report(out)
    assert (report["status"], report["cameras"][0]["frames"]) == ("partial", 150)
    assert "clips may lack frames: cannot keep the stream in" in report["warnings"][0]
    assert "File too large; TMPDIR" in report["warnings"][0]
    assert "index.sqlite is incomplete" in report["warnings"][-1]  # the limit holds for it too
    assert len(read_csv(out / "events.csv")) == 2
