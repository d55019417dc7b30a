"""Damaged truth and masks are reported as damaged footage is, and never scored."""

import json
import os

import numpy as np
import pytest

from niidmsl_cli.scoring import evaluate
from tests.media import clips
from tests.pipeline.footage import niidmsl
from tests.scoring.files import bar, save_bars, save_video

BARS = np.array([bar(number) for number in range(20)])


def cut_video(folder):
    path = save_video(folder / "a.mkv", BARS)
    os.truncate(path, clips.packet_spans(path)[12][0] + 5)
    return path, range(12), "cut short or damaged; any masks after frame 11 are missing"


def cut_stack(folder):
    path = clips.write_stack(folder / "a.tif", BARS, imagej=True)
    os.truncate(path, path.read_bytes().index(BARS[12].tobytes()) + 5)
    return path, range(12), "any masks after frame 11 are missing"


def video_with_a_hole(folder):
    path = clips.write_video(folder / "a.avi", BARS, "png", "gray", given_as="gray")
    spans, data = clips.packet_spans(path), bytearray(path.read_bytes())
    start, end = spans[5][0] - 8, spans[8][0] - 8
    data[start:end] = bytes(end - start)
    path.write_bytes(data)
    return path, [*range(5), *range(8, 20)], "3 of 20 masks are damaged and not scored: 5-7"


def video_with_a_patched_frame(folder):
    options = {"level": "3", "g": "1"}
    path = clips.write_video(
        folder / "a.avi", BARS, "ffv1", "gray", given_as="gray", options=options
    )
    (start, size), data = clips.packet_spans(path)[9], bytearray(path.read_bytes())
    data[start + size // 8] ^= 0xFF
    path.write_bytes(data)
    return path, [*range(9), *range(10, 20)], "not scored: 9"


def broken_images(folder):
    path = save_bars(folder / "broken", "gt{}.png", range(20))
    for number in (0, 7):
        os.truncate(path / f"gt{number}.png", 30)
    return path, [*range(1, 7), *range(8, 20)], "not scored: 0, 7"


@pytest.mark.parametrize("is_truth", [True, False])
@pytest.mark.parametrize(
    "damage", [cut_video, cut_stack, video_with_a_hole, video_with_a_patched_frame, broken_images]
)
def test_intact_frames_are_scored_and_the_others_named(tmp_path, caplog, damage, is_truth):
    whole = save_bars(tmp_path / "whole", "gt{}.png", range(20))
    damaged, intact, warning = damage(tmp_path)
    scorer = evaluate(whole, damaged) if is_truth else evaluate(damaged, whole)
    assert list(scorer.per_frame) == list(intact)
    assert scorer.scores()["f_measure"] == 1
    assert scorer.partial
    assert scorer.truth.damaged == is_truth
    assert warning in caplog.text


def test_eval_exits_with_3_when_damage_keeps_frames_from_being_scored(tmp_path, capsys):
    whole = save_bars(tmp_path / "whole", "gt{}.png", range(20))
    damaged, intact, _ = cut_video(tmp_path)
    for masks, truth in ((whole, damaged), (damaged, whole)):
        assert niidmsl("eval", masks, "--truth", truth, "--json") == 3
        assert json.loads(capsys.readouterr().out)["frames"] == len(intact)
    assert niidmsl("eval", whole, "--truth", whole) == 0


def test_whole_truth_video_that_ends_early_is_reported(tmp_path, caplog):
    masks = save_bars(tmp_path / "masks", "{}.png", range(20))
    assert not evaluate(masks, save_video(tmp_path / "a.mkv", BARS[:12])).partial
    assert "ends before the footage; scoring frames 0 to 11" in caplog.text
