"""A saved model on files, a pipe and a server on loopback."""

import base64
import http.server
import io
import signal
import subprocess
import threading
from contextlib import contextmanager

import cv2
import numpy as np
import pytest

from niidmsl_cli import Subtractor
from tests.media.servers import Reply, self_signed, web_camera
from tests.pipeline.footage import (
    PATIENCE,
    contents,
    f_measure,
    niidmsl,
    only_error,
    read_csv,
    read_masks,
    read_report,
    start,
    succeed,
    wait_until,
    walker,
    write_images,
    write_video,
)
from tests.scene.synthetic import decode, save


@pytest.fixture(scope="module")
def model(results):
    return results / "model.npz"


@pytest.fixture(scope="module")
def later():
    """The same scene on a duller day, with the object at other times."""
    clip = walker(80, first=30, last=70)
    clip.frames *= 0.9
    return clip


@pytest.fixture(scope="module")
def stream(tmp_path_factory, later):
    return save(tmp_path_factory.mktemp("stream") / "later.ts", later.film()).read_bytes()


@contextmanager
def camera_server(body, *, then_hang=False):
    """Serves `body` to those who know the password; yields its URL."""
    released = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != f"Basic {base64.b64encode(b'me:s3cret').decode()}":
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="camera"')
                self.end_headers()
                return
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body)
            if then_hang:
                released.wait()

        def log_message(self, *details):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://me:s3cret@127.0.0.1:{server.server_port}/live.ts?key=s3cret"
        finally:
            released.set()
            server.shutdown()


def test_a_model_separates_new_footage_and_can_be_saved_again(model, later, tmp_path, out):
    video = write_video(tmp_path / "later.mkv", later.film())
    succeed(out, "apply", model, video, "--write", "masks,model")
    assert f_measure(read_masks(out / "later"), later.truth) > 0.9
    succeed(tmp_path / "again", "apply", out, video, "--write", "masks")
    assert f_measure(read_masks(tmp_path / "again/later"), read_masks(out / "later")) > 0.98


def test_the_background_written_is_the_one_that_the_run_ended_with(model, later, tmp_path, out):
    succeed(out, "apply", model, write_video(tmp_path / "later.mkv", later.film()))
    written = cv2.imread(str(out / "later/background.png"), cv2.IMREAD_COLOR_RGB)
    assert np.abs(written - later.frames[-1]).mean() < 3


def test_a_scale_of_one_overrides_the_models(video, frames, tmp_path, out):
    succeed(tmp_path / "half", "rgb", video, "--scale", 0.5, "--write", "model")
    small = write_video(tmp_path / "small.mkv", np.ascontiguousarray(frames[:, ::2, ::2]))
    report = succeed(out, "apply", tmp_path / "half", small, "--scale", 1, "--write", "none")
    assert (report["settings"]["scale"], report["cameras"][0]["width"]) == (1, 80)


@pytest.mark.parametrize("command", [("rgb",), ("bgsub", "--views")], ids=lambda words: words[0])
def test_a_stream_needs_no_model(later, stream, out, command):
    with camera_server(stream) as url:
        (camera,) = succeed(out, *command, url, "--write", "masks,model")["cameras"]
    assert f_measure(read_masks(out / camera["name"]), later.truth) > 0.9


def test_a_paper_model_projects_new_frames_that_have_old_numbers(video, later, tmp_path, out):
    succeed(tmp_path / "learnt", "rgb", video, "--paper", "--rank", 1, "--write", "model")
    new = write_video(tmp_path / "later.mkv", later.film())
    succeed(out, "apply", tmp_path / "learnt/model.npz", new, "--write", "masks")
    assert f_measure(read_masks(out / "later"), later.truth) > 0.9


def test_the_model_file_holds_no_pickle(model):
    with np.load(model, allow_pickle=False) as arrays:
        assert arrays["format_version"] >= 1
        assert all(arrays[name].dtype != object for name in arrays)


def test_cameras_are_matched_by_name_and_keep_the_models_scale(video, tmp_path, out, capsys):
    other = write_video(tmp_path / "gate.mkv", walker(seed=1).film())
    learnt = tmp_path / "learnt"
    succeed(learnt, "bgsub", "--views", video, other, "--scale", 0.5, "--write", "model,masks")
    succeed(out, "apply", learnt / "model.npz", other, video, "--write", "masks")
    for name in ("yard", "gate"):
        assert f_measure(read_masks(out / name), read_masks(learnt / name)) > 0.95
    assert (
        niidmsl("apply", learnt / "model.npz", other.rename(tmp_path / "x.mkv"), "-o", out / "x")
        == 1
    )
    assert "2 cameras (yard, gate)" in only_error(capsys)


def test_deep_footage_is_read_at_the_models_levels(frames, later, tmp_path, out):
    old = write_images(tmp_path / "old", frames.astype(np.uint16) * 3 + 7000)
    new = write_images(tmp_path / "new", later.film().astype(np.uint16) * 3 + 7000)
    succeed(tmp_path / "learnt", "rgb", old, "--write", "model")
    succeed(out, "apply", tmp_path / "learnt/model.npz", new, "--write", "masks")
    assert f_measure(read_masks(out / "new"), later.truth) > 0.9


@pytest.mark.parametrize(
    ("footage", "message"),
    [
        (lambda: walker(5, (96, 64)).film(), "for 160x120 8-bit colour frames; these are 96x64"),
        (lambda: walker(5, seed=20).film(), "another scene"),
    ],
)
def test_footage_that_does_not_match_is_refused(model, tmp_path, out, capsys, footage, message):
    assert niidmsl("apply", model, write_video(tmp_path / "other.mkv", footage()), "-o", out) == 1
    assert message in only_error(capsys)
    assert not out.exists()


def test_a_model_of_day_and_night_takes_grey_night_files(frames, later, tmp_path, out):
    def infrared(colour):
        return (colour @ [0.6, 0.1, 0.1]).astype(np.uint8)

    both = np.concatenate([frames, infrared(frames)[..., None].repeat(3, axis=3)])
    succeed(tmp_path / "learnt", "rgb", write_video(tmp_path / "a.mkv", both), "--write", "model")
    night = infrared(later.film())
    report = succeed(out, "apply", tmp_path / "learnt", write_video(tmp_path / "night.mkv", night))
    assert f_measure(read_masks(out / "night"), later.truth) > 0.9
    assert report["warnings"] == []

    subtractor = Subtractor(model=tmp_path / "learnt")
    assert f_measure(subtractor.apply(night[50]) > 0, later.truth[50]) > 0.9
    assert subtractor.background.shape == subtractor.difference.shape == night[50].shape


def test_a_paper_model_of_colour_cannot_learn_a_grey_scene(video, frames, tmp_path, out, capsys):
    succeed(tmp_path / "learnt", "rgb", video, "--paper", "--rank", 1, "--write", "model")
    night = write_video(tmp_path / "night.mkv", frames[:5, ..., 0].copy())
    assert niidmsl("apply", tmp_path / "learnt", night, "-o", out) == 1
    assert "these are 160x120 8-bit grey" in only_error(capsys)


def test_footage_too_dark_to_recognise_gets_a_warning(model, frames, tmp_path, out):
    night = write_video(tmp_path / "night.mkv", frames[:10] // 20)
    warnings = succeed(out, "apply", model, night, "--write", "none")["warnings"]
    assert any("looks little like" in warning for warning in warnings)


def resaved(data, **changes):
    buffer = io.BytesIO()
    np.savez(buffer, **{**np.load(io.BytesIO(data)), **changes})
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "not a background model"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:9000] + bytes(50) + data[9050:], "damaged"),
        (lambda data: resaved(data, format_version=999), "format 999"),
    ],
)
def test_a_spoilt_model_gets_one_line(model, video, tmp_path, out, capsys, spoil, message):
    (tmp_path / "model.npz").write_bytes(spoil(model.read_bytes()))
    assert niidmsl("apply", tmp_path / "model.npz", video, "-o", out) == 1
    assert message in only_error(capsys)


def test_standard_input(model, later, stream, out):
    process = start("apply", model, "-", "-o", out, "--step", 2, stdin=subprocess.PIPE)
    _, errors = process.communicate(stream, PATIENCE)
    assert process.returncode == 0, errors
    assert f_measure(read_masks(out / "stdin"), later.truth[::2]) > 0.9
    assert read_report(out)["status"] == "complete"
    assert [path.name for path in out.parent.iterdir()] == ["out"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_live_run_writes_as_it_goes_and_can_be_ended(model, later, stream, video, out, ending):
    options = ("-o", out, "--write", "default,mask-frames", "--timeout", 10 * PATIENCE)
    with start("apply", model, "-", *options, stdin=subprocess.PIPE) as process:
        process.stdin.write(stream)
        process.stdin.flush()
        wait_until((out / "stdin/masks/bin000072.png").exists, process)
        assert not (out / "report.json").exists()
        process.send_signal(ending)
        code = process.wait(PATIENCE)
    if ending == signal.SIGKILL:
        assert not (out / "report.json").exists()
    else:
        report = read_report(out)
        count = report["cameras"][0]["frames"]
        assert (code, report["status"]) == (130, "interrupted")
        assert count > 72
        assert f_measure(read_masks(out / "stdin"), later.truth[:count]) > 0.9
        assert len(decode(out / "stdin/background.mp4", "gray")) == count
        assert read_csv(out / "events.csv")[0]["start_frame"] == "30"
    succeed(out, "apply", model, video, "--overwrite", "--write", "none")
    assert {path.name for path in out.rglob("[!.]*.*")} == {"report.json", "index.sqlite"}


def test_a_url_is_read_and_its_password_appears_nowhere(model, later, stream, tmp_path):
    with camera_server(stream) as url:
        process = start("apply", model, url, "-v", cwd=tmp_path)
        printed = b"".join(process.communicate(timeout=PATIENCE))
    assert process.returncode == 0, printed
    (masks,) = tmp_path.glob("*_niidmsl/*/masks.mkv")
    assert f_measure(read_masks(masks.parent), later.truth) > 0.9
    for name, data in contents(tmp_path).items():
        assert b"s3cret" not in printed + name.encode() + (data or b"")


def test_a_stream_that_falls_silent_keeps_what_arrived(model, stream, out):
    with camera_server(stream, then_hang=True) as url:
        assert niidmsl("apply", model, url, "-o", out, "--timeout", "2s", "--write", "masks") == 3
    report = read_report(out)
    assert len(read_masks(out / report["cameras"][0]["name"])) > 72
    assert any("--timeout" in warning for warning in report["warnings"])


def test_end_stops_a_stream_that_goes_on(model, stream, out):
    with camera_server(stream, then_hang=True) as url:
        options = ("--start", 10, "--end", "1s", "--timeout", PATIENCE, "--write", "none")
        (camera,) = succeed(out, "apply", model, url, *options)["cameras"]
    assert (camera["first_frame"], camera["last_frame"], camera["frames"]) == (10, 25, 16)


@pytest.mark.parametrize(
    "command", ["apply MODEL URL", "apply URL MODEL", "rgb URL", "rgb a.mp4 URL", "URL"]
)
def test_no_error_shows_a_password(model, out, capsys, command):
    with camera_server(b"") as url:
        meanings = {"MODEL": model, "URL": url.replace("me:", "stranger:")}
        words = [meanings.get(word, word) for word in command.split()]
        assert niidmsl(*words, "-o", out) in (1, 2)
    assert "s3cret" not in only_error(capsys)
    assert not out.exists()


def test_the_options_of_a_stream_reach_it_and_a_break_is_reported(model, stream, tmp_path, out):
    cut = Reply(stream, framing="chunks", sent=len(stream) * 3 // 4)
    with web_camera(cut, certificate=self_signed(tmp_path)) as url:
        assert niidmsl("apply", model, url, "-o", out, "--no-tls-verify", "--reconnect", 0) == 3
    assert read_report(out)["status"] == "partial"
    assert any("cut short" in warning for warning in read_report(out)["warnings"])
