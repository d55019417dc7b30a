"""Deep footage with stuck pixels, blank frames or a range that changes gives the right masks."""

import numpy as np
import pytest
import tifffile

from niidmsl_cli import Subtractor, subtract_background
from niidmsl_cli.imaging.following import PATIENCE
from niidmsl_cli.media.opening import open_source
from tests.data import DATA, needs_data
from tests.media import clips
from tests.pipeline.footage import PATIENCE as TIMEOUT
from tests.pipeline.footage import f_measure, masks_of, read_csv, read_masks, start


@pytest.fixture(scope="module")
def deep(frames):
    """A few hundred counts on a pedestal."""
    return (frames @ [1.7, 0.9, 0.4] + 9000).astype(np.uint16)


def dark(frames, level=100):
    return np.random.default_rng(0).normal(level, 3, frames.shape)


def masks(footage, **options):
    return subtract_background(footage, **options).cameras[0].masks > 0


@needs_data
def test_the_files_with_specks_and_a_black_first_frame_give_their_clean_masks():
    speck, black = (tifffile.imread(DATA / f"files/{n}.tif") for n in ("speck", "blackfirst"))
    mended = np.where(speck == 65535, np.median(speck), speck)
    assert open_source(speck).format.levels == open_source(mended).format.levels
    clean = masks(mended)
    assert clean.any(axis=(1, 2)).sum() > 10
    assert f_measure(masks(DATA / "files/speck.tif"), clean) > 0.95
    assert f_measure(masks(DATA / "files/blackfirst.tif")[1:], masks(black[1:])) > 0.98


FAULTS = {
    "hot clusters": (np.s_[:, 4:10, 4:30], 40_000),
    "hot columns": (np.s_[:, :, 7:9], 65_535),
    "a saturated window": (np.s_[:, :30, :50], 65_535),
    "a dead border": (np.s_[:, -12:], 0),
    "black frames": (np.s_[:8], 0),
    "saturated frames": (np.s_[-8:], 65_535),
    "a closed shutter": (np.s_[:25], dark),
    "a flash": (np.s_[:1], lambda frames: 6.0 * frames),
    "a small lamp that moves": ((np.arange(60), slice(5, 9)), lambda rows: _lamp(rows)),
}


def _lamp(rows):
    for index, strip in enumerate(rows):
        strip[:, index : index + 4] = 60_000
    return rows


@pytest.mark.parametrize("unit", [np.uint16(1), np.float32(1e-7)], ids=["16-bit", "float"])
@pytest.mark.parametrize("fault", FAULTS)
def test_faults_leave_the_levels_as_they_were(deep, fault, unit):
    spoilt, (where, value) = deep.copy(), FAULTS[fault]
    spoilt[where] = value(spoilt[where]) if callable(value) else value
    found, clean = (open_source(one * unit).format.levels for one in (spoilt, deep))
    assert found == pytest.approx(clean, abs=0.1 * np.ptp(clean))  # a fault hides some scenery


def test_a_very_bright_object_is_found_and_so_is_a_dull_one(deep, clip):
    footage, lamp = deep.copy(), np.zeros_like(clip.truth)
    for index in range(10, 60):
        lamp[index, 8:14, 2 * index : 2 * index + 6] = True
    footage[lamp] = 60_000
    found = masks(footage)
    assert found[lamp].mean() > 0.95
    assert f_measure(found, clip.truth | lamp) > 0.9


@pytest.mark.parametrize("online", [False, True])
def test_bright_objects_on_a_plain_noisy_ground(clip, online):
    footage = dark(clip.truth, 500) + 4000 * clip.truth
    assert f_measure(masks(footage, online=online), clip.truth) > 0.95
    assert f_measure(masks_of(Subtractor(), footage) > 0, clip.truth) > 0.95


def test_a_lit_stretch_of_dim_footage_is_not_clipped(deep):
    footage = deep - 9000
    footage[-12:] *= 10
    assert open_source(footage).format.levels[1] >= footage.max()


def test_each_channel_has_robust_levels(deep, clip):
    footage = np.stack([deep, deep // 2], axis=3)
    footage[:, :5, :5], footage[0] = 65_535, 0
    assert f_measure(masks(footage), clip.truth) > 0.9


@pytest.mark.parametrize("rate", [-1, 0])
@pytest.mark.parametrize("opening", [np.zeros_like, dark, lambda f: 0 * f + 65_535])
def test_a_subtractor_takes_its_levels_from_the_first_picture(deep, clip, opening, rate):
    subtractor, clean = Subtractor(), Subtractor()
    masks_of(subtractor, opening(deep[:9]).astype(np.uint16), learningRate=rate)
    found = masks_of(subtractor, deep, learningRate=rate)
    assert np.array_equal(found, masks_of(clean, deep, learningRate=rate))
    assert f_measure(found > 0, clip.truth) > 0.9


@pytest.mark.parametrize("gain", [20, 1.15, 0.02])
def test_levels_follow_a_lasting_change_and_are_saved(deep, clip, gain, tmp_path):
    before = deep.astype(np.float32) - 8000
    after, subtractor = before * np.float32(gain), Subtractor()
    masks_of(subtractor, [*before[:30], *after[np.arange(PATIENCE) % 15]])
    assert f_measure(masks_of(subtractor, after) > 0, clip.truth) > 0.9
    assert np.abs(subtractor.difference).mean() < 10 * gain
    subtractor.save(tmp_path / "model.npz")
    again = masks_of(Subtractor(model=tmp_path / "model.npz"), [0 * after[0], after[30]])
    assert f_measure(again[1] > 0, clip.truth[30]) > 0.9


def test_a_flash_a_shutter_and_a_large_hot_object_leave_the_levels_alone(deep):
    subtractor, hot = Subtractor(), np.zeros(deep.shape[1:], bool)
    hot[20:100, 40:100] = True
    pauses = [*deep[:5] * 6, *dark(deep[:40]).astype(np.uint16)]
    masks_of(subtractor, [*deep[:30], *pauses, *deep[:5]])
    found = masks_of(subtractor, deep[np.arange(2 * PATIENCE) % 15] + hot * np.uint16(3000))
    assert subtractor.scene == 1
    assert f_measure(found[-1] > 0, hot) > 0.9


def test_the_levels_of_channels_follow_too(deep, clip, tmp_path):
    footage, subtractor = np.stack([deep, deep // 2], axis=3), Subtractor()
    found = masks_of(subtractor, [0 * footage[0], *footage])
    assert f_measure(found[1:] > 0, clip.truth) > 0.9
    subtractor.save(tmp_path / "model.npz")
    again = Subtractor(model=tmp_path / "model.npz").apply(footage[30])
    assert f_measure(again > 0, clip.truth[30]) > 0.9


def test_a_deep_stream_may_open_in_the_dark(deep, clip, tmp_path, out):
    footage = np.concatenate([dark(deep[:4]).astype(np.uint16), deep])
    path = clips.write_video(tmp_path / "a.mkv", footage, pix_fmt="gray16le", given_as="gray16le")
    with path.open("rb") as file:
        process = start("rgb", "-", "-o", out, stdin=file)
        errors = process.communicate(timeout=TIMEOUT)[1]
    assert process.returncode == 0, errors
    assert f_measure(read_masks(out / "stdin")[4:], clip.truth) > 0.9
    assert read_csv(out / "events.csv")[0]["start_frame"] == "19"
