import csv
import json
import shutil
from statistics import fmean

import cv2
import numpy as np
import pytest

from niidmsl_cli.batch.summary import write_summaries
from niidmsl_cli.cli.main import run
from niidmsl_cli.scoring import METRICS
from tests.batch.footage import jobs_of, save_clip, save_sequence, summary_of

HOSTILE = "=<img src=x onerror=alert(1)> #?%é"


def batch(source, out, *options):
    return run(["batch", str(source), "-o", str(out), "-q", "-j", "1", *options])


@pytest.fixture(scope="module")
def data_set(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    save_sequence(root / "easy" / "a")
    save_sequence(root / "easy" / "b", truth_of=lambda mask: np.roll(mask, 2, axis=0))
    save_sequence(root / "easy" / "empty", truth_of=np.zeros_like)
    save_sequence(root / HOSTILE / "c", truth_of=lambda mask: np.roll(mask, 4, axis=0))
    (root / HOSTILE / "<b>broken.mp4").write_bytes(b"not a video")
    out = tmp_path_factory.mktemp("out")
    assert batch(root, out, "--write", "report", "--export-cdnet") == 3
    return root, out


def test_a_job_scores_as_it_does_alone(data_set, tmp_path):
    root, out = data_set
    sequence = str(root / "easy" / "b")
    alone = tmp_path / "alone"
    assert run(["rgb", sequence, "--truth", sequence, "-o", str(alone), "--write", "none"]) == 0
    [expected] = json.loads((alone / "report.json").read_text())["cameras"]
    [camera] = jobs_of(out)[f"{root.name}/easy/b"]["cameras"]
    assert camera["scores"] == expected["scores"]


def test_means_leave_out_empty_truth_and_failures(data_set):
    _, out = data_set
    summary = summary_of(out)
    f = {
        camera["name"]: camera["scores"]["f_measure"]
        for job in summary["jobs"]
        for camera in job["cameras"]
    }
    assert f["empty"] is None
    assert f["a"] > f["b"] > f["c"] > 0
    easy = fmean([f["a"], f["b"]])
    assert summary["categories"]["easy"]["f_measure"] == pytest.approx(easy)
    assert summary["mean_of_videos"]["f_measure"] == pytest.approx((2 * easy + f["c"]) / 3)
    assert summary["mean_of_categories"]["f_measure"] == pytest.approx((easy + f["c"]) / 2)
    assert summary["counts"] == {"done": 4, "partial": 0, "failed": 1, "skipped": 0}


def test_csv_has_a_row_for_each_video_and_mean(data_set):
    _, out = data_set
    with (out / "summary.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    levels = ["video"] * 5 + ["category"] * 2 + ["mean_of_videos", "mean_of_categories"]
    assert [row["level"] for row in rows] == levels
    assert (rows[0]["category"], rows[0]["status"]) == (f"'{HOSTILE}", "failed")
    assert "broken.mp4: is not a video" in rows[0]["message"]
    assert float(rows[-2]["f_measure"]) == summary_of(out)["mean_of_videos"]["f_measure"]


def test_page_keeps_names_as_text_and_links_to_reports(data_set, open_page):
    root, out = data_set
    page = open_page(out / "summary.html")
    assert f"{HOSTILE}/<b>broken" in page.inner_text("#failures")
    assert page.locator("main img, main b").count() == 0
    links = page.eval_on_selector_all("#videos a", "links => links.map(link => link.href)")
    assert links[0] == (out / root.name / HOSTILE / "c" / "report.html").as_uri()
    assert len(links) == 4


def test_a_batch_of_fifty_sorts_worst_first_and_fits_a_phone(tmp_path, open_page):
    scores = [{**dict.fromkeys(METRICS, n * 7 % 50 / 50)} for n in range(1, 50)]
    cameras = [
        {"frames": 900 + 7 * n, "events": 1, "scores": one} for n, one in enumerate([None, *scores])
    ]
    job = {"error": None, "warnings": [], "seconds": 1.0, "category": "c", "status": "done"}
    jobs = [
        job | {"name": f"{'long_name_' * 8}{n}", "cameras": [one]} for n, one in enumerate(cameras)
    ]
    means = {"videos": 49, **scores[0]}
    summary = {"jobs": jobs, "categories": {"c": means}, "mean_of_videos": means}
    summary |= {"mean_of_categories": means, "counts": {"done": 50, "partial": 0, "failed": 0}}
    write_summaries(tmp_path, summary, [])
    page = open_page(tmp_path / "summary.html", width=360)

    def column(number):
        return page.locator(f"#videos td:nth-child({number})").all_inner_texts()

    page.get_by_role("button", name="F", exact=True).click()
    assert column(2) == [f"{n / 50:.3f}" for n in range(1, 50)] + ["\N{EN DASH}"]
    score = page.locator("#videos td:nth-child(2)").first.bounding_box()
    assert score["x"] + score["width"] < 360
    page.get_by_role("button", name="Frames").click()
    assert column(6)[0] == "1,243"
    page.get_by_role("button", name="Frames").click()
    assert column(6)[0] == "900"


def test_cdnet_export(data_set):
    root, out = data_set
    exported = out / "results" / "easy" / "a"
    assert sorted(path.name for path in exported.iterdir()) == [
        f"bin{number:06}.png" for number in range(1, 13)
    ]
    mask = cv2.imread(str(exported / "bin000005.png"), cv2.IMREAD_UNCHANGED)
    truth = cv2.imread(str(root / "easy/a/groundtruth/gt000005.png"), cv2.IMREAD_UNCHANGED)
    assert np.count_nonzero(mask != truth) < np.count_nonzero(truth) / 2


def test_rerun_redoes_only_what_changed(tmp_path, capsys):
    clips, out = tmp_path / "clips", tmp_path / "clips" / "out"
    for name in ("same", "edited", "deleted", "relabelled"):
        save_clip(clips / f"{name}.mkv", truth=clips / "truth" / name)
    (clips / "mended.mkv").touch()

    def redone(*options):
        assert batch(clips, out, "--write", "masks", *options) == 0
        return {name[6:] for name, job in jobs_of(out).items() if not job["skipped"]}

    assert batch(clips, out, "--write", "masks") == 3
    first = jobs_of(out)
    save_clip(clips / "mended.mkv")
    (out / "clips/deleted/deleted/masks.mkv").unlink()
    assert redone("--threads", "2") == {"mended", "deleted"}
    assert jobs_of(out)["clips/same"] == first["clips/same"] | {"skipped": True}

    save_clip(clips / "edited.mkv", seed=1)
    (clips / "truth/relabelled/3.png").unlink()
    assert batch(clips, out, "--write", "masks") == 1
    assert "edited (and 1 more) holds results from other inputs" in capsys.readouterr().err
    assert redone("--overwrite") == {"edited", "relabelled"}
    assert redone() == set()
    assert len(redone("--overwrite", "--rank", "2")) == 5


def test_other_peoples_files_are_kept(tmp_path, capsys):
    clip = save_clip(tmp_path / "a.mkv")
    out = tmp_path / "out"
    out.mkdir()
    (out / "summary.csv").write_text("mine")
    assert batch(clip, out) == batch(clip, out, "--overwrite") == 1
    refusal, in_the_way = capsys.readouterr().err.splitlines()
    assert "add --overwrite" in refusal
    assert "summary.csv is in the way" in in_the_way
    assert [path.read_text() for path in out.iterdir()] == ["mine"]


def test_two_hundred_clips_some_broken(tmp_path, capsys):
    clips, out = tmp_path / "clips", tmp_path / "out"
    good = save_clip(tmp_path / "good.mkv", frames=6)
    clips.mkdir()
    for number in range(200):
        shutil.copy(good, clips / f"{number:03}.mkv")
    broken = {"007": b"", "050": b"text", "120": good.read_bytes()[:300], "199": bytes(5000)}
    for name, content in broken.items():
        (clips / f"{name}.mkv").write_bytes(content)

    assert batch(clips, out, "--write", "none", "--iterations", "3", "-j", "2") == 3
    jobs = jobs_of(out)
    messages = sorted(capsys.readouterr().err.splitlines())
    assert [line.split()[1] for line in messages] == [f"clips/{name}" for name in broken]
    assert [name[6:] for name, job in jobs.items() if job["error"]] == list(broken)
    assert len(list(out.glob("clips/*"))) == len(list(out.glob("clips/*/report.json"))) == 196
    assert len({job["worker"] for job in jobs.values() if not job["error"]}) <= 2


def test_damaged_input_is_partial_on_every_run(tmp_path):
    sequence = save_sequence(tmp_path / "road")
    (sequence / "input/in000004.png").write_bytes(b"damaged")
    for skipped in (0, 1):
        assert batch(sequence, tmp_path / "out", "--write", "none") == 3
        counts = summary_of(tmp_path / "out")["counts"]
        assert (counts["partial"], counts["skipped"]) == (1, skipped)


def test_nothing_done_is_a_failure(tmp_path):
    (tmp_path / "a.mp4").touch()
    assert batch(tmp_path / "a.mp4", tmp_path / "out") == 1
    visible = sorted(path.name for path in (tmp_path / "out").glob("[!.]*"))
    assert visible == ["summary.csv", "summary.html", "summary.json"]
