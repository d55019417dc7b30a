"""`Subtractor`, and the probability and components that it and the other interfaces give."""

import threading

import numpy as np
import pytest

from niidmsl_cli import NiidmslError, Subtractor, subtract_background
from niidmsl_cli.scene.engine.adaptation import refitting
from tests.pipeline.footage import f_measure, read_masks
from tests.scene.synthetic import decode


def masks_of(subtractor, frames):
    return np.stack([subtractor.apply(frame) for frame in frames])


def test_it_gives_the_masks_of_the_online_command_whatever_the_order_of_channels(frames, clip):
    expected = subtract_background(frames, online=True).cameras[0].masks
    assert f_measure(expected > 0, clip.truth) > 0.9
    subtractor, buffer = Subtractor(bgr=True), np.empty_like(frames[0])
    for frame, mask in zip(frames, expected, strict=True):
        buffer[:] = frame[..., ::-1]  # as cv2.VideoCapture reuses one
        assert np.array_equal(subtractor.apply(buffer), mask)
    assert np.abs(subtractor.background[..., ::-1] - clip.scenery).mean() < 2


@pytest.mark.parametrize(
    "convert",
    [
        lambda frames: frames[..., 1],
        lambda frames: frames / 255,
        lambda frames: frames.astype(np.uint16) * 257,
        lambda frames: np.concatenate([frames, 0 * frames[..., :1] + 255], axis=3),
    ],
    ids=["grey", "float", "16-bit", "alpha"],
)
def test_frames_of_any_usual_type(frames, clip, convert):
    assert f_measure(masks_of(Subtractor(), convert(frames)) > 0, clip.truth) > 0.9


def test_the_mask_is_where_the_probability_is_above_a_half(frames, results):
    subtractor = Subtractor()
    assert (subtractor.probability, subtractor.background) == (None, None)
    mask = masks_of(subtractor, frames[:30])[-1]
    assert np.array_equal(subtractor.probability > 0.5, mask > 0)
    written = decode(results / "yard/probability.mkv", "gray")
    assert np.array_equal(written > 127, read_masks(results / "yard"))
    assert len(np.unique(written)) > 50


def test_components_carry_the_reports_numbers(frames, clip):
    result = subtract_background(frames, keep_components=True, keep_probability=True)
    camera, red = result.cameras[0], result.report["model"]["views"][0]["components"]
    assert np.array_equal(camera.probability > 127, camera.masks > 0)
    assert np.median(camera.components[..., 0][clip.truth]) == red[-1]["number"]
    commonest = np.bincount(camera.components[..., 0][~clip.truth]).argmax()
    assert red[commonest - 1]["variance"] == pytest.approx(4, rel=0.4)  # as filmed


def test_a_saved_model_starts_with_its_background(frames, clip, tmp_path):
    first = Subtractor()
    masks_of(first, frames)
    first.save(tmp_path / "yard.model")
    mask = Subtractor(model=tmp_path / "yard.model").apply(frames[30])
    assert f_measure(mask > 0, clip.truth[30]) > 0.9


def test_timestamps_decide_when_an_object_is_absorbed(frames):
    subtractor = Subtractor(absorb_after="1m")
    masks_of(subtractor, frames[:10])
    areas = [subtractor.apply(frames[30], time=second).sum() for second in range(1, 100)]
    assert areas[50] > 0
    assert areas[-1] == 0


def test_frames_go_on_while_a_refit_runs(frames, monkeypatch):
    release, fit = threading.Event(), refitting.fit_scenes
    monkeypatch.setattr(refitting, "fit_scenes", lambda *given: release.wait(60) and fit(*given))
    subtractor = Subtractor()
    assert len(masks_of(subtractor, frames[: refitting.FIRST_FIT + 3])) > refitting.FIRST_FIT
    assert not release.is_set()
    release.set()
    assert masks_of(subtractor, frames[refitting.FIRST_FIT + 3 : 30])[-1].any()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda frame: Subtractor(write="masks"), "has no 'write'"),
        (lambda frame: Subtractor(sensitivty=2), "did you mean 'sensitivity'"),
        (lambda frame: Subtractor().apply(None), "must be a numeric array"),
        (lambda frame: Subtractor().apply(frame.transpose(2, 0, 1)), "must be a numeric array"),
        (lambda frame: Subtractor().apply(frame, time="noon"), "number of seconds"),
        (lambda frame: masks_of(Subtractor(), [frame, frame[:9]]), "one Subtractor for each"),
        (lambda frame: Subtractor().save("model.npz"), "before the first frame"),
    ],
)
def test_misuse_gets_one_line(frames, misuse, message):
    with pytest.raises(NiidmslError, match=message):
        misuse(frames[0])
