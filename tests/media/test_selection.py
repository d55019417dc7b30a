import json
from datetime import timedelta

import numpy as np
import pytest

from niidmsl_cli.errors import InputError, UsageError
from niidmsl_cli.imaging.format import Format
from niidmsl_cli.media.images.stills import write_image
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.media.roi import read_roi
from niidmsl_cli.media.selection import ABSENT, align_cameras, select_frames
from niidmsl_cli.options.settings import Settings


@pytest.mark.parametrize("seed", range(40))
def test_both_ends_are_included_as_numbers_and_as_times(seed):
    random = np.random.default_rng(seed)
    count, first, step = random.integers([2, 0, 1], [3000, 500, 9]).tolist()
    fps = [25, 30, 29.97, 0.5][seed % 4]
    source = open_source(np.zeros((count, 1, 1), np.uint8), fps=fps, first_frame=first)
    start, end = sorted(random.integers(0, count, 2).tolist())
    minutes, seconds = divmod(end / fps, 60)
    clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    for ends in (
        (first + start, first + end),
        (f"{start / fps:.3f}s", clock),
        (first + start, clock),
    ):
        settings = Settings(start=ends[0], end=ends[1])
        chosen = select_frames(source, settings.start, settings.end, step)
        assert chosen.tolist() == list(range(start, end + 1, step))


def test_times_are_on_the_common_clock_and_an_empty_selection_says_what_there_is():
    source = open_source(np.zeros((10, 1, 1), np.uint8), fps=1)
    assert select_frames(source, timedelta(seconds=12), 99, 1, offset=5).tolist() == [7, 8, 9]
    with pytest.raises(UsageError, match=r"numbered 0 to 9 \(0s to 9s\)"):
        select_frames(source, 10, None, 1)


def test_one_camera_is_sampled_evenly_from_end_to_end():
    assert align_cameras([np.arange(101) / 25], 5).tolist() == [[0, 25, 50, 75, 100]]
    assert align_cameras([np.arange(4) / 25], 99).tolist() == [[0, 1, 2, 3]]


def test_different_rates_and_starts_are_paired_by_time():
    frames = align_cameras([np.arange(12) / 30, 0.2 + np.arange(5) / 25], 99)
    assert frames.tolist() == [[0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 11], [*[ABSENT] * 6, 0, 1, 2, 3, 4]]


def test_dropout_is_absent_and_costs_the_other_camera_nothing():
    frames = align_cameras([np.delete(np.arange(8), [3, 4]) / 25, np.arange(8) / 25], 99)
    assert frames.tolist() == [[0, 1, 2, ABSENT, ABSENT, 3, 4, 5], list(range(8))]


def test_short_camera_gets_its_share_beside_a_long_one():
    long, short = align_cameras([np.arange(90_000) / 25, np.arange(250) / 25], 100)
    assert np.sum(short != ABSENT) >= 49
    assert (long.min(), long.max()) == (0, 89_999)


@pytest.mark.parametrize("seed", range(40))
def test_aligned_frames_are_distinct_and_simultaneous(seed):
    random = np.random.default_rng(seed)
    rates = random.choice([10, 25, 30, 50], random.integers(1, 5))
    times = [random.uniform(0, 2) + np.arange(random.integers(2, 300)) / rate for rate in rates]
    count = int(random.integers(2, 200))
    frames = align_cameras(times, count)
    assert min(count, min(map(len, times))) <= frames.shape[1] <= count
    seen = np.array(
        [np.where(f == ABSENT, np.nan, t[f]) for t, f in zip(times, frames, strict=True)]
    )
    assert np.all(np.nanmax(seen, axis=0) - np.nanmin(seen, axis=0) <= 1.5 / rates.min())
    assert all(np.all(np.diff(row[row != ABSENT]) > 0) for row in frames)


SQUARE = [[8, 4], [23, 4], [23, 19], [8, 19]]


def square(scale=1):
    roi = np.zeros((48, 64), np.uint8)
    roi[4:20, 8:24] = 255
    return roi[::scale, ::scale]


@pytest.mark.parametrize("content", [SQUARE, [SQUARE, SQUARE], {"polygons": [SQUARE]}])
def test_polygons_are_in_input_pixels(tmp_path, content):
    (tmp_path / "a.json").write_text(json.dumps(content), encoding="utf-8-sig")
    assert np.array_equal(read_roi(tmp_path / "a.json", Format(64, 48)), square())
    assert np.array_equal(read_roi(tmp_path / "a.json", Format(32, 24, scale=0.5)), square(2))


@pytest.mark.parametrize(
    "image", [square(), square() // 255, np.dstack([square(), *[square() * 0] * 2])]
)
def test_region_from_an_image(tmp_path, image):
    write_image(tmp_path / "a.png", image)
    assert np.array_equal(read_roi(tmp_path / "a.png", Format(64, 48)), square())
    assert np.array_equal(read_roi(tmp_path / "a.png", Format(32, 24, scale=0.5)), square(2))
    with pytest.raises(InputError, match="not the shape"):
        read_roi(tmp_path / "a.png", Format(48, 64))


@pytest.mark.parametrize(
    "text",
    [
        *("", "{", "3", "[]", "{}", '"abc"', "[[1, 2]]", "[[[1, 2], [3], [4, 5]]]"),
        *("[[0, 0], [NaN, 0], [9, 9]]", "[[100, 100], [200, 100], [200, 200]]"),
    ],
)
def test_bad_region_is_one_line(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=r"^[^\n]*a\.json: [^\n]+$"):
        read_roi(tmp_path / "a.json", Format(64, 48))
