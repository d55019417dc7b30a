"""In Chromium and Firefox: a recording that crosses midnight, and has a gap and two scenes."""

import base64
import json

import cv2
import numpy as np
import pytest
from selenium.webdriver.common.keys import Keys

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.media.roi import read_roi
from tests.parts.footage import SIZE, bag, film, passing, record
from tests.pipeline.footage import read_csv, succeed
from tests.query.planted import MIDNIGHT, Walk, box, plant, write_zones
from tests.report.browsers import Browser, start_chromium, start_firefox
from tests.report.test_page import HOSTILE
from tests.scene.synthetic import scenery

SECONDS = 200  # from 23:59:00
LEFT, TAKEN, GAP, ELSEWHERE, DARK = 36, 186, (80, 100), (110, 140), (150, 156)
MAP, STRIP = ".activity-map svg", ".strip"


def make_night(folder):
    """The run, with its clips, and a query of it without them."""
    things = [passing(12, 30), *bag(LEFT, TAKEN), passing(64, 30), passing(122, 60)]
    frames = film(
        things,
        SECONDS,
        view=lambda time: int(ELSEWHERE[0] <= time < ELSEWHERE[1]),
        light=lambda time: not DARK[0] <= time < DARK[1],
    )
    footage = record(folder / "yard", frames, 20)
    sorted(footage.iterdir())[GAP[0] // 20].unlink()
    shapes = {"zones": {HOSTILE: box(40, 15, 90, 45)}, "lines": {"door": [[100, 5], [100, 90]]}}
    zones = write_zones(folder / "site.json", **shapes)
    options = "--zones", zones, "--bin", "30s", "--write", "report,clips"
    succeed(folder / "run", "rgb", footage, *options)
    succeed(folder / "query", "query", folder / "run")
    return folder


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    return make_night(tmp_path_factory.mktemp("night"))


@pytest.fixture(scope="module", params=[start_chromium, start_firefox], ids=["chromium", "firefox"])
def any_browser(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with request.param(downloads) as driver:
        yield Browser(driver, downloads)


@pytest.fixture
def page(any_browser, night):
    any_browser.errors.clear()
    any_browser.open(night / "run/report.html")
    yield any_browser
    assert any_browser.errors == []


def listed(page):
    """The kinds of the cards, with their times to ten seconds."""
    pairs = zip(page.texts(".card .key"), page.texts(".card b"), strict=True)
    return [(kind.split()[0], f"{time[:7]}0") for kind, time in pairs]


EVENTS = [
    *(("Motion", "23:59:10"), ("Motion", "23:59:30"), ("Left", "23:59:30")),
    *(("Motion", "00:00:00"), ("Motion", "00:01:00"), ("Motion", "00:02:00")),
    ("Removed", "00:02:00"),
]


def between(page, start, end):
    page.fill("[name=from]", start)
    page.fill("[name=to]", end)
    return listed(page)


def shows_scene(page, selector):
    data = base64.b64decode(page.find(selector).get_attribute("src").partition(",")[2])
    picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
    return 1 + int(np.argmin([np.abs(picture - scenery(SIZE, n)).mean() for n in (0, 1)]))


def test_the_time_filter_hides_no_night_and_says_what_is_wrong(page):
    assert listed(page) == EVENTS
    assert between(page, "22:00", "06:00") == EVENTS
    assert between(page, "00:00", "23:59:59") == EVENTS
    assert between(page, "00:00", "23:59") == EVENTS[3:]
    assert between(page, "23:59:25", "0:00:30") == EVENTS[1:4]
    assert page.texts(".filters .problem") == [""]
    for start, end, problem in (
        ("25:00", "06:00", "From: give a time of day"),
        ("22:00", "2026-02-30 06:00", "To: give a time of day"),
        ("2026-03-15 00:01", "2026-03-15 00:00", "“To” comes before “From”"),
    ):
        assert between(page, start, end) == EVENTS
        assert page.find(".filters .problem").text.startswith(problem)
    assert between(page, "00:00:25", "00:00:35") == []
    assert page.find(".filters .problem").text.startswith("There is no footage of that time")


def test_a_marker_opens_its_own_event_and_keys_step_through_them(page):
    page.stroke(page.point(STRIP, (LEFT + 1) / SECONDS, 0.45))
    assert page.find("dialog h2").text.startswith("Left")
    assert "; taken at 2026-03-15 00:02:0" in page.find(".facts").text
    page.press(Keys.ARROW_LEFT)
    assert page.find(".facts").text.startswith("2026-03-14 23:59:32")
    page.press(Keys.ESCAPE)
    page.stroke(page.point(STRIP, (LEFT + 1) / SECONDS, 0.9))
    assert page.find("dialog h2").text.startswith("Motion")


def test_a_tap_on_a_phone_is_one_action(page, night):
    page.open(night / "run/report.html", width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.evaluate("addEventListener('click', click => window.clicked = click.target, true)")
    page.stroke(page.point(STRIP, TAKEN / SECONDS, 0.3), kind="touch")
    page.wait_for("window.clicked && document.querySelector('dialog').open")
    assert page.evaluate("clicked.closest('.lanes') !== null")
    assert page.find("dialog h2").text.startswith("Removed")


def test_gaps_and_scenes_have_their_times(page):
    for chart in STRIP, ".timeline .plot", ".tally .plot":
        gap, whole = page.find(f"{chart} .gap").rect, page.find(chart).rect
        edges = np.array([gap["x"], gap["x"] + gap["width"]]) - whole["x"]
        assert edges / whole["width"] * SECONDS == pytest.approx(GAP, abs=1)
    assert len(page.texts(".timeline .activity")) == 2, "the chart is in two pieces"
    assert page.texts(".scenes summary") == [
        "2 changes of scene, 1 gap, 1 time without a usable picture"
    ]
    starts = [text[11:19] for text in page.texts(".scenes td:nth-child(1)")]
    assert list(zip(starts, page.texts(".scenes td:nth-child(3)"), strict=True)) == [
        *(("23:59:00", "Scene 1"), ("00:00:20", "No footage"), ("00:00:40", "Scene 1")),
        *(("00:00:50", "Scene 2"), ("00:01:20", "Scene 1")),
        *(("00:01:30", "No usable picture"), ("00:01:36", "Scene 1")),
    ]
    assert page.find(".lane .cut").get_attribute("d") == "M550 0H550V10H550ZM700 0H700V10H700Z"


def test_paths_and_boxes_lie_on_their_own_scene(page, night):
    page.open(night / "query/report.html")
    for scene, rows in (1, {30, 70}), (2, {60}):
        page.choose("[name=scene]", scene - 1)
        assert shows_scene(page, ".ground") == scene
        starts = page.evaluate(
            "[...document.querySelectorAll('.activity-map .paths polyline')]"
            ".map(path => [path.points[0].x, path.points[0].y])"
        )
        assert {round(y, -1) for x, y in starts if x < 20} == rows
    page.find(".card:nth-child(5)").click()
    assert shows_scene(page, ".still .map img") == 2
    assert float(page.find(".still rect").get_dom_attribute("y")) == pytest.approx(60 - 13, abs=2)
    page.press(Keys.ARROW_RIGHT)
    assert shows_scene(page, ".still .map img") == 1


def test_the_player_marks_the_object(page):
    """It is halfway across at 16 s, and the clip starts 2 s before it comes, at 12.2 s."""
    page.find(".card").click()
    video = "document.querySelector('video')"
    page.wait_for(f"{video}.readyState > 1")
    page.evaluate(f"[{video}.pause(), {video}.currentTime = 2 + 16 - 12.2]")
    marked = "[...document.querySelectorAll('.stage rect')].map(one => one.getBBox())"
    page.wait_for(f"{marked}.some(box => Math.hypot(box.x - 56, box.y - 17, box.width - 16) < 3)")


def test_the_timeline_zooms_and_has_dates_on_the_pages_one_clock(page):
    assert page.texts(".lanes .x small") == ["03-14", "03-15"]
    assert page.texts(".timeline .x small") == ["03-14", "03-15"]
    assert " at 2026-03-1" in page.find("output").text
    page.stroke(page.point(STRIP, 0.13), page.point(STRIP, 0.15), page.point(STRIP, 0.23))
    assert listed(page) == EVENTS[1:3]
    page.find("[name=in]").click()
    ticks = [text[:8] for text in page.texts(".lanes .x")]
    assert "23:59:25" <= min(ticks) < max(ticks) <= "23:59:46"
    marker = page.evaluate("document.querySelector('.lane .left').getBBox().x") / 1000
    assert marker == pytest.approx((LEFT - 26) / 20, abs=0.08)
    page.stroke(page.point(STRIP, marker, 0.2))
    assert page.find("dialog h2").text.startswith("Left")


def test_controls_agree_with_the_page_after_going_back(page, night):
    page.find("[name=motion]").click()
    page.find(".slider input").send_keys(Keys.END)
    page.driver.get((night / "query/report.html").as_uri())
    page.driver.back()
    page.wait_for("document.readyState === 'complete' && document.querySelector('.slider')")
    has_motion = page.find("[name=motion]").is_selected()
    assert listed(page) == [one for one in EVENTS if has_motion or one[0] != "Motion"]
    assert page.evaluate(
        "!document.querySelectorAll('.panes')[document.querySelector('.slider input').value].hidden"
    )


def test_counts_and_filters_by_zone_keep_names_as_text(page, night):
    assert page.texts("#counts tbody th") == [HOSTILE, "door"]
    assert page.texts("#counts tbody td")[2:6:2] == [
        "2",
        str(len(read_csv(night / "run/crossings.csv"))),
    ]
    assert page.find(".tally .colour0[d]").get_attribute("d").count("M") == 5
    assert HOSTILE in page.texts(".names span")
    assert page.texts("[onerror], [onfocus]") == []
    page.choose("[name=shape]", 1)
    assert listed(page) == [EVENTS[0], EVENTS[3]]
    assert page.texts(".tally h4") == [HOSTILE] * 2


def test_a_busy_scene_is_reviewed_by_object_and_label(page, tmp_path):
    labels = "person", "vehicle", "person", "unknown"
    walks = [
        Walk([(40 * n, 0, 50 * n), (40 * n + 99, 300, 99)], label=one)
        for n, one in enumerate(labels)
    ]
    succeed(tmp_path / "out", "query", plant(tmp_path / "run", walks, 250, start=MIDNIGHT))
    page.open(tmp_path / "out/report.html")
    assert page.texts(".card .key") == ["Motion #1"]
    page.find("[value=objects]").click()
    page.find("[value=vehicle]").click()
    assert page.texts(".card .key") == ["Object #1", "Object #3", "Object #4"]
    assert len(page.texts(".activity-map .paths polyline")) == 3
    page.find(".card:nth-child(2)").click()
    assert page.find("dialog h2").text == "Object · gate, track 3"
    assert " · person · " in page.find(".facts").text


def test_what_is_drawn_is_what_is_saved(page, night, tmp_path):
    def at(x, y):
        return page.point(MAP, (x + 0.5) / SIZE[0], (y + 0.5) / SIZE[1])

    page.find("button[name=zone]").click()
    page.find(".shapes button").click()  # deletes the run's own zone
    for corner in (10, 50), (50, 50), (30, 80), (10, 50):
        page.stroke(at(*corner))
    page.stroke(at(70, 70), at(80, 80), at(90, 90))
    page.find("[name=undo]").click()
    page.stroke(at(70, 10), at(70, 40), kind="touch")  # scrolls
    page.fill(".shapes > :last-child [type=text]", "__proto__")
    page.find(".shapes > :last-child [type=checkbox]").click()
    page.find("button[name=line]").click()
    page.stroke(at(5, 5), kind="touch")
    page.wait_for("document.querySelector('.outlines .dots').getAttribute('d')")
    page.stroke(at(60, 8))
    zones = page.download("[name=save-zones]").rename(tmp_path / "zones.json")
    saved = json.loads(zones.read_bytes())
    assert (list(saved["zones"]), saved["scenes"]) == (["__proto__"], {"__proto__": [1]})
    assert np.allclose(saved["zones"]["__proto__"], [(10, 50), (50, 50), (30, 80)], atol=0.5)
    assert np.allclose(saved["lines"]["line 1"], [(5, 5), (60, 8)], atol=0.5)
    assert saved["lines"]["door"] == [[100, 5], [100, 90]]
    (camera,) = succeed(tmp_path / "out", "query", night / "run", "--zones", zones)["cameras"]
    assert camera["zones"]["__proto__"]["visits"] >= 2  # the bag's carriers
    assert all(float(row["start_time"]) // 30 != 4 for row in read_csv(tmp_path / "out/visits.csv"))

    page.choose("[name=scene]", 1)
    assert "__proto__" not in page.texts(".names span")
    page.find("button[name=region]").click()
    page.stroke(at(10, 10), at(50, 50), at(100, 80))
    page.stroke(at(30, 30), at(40, 40), at(60, 60))
    region = read_roi(page.download("[name=save-region]"), Format(*SIZE))
    assert region[11:80, 11:100].all(), "a shape within another is no hole"
    assert cv2.countNonZero(region) == pytest.approx(91 * 71, rel=0.03)
