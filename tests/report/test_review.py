"""The page's controls for reviewing events, in a real browser."""

from dataclasses import replace

import numpy as np
import pytest

from niidmsl_cli.events.types import Event
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.media.roi import read_roi
from niidmsl_cli.tracking.records import Box, Moment
from tests.pipeline.footage import succeed
from tests.query.planted import JPEG
from tests.report.planted import separation
from tests.report.test_page import camera, pixels, sliding, write
from tests.scene.synthetic import RED, Clip, crossing, save

KINDS = ("motion", "left", "removed")


def with_events(tmp_path, count, name="gate", spacing=10, **changes):
    """Event n starts at n * spacing seconds, lasts 2, and has an area of 100 * n."""
    report = camera(tmp_path, sliding(20), name)
    report.answer.coverage.shots[0].end = Moment(count, spacing * (count + 1) - 1 / 25)
    events = [
        Event(
            *(n, n, spacing * n, n, spacing * n + 2, 2.0, n, 100 * n, KINDS[(n - 1) % 3]),
            box=Box(4, 4, 8, 8),
            thumbnail=JPEG,
        )
        for n in range(1, count + 1)
    ]
    return replace(report, events=events, **changes)


def listed(page):
    return [int(text.split("#")[1]) for text in page.locator(".card .key").all_inner_texts()]


def point(locator, across, down=0.5):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def test_events_are_filtered_by_kind_size_and_time(tmp_path, open_page):
    page = open_page(write(tmp_path, with_events(tmp_path, 9)))
    assert listed(page) == [1, 2, 3, 4, 5, 6, 7, 8, 9]
    page.get_by_role("checkbox", name="Motion").uncheck()
    assert listed(page) == [2, 3, 5, 6, 8, 9]
    page.get_by_label("Least area").fill("300")
    page.get_by_label("Most area").fill("800")
    assert listed(page) == [3, 5, 6, 8]
    page.locator("[name=from]").fill("50")
    page.locator("[name=to]").fill("1:10")
    assert listed(page) == [5, 6]
    page.locator("[name=to]").fill("noon")
    assert page.locator(".filters .problem").inner_text().startswith("To: give a time from the")
    page.locator("[name=to]").fill("20")
    assert page.locator(".filters .problem").inner_text().startswith("“To” comes before “From”")
    page.locator("[name=to]").fill("")
    page.get_by_label("Order").select_option("Largest first")
    assert listed(page) == [8, 6, 5]
    page.get_by_role("button", name="Reset").click()
    page.get_by_text("9 of 9 events").wait_for()


def test_cameras_share_one_timeline_by_their_offsets(tmp_path, open_page):
    page = open_page(
        write(tmp_path, with_events(tmp_path, 3), with_events(tmp_path, 5, "yard", offset=40.0))
    )
    assert page.locator(".card b").all_inner_texts()[2:4] == ["00:00:30.0", "00:00:50.0"]
    lane = page.locator(".lane svg").nth(1)  # the timeline is 100 seconds long
    drag(page, point(lane, 0.65), point(lane, 0.25))
    assert listed(page) == [3, 1, 2]
    page.locator("[name=camera]").select_option("yard")
    assert listed(page) == [1, 2]
    page.mouse.click(*point(lane, 0.59))
    assert page.locator("dialog h2").inner_text() == "Left · yard, event 2"
    page.get_by_role("button", name="Previous").click()
    assert page.locator("dialog h2").inner_text() == "Motion · yard, event 1"
    assert page.locator("dialog .still").is_visible() and not page.locator("video").is_visible()


@pytest.mark.parametrize("width", [360, 1280])
def test_five_thousand_events_are_paged_and_filtered(tmp_path, open_page, width):
    page = open_page(write(tmp_path, with_events(tmp_path, 5000, spacing=17)), width)
    assert page.evaluate("document.querySelectorAll('*').length") < 2000
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.get_by_role("button", name="Next page").click()
    assert page.locator(".count").inner_text() == "5,000 of 5,000 events; showing 49\N{EN DASH}96"
    page.locator("[name=from]").fill("23:36:00")
    assert listed(page) == [4998, 4999, 5000]


def test_a_card_shows_its_object_and_plays_its_clip(tmp_path, open_page):
    clip = Clip(40).add_object(crossing(40, 10, 30))
    video = save(tmp_path / "clip.mkv", clip.film()).rename(tmp_path / "gate #1 50%.mkv")
    succeed(tmp_path / "out", "rgb", video, "--write", "report,clips")
    page = open_page(tmp_path / "out/report.html", beside="*/clips/*.mp4")
    thumbnail = pixels(page.locator(".card img"))
    assert thumbnail[24:32, 24:32].mean(axis=(0, 1)) == pytest.approx(RED, abs=25)
    page.locator(".card").click()
    page.wait_for_function("() => document.querySelector('video').currentTime > 0.1")
    assert page.evaluate("document.querySelector('video').videoWidth") == 160
    page.keyboard.press("Escape")
    page.wait_for_function("() => !document.querySelector('video').hasAttribute('src')")


def test_the_map_shows_activity_and_the_paths_of_the_chosen_time(tmp_path, open_page):
    frames = [
        separation(n, *[(n % 80, 5 + 30 * (n // 80), 8, 8)] * (n % 80 < 40)) for n in range(160)
    ]
    page = open_page(write(tmp_path, camera(tmp_path, frames, min_duration=0)))
    heat = pixels(page.locator(".heat")).max(axis=2) > 20
    masks = np.array([item.mask for item in frames]) > 0
    # An object's first frame does not show it moving.
    assert (masks[1:].any(axis=0) <= heat).all() and (heat <= masks.any(axis=0)).all()
    paths = page.locator(".activity-map polyline[points*=' ']")
    assert paths.count() == 2
    page.locator("[name=from]").fill("3")
    assert paths.get_attribute("points").startswith("4 39 ")
    page.get_by_role("checkbox", name="Activity").uncheck()
    assert not page.locator(".heat").is_visible()


@pytest.mark.parametrize(("width", "scale"), [(1280, 1), (360, 0.5)])
def test_a_drawn_region_is_saved_as_a_file_that_roi_reads(tmp_path, open_page, width, scale):
    format = Format(64, 48, scale=scale)
    page = open_page(write(tmp_path, camera(tmp_path, sliding(20, format), format=format)), width)
    page.get_by_role("button", name="Draw a region").click()
    picture = page.locator(".activity-map svg")
    drag(page, point(picture, 0.25, 0.25), point(picture, 0.5, 0.5))
    for corner in [(0.6, 0.9), (0.9, 0.9), (0.9, 0.3), (0.1, 0.9)]:
        page.mouse.click(*point(picture, *corner))
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Close shape").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save for --roi").click()
    assert download.value.suggested_filename == "gate_roi.json"
    download.value.save_as(tmp_path / "roi.json")

    roi = read_roi(tmp_path / "roi.json", format) > 0
    ys, xs = (np.indices(roi.shape) + 0.5) / np.reshape(roi.shape, (2, 1, 1))

    def drawn(margin):
        square = np.maximum(abs(xs - 0.375), abs(ys - 0.375)) < 0.125 + margin
        return square | ((np.maximum(xs, ys) < 0.9 + margin) & (2 * xs + ys > 2.1 - 3 * margin))

    assert roi[drawn(-0.01)].all()
    assert not roi[~drawn(0.025)].any()
