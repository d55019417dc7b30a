"""A job in parts finds what was planted, as if there were no joins."""

import numpy as np
import pytest

from niidmsl_cli import open_run
from tests.parts.footage import RATE, Thing, film, passing, record
from tests.parts.running import VIDEOS
from tests.pipeline.footage import frame_times, niidmsl, read_csv, read_report, succeed
from tests.scene.synthetic import decode

QUICK = "--rank", 1, "--write", "events,tracks,masks,report"


def test_each_visit_is_one_event_and_an_absorbed_bag_is_seen_to_go(unbroken):
    events = read_csv(unbroken / "events.csv")
    assert [one["kind"] for one in events] == [
        *("motion", "motion", "left", "motion", "motion", "motion", "removed")
    ]
    starts = [float(one["start_time"]) for one in events]
    assert starts == pytest.approx([36, 58, 60, 76, 107, 176, 178], abs=1.5)
    assert float(events[4]["end_time"]) == pytest.approx(129, abs=1.5)
    assert events[-1]["start_clock"].startswith("2026-03-15T00:01:5")
    assert len(list(unbroken.glob("yard/clips/*.mp4"))) == len(events)


def test_what_moves_or_stands_across_a_join_is_one_track(unbroken):
    (camera,) = open_run(unbroken).cameras
    boxes = camera.boxes
    for start, end in (37, 43), (77, 83), (108, 128):
        above = boxes[(boxes["cy"] < 45) & (boxes["time"] >= start) & (boxes["time"] <= end)]
        assert above["frame"].tolist() == list(range(start * RATE, end * RATE + 1))
        assert len(set(above["track"])) == 1
    assert len(boxes) == len(read_csv(unbroken / "yard/boxes.csv"))
    assert sorted(camera.tracks["track"]) == list(range(1, len(camera.tracks) + 1))


def test_videos_and_images_have_every_frame_once(unbroken):
    for name in VIDEOS:
        assert frame_times(unbroken / "yard" / name) == pytest.approx(np.arange(1000) / RATE)
    names = sorted(path.name for path in unbroken.glob("yard/masks/*"))
    assert names == [f"bin{number:06}.png" for number in range(1000)]
    masks, boxes = decode(unbroken / "yard/masks.mkv", "gray"), open_run(unbroken).cameras[0].boxes
    for one in boxes:
        under = masks[one["frame"], one["y"] :, one["x"] :][: one["height"], : one["width"]]
        assert np.count_nonzero(under) > 0.7 * min(one["area"], under.size)


def test_the_overlay_shows_a_track_by_one_number_on_both_sides_of_a_join(unbroken):
    boxes, overlay = (
        open_run(unbroken).cameras[0].boxes,
        decode(unbroken / "yard/overlay.mp4", "gray"),
    )
    tags = []
    for frame in 599, 600:
        (box,) = boxes[(boxes["frame"] == frame) & (boxes["cy"] < 45)]
        top = max(box["y"] // 2 * 2 - 14, 0)
        tags.append(overlay[frame, top + 2 : top + 10, box["x"] // 2 * 2 :][:, 2:8].astype(float))
    assert tags[0].std() > 20
    assert np.abs(tags[0] - tags[1]).mean() < 6


def test_the_page_covers_all_the_parts(unbroken, open_page):
    page = open_page(unbroken / "report.html", beside="yard/clips/*")
    frames = page.locator(".panes").evaluate_all("all => all.map(one => Number(one.dataset.frame))")
    assert frames == sorted(frames)
    assert {frame // 200 for frame in frames} == {0, 1, 2, 3, 4}
    assert page.locator(".panes:visible").count() == 1


def test_cameras_of_different_lengths_keep_their_scenes_and_objects(short_parts, tmp_path, out):
    """One camera shows another view for a whole part, and the other's two animals never leave."""
    times = np.arange(0, 91, 5)
    animals = [
        Thing([(t, 20 + 88 * (t // 5 % 2), y) for t in times], (14, 14), colour)
        for y, colour in ((25, (200, 50, 40)), (70, (30, 60, 200)))
    ]
    patrol = film([passing(100)], 130, view=lambda time: int(20 <= time < 95))
    cameras = (
        record(tmp_path / "gate", patrol, 130),
        record(tmp_path / "pen", film(animals, 90), 90),
    )
    report = succeed(out, "bgsub", "--views", *cameras, "--objects", 2, *QUICK)
    gate, pen = report["cameras"]
    assert (gate["frames"], pen["frames"]) == (650, 450)
    shown = [(one["first_frame"], one["scene"]) for one in gate["scenes"] if one["usable"]]
    assert shown == [(0, 1), (100, 2), (475, 1)]
    boxes = open_run(out).cameras[1].boxes
    lanes = {(int(one["track"]), bool(one["cy"] > 48)) for one in boxes}
    assert sorted(track for track, _ in lanes) == [1, 2]
    assert len(boxes) > 0.98 * 2 * 450


def test_damage_in_one_part_is_told_once_and_costs_no_other_frame(short_parts, tmp_path, out):
    folder = record(tmp_path / "yard", film([passing(10), passing(85)], 100), 20)
    spoilt = sorted(folder.iterdir())[3]
    data = bytearray(spoilt.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 9000] = bytes(9000)
    spoilt.write_bytes(data)
    assert niidmsl("rgb", folder, "-o", out, "--online", *QUICK) == 3
    report = read_report(out)
    assert report["status"] == "partial"
    assert sum("damaged or unreadable" in one for one in report["warnings"]) == 1
    assert len(frame_times(out / "yard/masks.mkv")) == report["cameras"][0]["frames"] > 480
    starts = [float(one["start_time"]) for one in read_csv(out / "events.csv")]
    assert [starts[0], starts[-1]] == pytest.approx([10, 85], abs=1.5)
