"""The page in a real browser."""

import base64
import re
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from niidmsl_cli.cli.main import run
from niidmsl_cli.events.answer import Answer, Question
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.index.reader import Index
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.outputs.report.highlights import Highlights
from niidmsl_cli.outputs.report.page import write_report_html
from niidmsl_cli.outputs.report.summary import CameraReport, JobReport, ModelReport
from niidmsl_cli.scene.types import Stretch
from niidmsl_cli.scoring import Scorer, open_truth
from tests.query.planted import store
from tests.report.planted import BACKGROUND, FORMAT, NOISE, Planted, observe, read_rows, separation
from tests.scene.synthetic import Clip, crossing, save

HOSTILE = """</title></script><img src=x onerror=alert(1)>"' onfocus="alert(2)" {{7*7}} &amp;"""


class Refitted(Planted):
    @property
    def noise(self):
        return dict.fromkeys(self.views, replace(NOISE, variances=np.array([9.0, 2500.0])))


def sliding(count, format=FORMAT):
    """From frame 5, a square whose left edge is at the frame's number."""
    return [separation(n, *[(n, 10, 8, 8)] * (n >= 5), format=format) for n in range(count)]


def camera(folder, separations, name="gate", format=FORMAT, scorer=None, **settings):
    separations = list(separations)
    highlights, records = Highlights(format, 1, None), []
    keeper = SimpleNamespace(add=lambda one: records.append(one.record), close=lambda: None)
    observe(separations, keeper, format=format, **settings)
    still = np.full((format.height, format.width, 3), BACKGROUND, np.uint8)
    run = store(Path(mkdtemp(dir=folder)), records, format=format, backdrop=still)
    answer = Answer(Index(run / "index.sqlite").cameras[0], Question(Settings(**settings)))
    for item in separations:
        highlights.add(replace(item, views=(name,)))
        if scorer and item.frame.number in scorer.truth:
            highlights.add_scored(item, scorer.update(item.frame.number, item.mask, item.mask // 2))
    highlights.close()
    shown = answer.events, answer, scorer, highlights, {"source": name}
    return CameraReport(name, len(records), format, *shown)


def write(folder, *cameras, warnings=(), bounds=(-9.0, -5.0, -4.9), **options):
    fitted = ModelReport(1, len(bounds), bounds, {camera.name: NOISE for camera in cameras})
    settings = {**Settings(**options).as_json(), "roi": [cameras[0].name]}
    job = JobReport("bgsub", settings, {"total": 1.5}, warnings, fitted, cameras)
    write_report_html(folder / "report.html", job)
    return folder / "report.html"


def scorer_for(folder, truths):
    for item in truths:
        cv2.imwrite(str(folder / f"gt{item.frame.number:06}.png"), item.mask)
    return Scorer(open_truth(folder, np.arange(len(truths)), FORMAT.width, FORMAT.height))


def pixels(image):
    data = base64.b64decode(image.get_attribute("src").partition(",")[2])
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB).astype(int)


def shown(page, section, caption):
    return pixels(page.locator(section).get_by_role("img", name=caption, exact=True))


def test_the_slider_moves_through_its_own_cameras_frames(tmp_path, open_page):
    page = open_page(
        write(tmp_path, camera(tmp_path, sliding(20)), camera(tmp_path, sliding(20), "yard"))
    )
    label, slider = page.locator("#camera1 output"), page.locator("#camera1 .slider input")
    assert label.inner_text() == "Frame 5 at 00:00:00.2", "it opens on a frame with foreground"

    slider.press("End")
    slider.press("ArrowLeft")
    assert label.inner_text() == "Frame 18 at 00:00:00.7"
    square = sliding(20)[18].mask > 0
    assert np.array_equal(shown(page, "#camera1", "Mask")[..., 0] > 0, square)
    assert np.array_equal(shown(page, "#camera1", "Frame")[..., 0] > 150, square)
    assert np.abs(shown(page, "#camera1", "Background") - BACKGROUND).max() <= 1
    assert page.locator("#camera2 output").inner_text().startswith("Frame 5 ")


def test_a_click_on_the_timeline_goes_to_that_moment(tmp_path, open_page):
    page = open_page(write(tmp_path, camera(tmp_path, sliding(21))))
    timeline = page.locator(".timeline .plot")
    timeline.click(position={"x": 0.75 * timeline.bounding_box()["width"], "y": 20})
    assert page.locator("output").inner_text().startswith("Frame 15 ")


def test_hostile_names_stay_text(tmp_path, open_page):
    scorer = scorer_for(tmp_path, sliding(10))
    hostile = camera(tmp_path, sliding(10), HOSTILE, scorer=scorer, min_duration=0)
    page = open_page(write(tmp_path, hostile, warnings=[HOSTILE]))
    page.locator(".slider input").focus()
    assert page.title().startswith(HOSTILE)
    for place in ("h1", "#camera1 h2", "#warnings li", ".lane .name"):
        assert page.locator(place).inner_text() == HOSTILE
    assert page.locator(".shared th").inner_text().startswith(HOSTILE)
    page.locator(".card").click()
    assert HOSTILE in page.locator("dialog h2").inner_text()
    assert page.locator("[onerror], [onfocus], img[src]:not([src^='data:'])").count() == 0
    assert page.locator("script").count() == 1


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_fits_the_screen_and_its_pictures_load(tmp_path, open_page, width):
    upright = Format(49, 90, channels=1)
    cameras = (
        camera(
            tmp_path, sliding(30), "long_name_" * 12, scorer=scorer_for(tmp_path, sliding(30)[::-1])
        ),
        camera(tmp_path, sliding(2, upright), format=upright),
    )
    page = open_page(write(tmp_path, *cameras, warnings=["x" * 300]), width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(
        "[...document.images].filter((image) => image.src).every((image) => image.naturalWidth > 0)"
    )
    box = page.locator("#camera2").get_by_role("img", name="Frame", exact=True).bounding_box()
    assert box["width"] / box["height"] == pytest.approx(49 / 90, abs=0.01)


def test_with_truth_the_page_gives_scores_and_the_worst_frame(tmp_path, open_page):
    truths = sliding(20)
    found = sliding(20)
    found[12] = separation(12, (16, 10, 8, 8))  # half a square to the right
    page = open_page(write(tmp_path, camera(tmp_path, found, scorer=scorer_for(tmp_path, truths))))
    assert page.locator(".figures dd").first.inner_text() == f"{1 - 32 / (15 * 64):.3f}"
    assert page.locator(".mistakes figcaption").all_inner_texts() == [
        "Frame 12 · F 0.500 · 64 wrong pixels"
    ]
    missed, hit, false_alarm = shown(page, ".mistakes", "Errors in frame 12")[12, [13, 17, 21]]
    assert (missed.argmax(), hit.min(), false_alarm.argmax()) == (2, 255, 0)


def test_a_component_has_one_number_and_colour_in_the_table_and_the_maps(tmp_path, open_page):
    refitted = [Refitted(item.frame, item.mask) for item in sliding(8)]
    cameras = [camera(tmp_path, sliding(8), name) for name in ("gate", "yard")]
    other = replace(camera(tmp_path, refitted, "shed"), scenes=[Stretch(0, 7, 3)])
    page = open_page(write(tmp_path, *cameras, other))
    shared, apart = page.locator(".fit").all()
    cells = ["Component 1\n4 (90.0%)", "Component 2\n2,500 (10.0%)"]
    assert shared.locator("td").all_inner_texts() == 2 * cells
    assert apart.locator("th").inner_text() == "shed · scene 3, frame 5"
    assert apart.locator("td").first.inner_text() == "Component 1\n9 (90.0%)"
    assert apart.locator("figcaption").first.inner_text() == "Component 1 variance 9"
    keys = "all => all.map(one => [one.textContent, one.className])"
    in_table, in_maps = (
        shared.locator(f"{one} .key").evaluate_all(keys) for one in ("td", "figure")
    )
    assert in_table == in_maps


def test_the_chart_of_f_has_points_only_where_there_is_truth_and_marks_its_dips(
    tmp_path, open_page
):
    """Frame 12 has the most wrong pixels, and frame 40 the lowest F."""
    truths = [separation(n, (8, 8, *[32 if n < 20 else 4] * 2)) for n in range(41)]
    found = [*truths[:12], separation(12, (12, 8, 32, 32)), *truths[13:40], separation(40)]
    for item in truths[10:15] + truths[36:]:
        cv2.imwrite(str(tmp_path / f"gt{item.frame.number:06}.png"), item.mask)
    scorer = Scorer(open_truth(tmp_path, np.arange(41), FORMAT.width, FORMAT.height))
    page = open_page(write(tmp_path, camera(tmp_path, found, scorer=scorer), step=10))
    chart = page.get_by_role("img", name="F-measure per frame")
    assert chart.locator(".series").count() == 0
    assert chart.locator(".small").get_attribute("d").count("M") == 10
    assert chart.locator(".masks").get_attribute("d") == "M6.5 17h0M100 100h0"
    worst = page.locator(".mistakes figcaption").all_inner_texts()
    assert [text.split()[1] for text in worst] == ["40", "12"]
    assert "have no mask in the outputs" in page.inner_text("#accuracy1")


@pytest.mark.parametrize("paper", [False, True])
def test_only_the_default_method_has_a_component_for_objects(tmp_path, open_page, paper):
    page = open_page(write(tmp_path, camera(tmp_path, sliding(8)), paper=paper, rank=1))
    assert ("stands for objects" in page.inner_text("#noise")) != paper


@pytest.mark.parametrize("bounds", [(), (-3.0,), (-3.0, -3.0)])
def test_one_empty_frame_makes_a_sound_page(tmp_path, open_page, bounds):
    empty = camera(tmp_path, sliding(1), scorer=scorer_for(tmp_path, sliding(1)))
    page = open_page(write(tmp_path, empty, bounds=bounds))
    text = page.inner_text("body")
    assert "No events" in text
    assert "recall and F-measure are undefined" in text
    assert not re.search(r"\b(nan|inf|None)\b", text)


def test_a_real_run_on_a_hostile_file_name(tmp_path, open_page):
    name = "=<img src=x onerror=alert(1)>&amp;'\""
    clip = Clip(20).add_object(crossing(20, 4, 16))
    video = save(tmp_path / "clip.mkv", clip.film()).rename(tmp_path / f"{name}.mkv")
    assert run(["rgb", str(video), "--out", str(tmp_path / "out"), "-q"]) == 0
    assert [row["camera"] for row in read_rows(tmp_path / "out" / "events.csv")] == [f"'{name}"]

    page = open_page(tmp_path / "out" / "report.html")
    assert page.locator("h1").inner_text() == name
    page.locator(".slider input").fill("10")
    mask = shown(page, "#camera1", "Mask")[..., 0] > 0
    assert np.count_nonzero(mask != clip.truth[10]) < 0.3 * clip.truth[10].sum()
    assert np.abs(shown(page, "#camera1", "Background") - clip.scenery)[mask].mean() < 6


def test_the_size_of_the_page_does_not_follow_the_length_of_the_footage(tmp_path, monkeypatch):
    def size(frames):
        pacing = (
            separation(n, *[(n % 50, 9, 9, 5 + n % 7)] * (n % 50 < 45)) for n in range(frames)
        )
        return (
            write(tmp_path, camera(tmp_path, pacing), warnings=["damaged"] * frames).stat().st_size
        )

    monkeypatch.setattr("niidmsl_cli.outputs.report.review.MOST_LISTED", 20)
    assert size(8_000) < 1.15 * size(1_500) < 200_000
