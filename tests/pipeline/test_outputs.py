"""What one camera's job writes, and the options that shape it."""

import json

import cv2
import numpy as np
import pytest

from tests.pipeline.footage import (
    f_measure,
    frame_times,
    niidmsl,
    only_error,
    read_csv,
    read_masks,
    read_report,
    succeed,
    walker,
    write_images,
    write_video,
)
from tests.scene.synthetic import Clip, decode, route, save

VIDEOS = ("background.mp4", "foreground.mp4", "residual.mp4", "overlay.mp4", "masks.mkv")


def visible(folder):
    return {path.name for path in folder.glob("[!.]*")}


def test_default_outputs_go_to_a_folder_named_after_the_input(video, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert niidmsl("rgb", video) == 0
    out = tmp_path / "yard_niidmsl"
    assert list(tmp_path.iterdir()) == [out]
    assert visible(out) == {"report.json", "report.html", "events.csv", "index.sqlite", "yard"}
    assert visible(out / "yard") == {
        "background.mp4",
        "background.png",
        "foreground.mp4",
        "masks.mkv",
        "components",
    }
    output = capsys.readouterr()
    assert "yard: 60 frames of 160x120, 1 event" in output.out
    assert "yard_niidmsl" in output.out
    assert "Separating" in output.err


def test_masks_match_the_truth_in_both_forms(results, clip):
    masks = read_masks(results / "yard")
    assert f_measure(masks, clip.truth) > 0.9
    for number, mask in enumerate(masks):
        image = cv2.imread(str(results / f"yard/masks/bin{number:06}.png"), cv2.IMREAD_UNCHANGED)
        assert np.array_equal(image, mask * np.uint8(255))


def test_background_is_the_scenery_in_its_colours(results, clip):
    still = cv2.imread(str(results / "yard/background.png"), cv2.IMREAD_COLOR_RGB)
    assert np.abs(still - clip.scenery).mean() < 1.5
    assert np.abs(decode(results / "yard/background.mp4", "rgb24") - clip.scenery).mean() < 4


def test_foreground_is_the_frame_on_black(results, clip, frames):
    foreground = decode(results / "yard/foreground.mp4", "rgb24").astype(int)
    assert np.median(np.abs(foreground - frames)[clip.truth]) < 8
    assert foreground[~clip.truth].mean() < 1


def test_residual_is_the_largest_difference_over_the_channels(results, clip, frames):
    residual = decode(results / "yard/residual.mp4", "rgb24")[..., 1]
    expected = np.abs(frames - clip.scenery).max(axis=3)
    assert np.abs(residual - expected).mean() < 3
    assert np.abs(residual - expected)[clip.truth].mean() < 8


def test_the_event_and_the_boxes_follow_the_object(results, clip):
    (event,) = read_csv(results / "events.csv")
    assert (event["camera"], event["start_frame"], event["end_frame"]) == ("yard", "15", "45")
    (box,) = [row for row in read_csv(results / "yard/boxes.csv") if row["frame"] == "30"]
    found = [int(box[key]) for key in ("x", "y", "width", "height")]
    assert found == pytest.approx(cv2.boundingRect(clip.truth[30].view(np.uint8)), abs=2)
    assert visible(results / "yard/clips") == {"event_0001.mp4"}


def test_report_holds_the_planted_noise(results):
    report = read_report(results)
    assert {"format_version", "settings", "timings", "warnings"} < report.keys()
    assert report["status"] == "complete"
    assert [view["name"] for view in report["model"]["views"]] == ["R", "G", "B"]
    for view in report["model"]["views"]:
        heaviest = max(view["components"], key=lambda component: component["weight"])
        assert heaviest["variance"] == pytest.approx(4, rel=0.35)


def test_json_prints_the_report_and_nothing_else(video, out, capsys):
    assert niidmsl("rgb", video, "-o", out, "--write", "none", "--json") == 0
    assert json.loads(capsys.readouterr().out) == read_report(out)
    assert visible(out) == {"report.json", "index.sqlite"}


@pytest.mark.parametrize(
    ("options", "numbers"),
    [
        (["--start", 10, "--end", 40, "--step", 3], range(10, 41, 3)),
        (["--start", "0.4s", "--end", "00:00:02"], range(10, 51)),
        (["--first-frame", 100, "--start", 130], range(130, 160)),
        (["--fps", 10, "--end", "3s"], range(31)),
        (["--fit-frames", 8], range(60)),
    ],
)
def test_every_selected_frame_gets_a_result(video, out, options, numbers):
    report = succeed(out, "rgb", video, "--write", "mask-frames,masks", *options)
    assert visible(out / "yard/masks") == {f"bin{number:06}.png" for number in numbers}
    assert report["cameras"][0]["frames"] == len(read_masks(out / "yard")) == len(numbers)


def test_videos_keep_a_variable_frame_rate(tmp_path, frames, out):
    times = np.cumsum(np.random.default_rng(0).choice([0.02, 0.04, 0.2], 60))
    video = write_video(tmp_path / "yard.mkv", frames, times)
    succeed(out, "rgb", video, "--write", "background,foreground,residual,overlay,masks")
    for name in VIDEOS:
        assert frame_times(out / "yard" / name) == pytest.approx(times - times[0], abs=0.002)


def test_an_odd_size_is_kept(tmp_path, out):
    clip = walker(size=(65, 49))
    succeed(out, "rgb", write_video(tmp_path / "odd.mkv", clip.film()), "--write", "all")
    assert f_measure(read_masks(out / "odd"), clip.truth) > 0.85
    assert decode(out / "odd/foreground.mp4", "gray").shape == (60, 50, 66)


def test_scale_shrinks_the_outputs_and_is_still_scored(video, clip, tmp_path, out):
    truth = write_images(tmp_path / "truth", clip.truth, prefix="gt")
    report = succeed(out, "rgb", video, "--scale", 0.5, "--truth", truth, "--write", "masks")
    assert read_masks(out / "yard").shape == (60, 60, 80)
    assert report["cameras"][0]["scores"]["f_measure"] > 0.85


def test_nothing_is_found_outside_the_region_of_interest(video, clip, tmp_path, out):
    roi = tmp_path / "left.json"
    roi.write_text("[[0, 0], [79, 0], [79, 119], [0, 119]]")
    succeed(out, "rgb", video, "--roi", roi, "--write", "masks")
    masks = read_masks(out / "yard")
    assert not masks[:, :, 80:].any()
    assert f_measure(masks[:, :, :80], clip.truth[:, :, :80]) > 0.9


@pytest.mark.parametrize("method", [[], ["--paper", "--rank", 2]])
def test_masks_do_not_depend_on_the_threads(video, tmp_path, method):
    for threads in (1, 5):
        out = tmp_path / str(threads)
        succeed(out, "rgb", video, "--threads", threads, "--write", "masks", *method)
    assert np.array_equal(read_masks(tmp_path / "1/yard"), read_masks(tmp_path / "5/yard"))


@pytest.mark.parametrize("method", [[], ["--paper", "--rank", 1]])
def test_one_scene_in_four_containers_gives_the_same_masks(tmp_path, frames, method):
    import tifffile

    tifffile.imwrite(tmp_path / "stack.tif", frames)
    tifffile.imwrite(tmp_path / "deep.tif", frames.astype(np.uint16) + 7000)
    write_images(tmp_path / "folder", frames)
    write_video(tmp_path / "video.mkv", frames)
    masks = {}
    for name in ("video.mkv", "folder", "stack.tif", "deep.tif"):
        out = tmp_path / "results" / name
        succeed(out, "rgb", tmp_path / name, "--write", "masks", *method)
        masks[name] = read_masks(out / name.partition(".")[0])
    assert np.array_equal(masks["video.mkv"], masks["folder"])
    assert np.array_equal(masks["video.mkv"], masks["stack.tif"])
    assert f_measure(masks["video.mkv"], masks["deep.tif"]) > 0.98


@pytest.mark.parametrize("kind", ["image", "clip"])
def test_the_empty_scene_reveals_an_object_that_never_moves(tmp_path, out, kind):
    clip = Clip(30).add_object(route(30, (0, 80, 60), (29, 80, 60)))
    empty = Clip(10).film()
    if kind == "image":
        background = write_images(tmp_path / "empty", empty[:1]) / "in000000.png"
    else:
        background = save(tmp_path / "empty.mkv", empty)
    video = save(tmp_path / "yard.mkv", clip.film())
    succeed(out, "rgb", video, "--background", background, "--write", "masks")
    assert f_measure(read_masks(out / "yard"), clip.truth) > 0.9


def test_an_empty_scene_of_another_size_is_refused(video, tmp_path, out, capsys):
    background = write_images(tmp_path / "empty", Clip(3, (80, 60)).film())
    assert niidmsl("rgb", video, "--background", background, "-o", out) == 1
    assert "is 80x60 but yard is 160x120" in only_error(capsys)
    assert not out.exists()


def test_damaged_frames_are_named_and_the_rest_is_done(tmp_path, frames, clip, out):
    folder = write_images(tmp_path / "yard", frames)
    (folder / "in000020.png").write_bytes(b"not a picture")
    assert niidmsl("rgb", folder, "-o", out, "--write", "masks") == 3
    report = read_report(out)
    assert report["status"] == "partial"
    assert any(warning.endswith("unreadable: 20") for warning in report["warnings"])
    assert f_measure(read_masks(out / "yard"), np.delete(clip.truth, 20, axis=0)) > 0.9


@pytest.mark.parametrize("content", [None, b"", b"text"])
def test_unusable_input_leaves_no_folder(tmp_path, capsys, content):
    path = tmp_path / "bad.mp4"
    if content is not None:
        path.write_bytes(content)
    assert niidmsl("rgb", path, "-o", tmp_path / "new/out") == 1
    assert "bad.mp4" in only_error(capsys)
    assert {entry.name for entry in tmp_path.iterdir()} <= {"bad.mp4"}


@pytest.mark.parametrize("name", ["=1+1", "<b>bold", "cam:1 [é] %d 猫", "report.json", ".."])
def test_any_file_name_stays_text_and_inside_the_folder(tmp_path, frames, out, name):
    video = write_video(tmp_path / f"{name}.mkv", frames[10:25])
    for _ in range(2):
        report = succeed(out, "rgb", video, "--overwrite", "--write", "report,events,masks")
    camera = report["cameras"][0]["name"]
    assert (out / camera / "masks.mkv").resolve().parent.parent == out
    assert not read_csv(out / "events.csv")[0]["camera"].startswith("=")
    assert "<b>bold" not in (out / "report.html").read_text(encoding="utf-8")
