"""Channels and aligned cameras make one mask, and stacks give it in the input's units."""

import numpy as np
import pytest
import tifffile
from ome_types import from_tiff

from benchmarks.views import signal_error
from benchmarks.views_footage import cells
from niidmsl_cli import NiidmslError, Subtractor, subtract_background
from tests.pipeline.footage import (
    f_measure,
    niidmsl,
    only_error,
    read_csv,
    read_masks,
    succeed,
    write_images,
    write_video,
)

STACK = cells(2, frames=40, size=(128, 96), drift=1)
PLANES = np.moveaxis(STACK.frames, 3, 1)


def separate(footage, **options):
    return subtract_background(footage, fps=1, **options).cameras


@pytest.fixture(scope="module")
def hyperstack(tmp_path_factory):
    path = tmp_path_factory.mktemp("cells") / "cells.ome.tif"
    metadata = {"axes": "TCYX", "TimeIncrement": 30, "PhysicalSizeX": 0.2, "PhysicalSizeY": 0.3}
    tifffile.imwrite(path, PLANES, metadata=metadata | {"Channel": {"Name": ["DAPI", "GFP"]}})
    return path


@pytest.fixture(scope="module")
def written(hyperstack):
    out = hyperstack.with_name("out")
    return out / "cells.ome", succeed(out, "rgb", hyperstack, "--write", "all")


def test_channels_find_more_together_than_any_alone(written):
    folder, report = written
    alone = [f_measure(separate(PLANES[:, n])[0].masks > 0, STACK.truth) for n in range(2)]
    assert f_measure(read_masks(folder), STACK.truth) > max(0.9, *alone)
    assert [view["name"] for view in report["model"]["views"]] == ["DAPI", "GFP"]
    assert list(folder.glob("components/*_GFP_component1.png"))


def test_stacks_hold_the_input_and_the_planted_signal(written):
    background, difference, labels = (
        tifffile.imread(written[0] / f"{name}.tif")
        for name in ("background", "difference", "labels")
    )
    assert np.array_equal(np.rint(background + difference), PLANES)
    assert np.abs(signal_error(difference, STACK.signal)).max() < 0.02
    assert f_measure(labels > 0, STACK.truth) > 0.85
    tracks = {int(row["track"]) for row in read_csv(written[0] / "tracks.csv")}
    assert set(np.unique(labels)) == {0, *tracks}


@pytest.mark.parametrize("name, channels", [("background", ["DAPI", "GFP"]), ("labels", ["track"])])
def test_an_independent_reader_finds_axes_and_calibration(written, name, channels):
    pixels = from_tiff(written[0] / f"{name}.tif").images[0].pixels
    assert (pixels.size_t, pixels.size_z, pixels.size_y, pixels.size_x) == (40, 1, 96, 128)
    assert pixels.dimension_order.value.replace("Z", "") == "XYCT"
    assert [channel.name for channel in pixels.channels] == channels
    assert (pixels.time_increment, pixels.physical_size_x, pixels.physical_size_y) == (30, 0.2, 0.3)


def test_a_model_of_channels_is_saved_and_matched(written, hyperstack, out):
    model = written[0].with_name("model.npz")
    succeed(out, "apply", model, hyperstack, "--write", "masks")
    assert f_measure(read_masks(out / "cells.ome"), STACK.truth) > 0.9
    with pytest.raises(NiidmslError, match="2-channel"):
        separate(PLANES[:, 0], model=model)


def test_programs_get_the_same_stacks_whole_or_frame_by_frame():
    seen = []
    (camera,) = separate(
        STACK.frames,
        keep_stacks=True,
        keep_components=True,
        on_frame=lambda _, one: seen.append(one),
    )
    assert np.array_equal(np.rint(camera.backgrounds + camera.differences), PLANES)
    assert np.array_equal(camera.differences, [one.difference for one in seen])
    assert np.array_equal(camera.labels, [one.labels for one in seen])
    assert camera.components.shape == STACK.frames.shape


def test_subtractor_takes_channels():
    empty = (STACK.frames - STACK.signal).astype(np.uint16)
    subtractor = Subtractor(fps=1)
    masks = np.array([subtractor.apply(frame) for frame in [*empty[:15], *STACK.frames[15:]]])
    assert f_measure(masks[15:] > 0, STACK.truth[15:]) > 0.85
    cell = STACK.signal[-1] > 0
    assert subtractor.difference[cell].mean() == pytest.approx(STACK.signal[-1][cell].mean(), 0.05)


def test_the_published_method_takes_channels():
    (camera,) = separate(STACK.frames, paper=True, rank=3, keep_stacks=True)
    assert np.array_equal(np.rint(camera.backgrounds + camera.differences), PLANES)
    assert f_measure(camera.masks > 0, STACK.truth) > 0.7


def test_large_frames_have_their_texture_in_the_background():
    stack = cells(2, frames=16, size=(450, 320), drift=0)
    stack.frames[:, ::2, :, 0] += 300  # finer than a working pixel
    stack.frames[:, 5, 7] = 60000  # a hot pixel
    (camera,) = separate(stack.frames, keep_stacks=True)
    assert f_measure(camera.masks > 0, stack.truth) > 0.9
    assert np.abs(signal_error(camera.differences, stack.signal)).max() < 0.02
    rest = np.where(stack.truth, np.nan, camera.differences[:, 0])
    assert abs(np.nanmean(rest[:, ::2]) - np.nanmean(rest[:, 1::2])) < 15


def test_aligned_cameras_share_one_mask(tmp_path, out):
    cameras = [tmp_path / f"{name}.tif" for name in "ab"]
    for path, frames in zip(cameras, PLANES.swapaxes(0, 1), strict=True):
        tifffile.imwrite(path, frames)
    truth = write_images(tmp_path / "truth", STACK.truth, prefix="gt")
    options = "--truth", truth, truth, "--aligned", "--step", 2
    report = succeed(out, "bgsub", "--views", *cameras, *options)
    assert np.array_equal(read_masks(out / "a"), read_masks(out / "b"))
    assert f_measure(read_masks(out / "a"), STACK.truth[::2]) > 0.9
    assert [camera["scores"]["frames"] for camera in report["cameras"]] == [40, 40]


@pytest.mark.parametrize("fault", ["blind", "static", "black", "goes black", "ends early"])
def test_a_failed_view_does_not_hurt(clip, frames, fault):
    rng = np.random.default_rng(0)
    other = {
        "blind": np.clip(frames[0] + rng.normal(0, 2, frames.shape), 0, 255).astype(np.uint8),
        "static": rng.integers(0, 256, frames.shape, np.uint8),
        "black": np.zeros_like(frames),
        "goes black": frames * (np.arange(len(frames)) < 35)[:, None, None, None],
        "ends early": frames[:30],
    }[fault]
    alone = separate([frames])[0].masks
    result = subtract_background([frames, other], fps=1, aligned=True)
    joint, failed = result.cameras
    assert f_measure(joint.masks > 0, alone > 0) > 0.97
    assert np.array_equal(failed.masks, joint.masks[: len(other)])
    assert not any("masks there are empty" in warning for warning in result.report["warnings"])


def test_aligned_cameras_of_different_sizes_are_refused(tmp_path, video, frames, out, capsys):
    small = write_video(tmp_path / "small.mkv", frames[:4, ::2, ::2].copy())
    assert niidmsl("bgsub", "--views", video, small, "--aligned", "-o", out) != 0
    assert "--aligned needs frames of the same pixels" in only_error(capsys)
