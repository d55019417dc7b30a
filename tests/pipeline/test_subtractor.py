"""`Subtractor`, and the probability and components that it and the other interfaces give."""

import copy
import multiprocessing
import pickle
import threading

import cv2
import numpy as np
import pytest

from niidmsl_cli import NiidmslError, Subtractor, subtract_background
from niidmsl_cli.scene.engine.adaptation import refitting
from tests.pipeline.footage import PATIENCE, f_measure, masks_of, read_masks
from tests.scene.synthetic import Clip, decode, route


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


def test_opencvs_arguments_by_position_and_by_name(frames):
    expected, subtractor = masks_of(Subtractor(), frames[:30]), Subtractor()
    assert subtractor.getBackgroundImage() is None
    masks_of(subtractor, frames[:25], learningRate=-1)
    buffer, picture = np.empty_like(expected[0]), np.empty_like(frames[0])
    assert subtractor.apply(frames[25], buffer, -1) is buffer
    found = [
        buffer,
        subtractor.apply(frames[26], None, -0.5),
        subtractor.apply(image=frames[27], fgmask=np.empty(0)),
        subtractor.apply(frames[28], 28 / 25),
        subtractor.apply(frame=frames[29], time=29 / 25),
    ]
    assert np.array_equal(found, expected[25:])
    assert subtractor.getBackgroundImage(picture) is picture
    assert np.array_equal(picture, subtractor.background)


@pytest.mark.parametrize(("rate", "least", "most"), [(0, 90, 90), (0.02, 50, 70), (-1, 25, 45)])
def test_the_learning_rate_sets_how_long_an_object_stays(frames, rate, least, most):
    subtractor = Subtractor(absorb_after="1s")
    masks_of(subtractor, frames[:15])
    found = masks_of(subtractor, [frames[30]] * 90, learningRate=rate)
    assert least <= found.any(axis=(1, 2)).sum() <= most


def test_a_learning_rate_of_0_changes_no_model(frames, clip, tmp_path):
    subtractor = Subtractor()
    masks_of(subtractor, frames[:15])
    subtractor.save(tmp_path / "before.npz")
    assert f_measure(masks_of(subtractor, frames, learningRate=0) > 0, clip.truth) > 0.9
    subtractor.save(tmp_path / "after.npz")
    with np.load(tmp_path / "before.npz") as before, np.load(tmp_path / "after.npz") as after:
        assert all(np.array_equal(before[name], after[name]) for name in before)


def test_a_learning_rate_of_1_makes_the_frame_the_background(frames):
    subtractor = Subtractor()
    assert masks_of(subtractor, frames[:30])[-1].any()
    assert not subtractor.apply(frames[30], learningRate=1).any()
    assert cv2.absdiff(subtractor.getBackgroundImage(), frames[30]).max() <= 1
    assert not masks_of(subtractor, [frames[30]] * 10).any()


def shaking():
    clip = Clip(40).add_object(route(40, (10, 20, 60), (39, 140, 60)))
    return clip.move_camera(np.random.default_rng(0).uniform(-2, 2, (40, 2))).crop(4).film()


@pytest.mark.parametrize(
    "convert",
    [
        lambda frames: frames,
        lambda frames: frames.repeat(3, axis=1).repeat(3, axis=2),
        lambda frames: frames[..., :2] * np.uint16(3),
        lambda frames: shaking(),
    ],
    ids=["plain", "large", "channels", "shaking"],
)
def test_copies_and_pickles_go_on_with_the_same_masks(frames, convert):
    footage = convert(frames[:40])
    expected, subtractor = masks_of(Subtractor(), footage), Subtractor()
    assert expected[-1].any()
    for index, frame in enumerate(footage):  # before, during and after refits
        is_pickled = index % 2
        twin = pickle.loads(pickle.dumps(subtractor)) if is_pickled else copy.deepcopy(subtractor)
        assert np.array_equal(subtractor.apply(frame), expected[index])
        assert np.array_equal(twin.apply(frame), expected[index])
        subtractor = twin


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="has no fork")
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_child_that_is_forked_during_a_refit_gives_the_same_masks(frames, monkeypatch):
    expected, fit = masks_of(Subtractor(), frames), refitting.fit_scenes
    forking, context = threading.Event(), multiprocessing.get_context("fork")
    monkeypatch.setattr(refitting, "fit_scenes", lambda *given: forking.wait(60) and fit(*given))
    subtractor, count = Subtractor(), refitting.FIRST_FIT
    masks_of(subtractor, frames[:count])
    ours, theirs = context.Pipe()
    child = context.Process(target=lambda: theirs.send(masks_of(subtractor, frames[count:])))
    child.daemon = True
    forking.set()
    child.start()
    assert ours.poll(PATIENCE)
    assert np.array_equal(ours.recv(), expected[count:])
    assert np.array_equal(masks_of(subtractor, frames[count:]), expected[count:])
    child.join()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda frame: Subtractor(write="masks"), "has no 'write'"),
        (lambda frame: Subtractor(sensitivty=2), "did you mean 'sensitivity'"),
        (lambda frame: Subtractor().apply(None), "must be a numeric array"),
        (lambda frame: Subtractor().apply(frame.transpose(2, 0, 1)), "must be a numeric array"),
        (lambda frame: Subtractor().apply(frame, time="noon"), "number of seconds"),
        (lambda frame: Subtractor().apply(frame, learningRate="fast"), "number from 0 to 1"),
        (lambda frame: masks_of(Subtractor(), [frame, frame[:9]]), "one Subtractor for each"),
        (lambda frame: Subtractor().save("model.npz"), "before the first frame"),
    ],
)
def test_misuse_gets_one_line(frames, misuse, message):
    with pytest.raises(NiidmslError, match=message):
        misuse(frames[0])
