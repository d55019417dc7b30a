"""What is learnt from, and what counts as time: gaps, time-lapses and short selections."""

import numpy as np
import pytest

from niidmsl_cli import Subtractor, subtract_background
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.pipeline.cameras import new_camera
from niidmsl_cli.pipeline.sample_choice import choose_sample
from tests.data import DATA, needs_data
from tests.pipeline.footage import f_measure, write_images, write_video
from tests.scene.synthetic import Clip, route, scenery

SMALL = (96, 72)
STAY = {"start": 60, "end": 99}


def visitor(frames, arrives, leaves, seed=0):
    stops = (arrives - 10, -12, 36), (arrives, 48, 36), (leaves, 48, 36), (leaves + 10, 108, 36)
    return Clip(frames, SMALL, seed).add_object(route(frames, *stops), (16, 28))


def masks(footage, **options):
    return subtract_background(footage, **options).cameras[0].masks > 0


@pytest.mark.parametrize("online", [False, True])
def test_clips_an_hour_apart_give_the_masks_of_clips_that_touch(tmp_path, online):
    clip = visitor(300, 30, 200)
    for folder, apart in (("touching", 2), ("apart", 3600)):
        for index, part in enumerate(np.split(clip.film(), 6)):
            hours, seconds = divmod(index * apart, 3600)
            write_video(tmp_path / folder / f"cam_20260314_{8 + hours:02}00{seconds:02}.mkv", part)
    found = masks(tmp_path / "apart", online=online)
    assert f_measure(found, clip.truth) > 0.95
    assert np.array_equal(found, masks(tmp_path / "touching", online=online))


@pytest.mark.parametrize(
    ("times", "absorb_after", "marked"),
    [
        (np.arange(90) * 600.0, "5h", range(30, 50)),
        (np.arange(90) // 3 * 7200.0 + np.arange(90) % 3, "5m", [75]),
    ],
    ids=["a time-lapse", "bursts of stills"],
)
def test_absorption_counts_recorded_time(frames, times, absorb_after, marked):
    subtractor = Subtractor(absorb_after=absorb_after)
    footage = [*frames[:15], *[frames[30]] * 75]
    found = [subtractor.apply(one, time=t).any() for one, t in zip(footage, times, strict=True)]
    assert sum(found) in marked


@pytest.mark.parametrize(("arrives", "leaves"), [(50, 110), (50, 200), (0, 110)])
def test_whoever_stands_through_a_selection_is_found(arrives, leaves):
    clip = visitor(160, arrives, leaves)
    assert f_measure(masks(clip.film(), **STAY), clip.truth[60:100]) > 0.95


def test_each_camera_learns_from_its_own_surroundings():
    clips = visitor(160, 50, 110), visitor(100, 50, 110, seed=1)
    result = subtract_background([clip.film() for clip in clips], step=2, **STAY)
    for camera, clip in zip(result.cameras, clips, strict=True):
        assert f_measure(camera.masks > 0, clip.truth[60:100:2]) > 0.95


def test_other_scenes_and_lights_outside_the_selection_are_not_learnt():
    clip = visitor(160, 50, 200)
    clip.frames[:20] *= 0.2
    clip.frames[100:] = scenery(SMALL, 7)
    result = subtract_background(clip.film(), **STAY)
    assert f_measure(result.cameras[0].masks > 0, clip.truth[60:100]) > 0.95
    assert np.abs(result.cameras[0].background - clip.scenery).mean() < 2


def test_the_paper_keeps_to_the_selection():
    footage = visitor(160, 70, 80).film()
    alone = masks(footage[60:100], paper=True, rank=1)
    assert alone.any()
    assert np.array_equal(masks(footage, paper=True, rank=1, **STAY), alone)


def test_damage_outside_the_selection_is_not_reported(tmp_path):
    folder = write_images(tmp_path / "in", visitor(60, 20, 50).film())
    for path in sorted(folder.iterdir())[5:10]:
        path.write_bytes(path.read_bytes()[:100])
    assert subtract_background(folder, start=25, end=45).report["status"] == "complete"
    assert subtract_background(folder, start=8, end=45).report["status"] == "partial"


def test_a_selection_in_a_long_recording_draws_on_five_minutes():
    source = open_source(np.broadcast_to(np.uint8(0), (86_400, 8, 8)), fps=1)
    camera = new_camera(source, Settings())
    camera.selected = np.arange(40_000, 40_100)
    (positions,), is_selected = choose_sample([camera], camera.settings)
    assert (positions[0], positions[-1]) == (39_900, 40_199)
    assert (len(positions), is_selected.sum()) == (128, 64)


@needs_data
def test_people_who_stand_in_the_square_are_not_its_background():
    video = DATA / "multicam/campus4/campus4-c1.mp4"
    whole = masks(video, step=10)
    assert f_measure(masks(video, start=700, end=1199, step=10), whole[70:120]) > 0.95
