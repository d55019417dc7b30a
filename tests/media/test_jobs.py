"""What unusual files must give when a whole job runs on them."""

import json

import numpy as np
import pytest

from niidmsl_cli.cli.main import run
from tests.media import clips

COUNT = 40
COLOUR = clips.scene(COUNT)
GREY = clips.scene(COUNT, grey=True)
DEEP = GREY[..., 0].astype(np.uint16)
TRUTH = clips.block_masks(COUNT)


def job(footage, *options):
    """The exit code, the report, and the folder of the camera's videos."""
    out = footage.with_name(footage.name + " out")
    code = run(["rgb", str(footage), "--out", str(out), "--write", "masks,background", *options])
    report = json.loads((out / "report.json").read_text())
    return code, report, out / report["cameras"][0]["name"]


def masks_of(footage):
    code, _, folder = job(footage)
    assert code == 0
    return clips.ffmpeg_frames(folder / "masks.mkv", "gray")[1]


def overlap(masks, truth):
    return np.sum(masks & truth > 0) / np.sum(masks | truth > 0)


GREY_AS = {
    "rgb.mkv": lambda path: clips.write_video(path, GREY),
    "folder": lambda path: clips.write_folder(path, GREY),
    "deep folder": lambda path: clips.write_folder(path, DEEP * 257),
    "pedestal.tif": lambda path: clips.write_stack(path, DEEP + 7000, compression="lzw"),
    "floats.tif": lambda path: clips.write_stack(path, np.float32(DEEP / 255)),
    "pedestal.mkv": lambda path: clips.write_video(
        path, DEEP + 7000, pix_fmt="gray16le", given_as="gray16le"
    ),
    "10 bits.mkv": lambda path: clips.write_video(
        path, DEEP * 4, pix_fmt="gray10le", given_as="gray10le"
    ),
}


@pytest.fixture(scope="module")
def grey_masks(tmp_path_factory):
    masks = masks_of(clips.write_stack(tmp_path_factory.mktemp("grey") / "a.tif", GREY[..., 0]))
    assert overlap(masks, TRUTH) > 0.9
    return masks


@pytest.mark.parametrize("name", GREY_AS)
def test_grey_scene_gives_the_same_masks_and_background_however_stored(tmp_path, grey_masks, name):
    _, _, folder = job(GREY_AS[name](tmp_path / name))
    assert overlap(clips.ffmpeg_frames(folder / "masks.mkv", "gray")[1], grey_masks) > 0.995
    background = clips.ffmpeg_frames(folder / "background.mp4")[1][-1]
    assert clips.error(background, np.median(GREY, axis=0)) < 3


def test_outputs_of_a_rotated_video_are_upright(tmp_path):
    def tag(container, stream):
        stream.set_display_rotation(-90)

    masks = masks_of(clips.write_video(tmp_path / "a.mov", COLOUR, "png", "rgb24", prepare=tag))
    assert overlap(masks, np.rot90(TRUTH, -1, axes=(1, 2))) > 0.9


@pytest.mark.parametrize("colour_range", [1, 2])
@pytest.mark.parametrize("matrix", [1, 6])
def test_background_has_the_inputs_colours(tmp_path, matrix, colour_range):
    path = clips.write_h264(tmp_path / "a.mp4", COLOUR, colorspace=matrix, color_range=colour_range)
    _, _, folder = job(path)
    for name in ("background.mp4", "background.png"):
        shown = clips.ffmpeg_frames(folder / name)[1][-1]
        assert clips.error(shown, np.median(COLOUR, axis=0)) < 3


@pytest.mark.parametrize(("options", "rate"), [([], 25), (["--fps", "10"], 10)])
def test_rate_of_a_raw_stream_is_reported_or_set(tmp_path, options, rate):
    code, report, folder = job(clips.write_h264(tmp_path / "a.h264", COLOUR), *options)
    assert code == 0
    assert any("assumed 25" in warning for warning in report["warnings"]) == (not options)
    times, _ = clips.ffmpeg_frames(folder / "background.mp4")
    assert times == pytest.approx(np.arange(COUNT) / rate)
