"""Objects that rest, are left and are taken away, on rough ground with planted masks."""

from dataclasses import dataclass

import cv2
import numpy as np
import pytest

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.frame import Frame, Interleaved
from niidmsl_cli.imaging.pose import STILL, Pose
from niidmsl_cli.imaging.resample import shrink
from niidmsl_cli.imaging.runs import find_runs
from tests.report.planted import observe
from tests.scene.synthetic import BLUE, DARK, RATE, SIZE, Clip, crossing, route

FORMAT = Format(*SIZE)
PLACE, BAG = (80, 88), (18, 14)
BAG_BOX = (72, 82, 16, 12)


@dataclass
class Separated:
    frame: Frame
    mask: np.ndarray
    ground: np.ndarray
    factor: int
    scene: int | None
    aim: Pose = STILL

    @property
    def runs(self):
        return find_runs(self.mask)

    @property
    def coarse_mask(self):
        return shrink(self.mask, self.factor)

    def coarse_background(self):
        return shrink(self.ground, self.factor).clip(0, 255).astype(np.uint8)

    def background(self):
        return FORMAT.picture(self.ground.clip(0, 255).astype(np.uint8))


def events(clip, ground=None, factor=1, rate=RATE, noise=2.0, scenes=None):
    ground = clip.scenery if ground is None else ground
    separations = (
        Separated(
            Frame(n, n / rate, Interleaved(pixels), FORMAT),
            mask * np.uint8(255),
            ground,
            factor,
            (scenes or {}).get(n, 1),
        )
        for n, (pixels, mask) in enumerate(zip(clip.film(noise), clip.truth, strict=True))
    )
    return observe(separations, format=FORMAT, factor=factor).events


def spans(found, kind):
    return [(event.start_frame, event.end_frame) for event in found if event.kind == kind]


def kinds(found):
    return [event.kind for event in found]


def lying(frames, first, last):
    return route(frames, (first, *PLACE), (last, *PLACE))


def drop(frames, last=None):
    """Someone brings a bag, puts it down at frame 40, and has left the view by frame 100."""
    walker = route(frames, (10, -10, 70), (40, 68, 70), (60, 68, 70), (100, 68, -21))
    bag = route(frames, (10, 2, 88), (40, *PLACE), (last or frames, *PLACE))
    return Clip(frames).add_object(bag, BAG, DARK).add_object(walker)


@pytest.mark.parametrize(("factor", "noise"), [(1, 2), (2, 2), (1, 12)])
def test_a_left_bag_is_one_event_and_does_not_join_later_visits(factor, noise):
    clip = drop(340).add_object(crossing(340, 170, 220, y=80), colour=BLUE)
    found = events(clip.add_object(crossing(340, 280, 320, y=25)), factor=factor, noise=noise)
    assert kinds(found) == ["motion", "left", "motion", "motion"]
    assert found[1].start_frame == pytest.approx(40, abs=6)
    assert found[1].box == pytest.approx(BAG_BOX, abs=1)
    assert (
        np.abs(np.subtract(spans(found, "motion"), [(10, 99), (171, 219), (281, 319)])).max() <= 2
    )
    thumbnail = cv2.imdecode(np.frombuffer(found[1].thumbnail, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert thumbnail[21:27, 20:28].mean(axis=(0, 1)) == pytest.approx(DARK, abs=20)


@pytest.mark.parametrize("noise", [2, 12])
def test_a_left_bag_that_is_carried_off_is_removed(noise):
    taker = route(300, (170, 175, 70), (200, 92, 70), (210, 92, 70), (240, 182, 70))
    carried = route(300, (211, 83, 88), (240, 170, 88))
    clip = drop(300, last=210).add_object(carried, BAG, DARK).add_object(taker, colour=BLUE)
    found = events(clip, noise=noise)
    assert kinds(found) == ["motion", "left", "motion", "removed"]
    assert found[3].start_frame == pytest.approx(210, abs=15)
    assert found[3].box == found[1].box


def test_a_bag_that_is_absorbed_into_the_background_is_not_removed():
    clip = drop(260)
    clip.truth[200:] = False
    assert kinds(events(clip)) == ["motion", "left"]


@pytest.mark.parametrize("change", ["exposure", "black", "grey", "cut"])
def test_a_change_of_the_whole_picture_does_not_disturb_a_left_bag(change):
    clip, scenes = drop(340), {}
    if change == "exposure":
        clip.frames[200:] *= 1.8
    else:
        clip.frames[200:230] = {"black": 0, "grey": 128, "cut": Clip(1, seed=5).scenery}[change]
        clip.truth[200:230] = False
        scenes = dict.fromkeys(range(200, 230), 2 if change == "cut" else None)
    assert kinds(events(clip, scenes=scenes)) == ["motion", "left"]


@pytest.mark.parametrize("factor", [1, 2])
def test_a_ghost_that_shows_for_one_second_is_a_removal(factor):
    clip = Clip(120).add_object(lying(120, 0, 49), BAG, DARK)
    ground, outline = clip.frames[0].copy(), clip.truth[0].copy()
    clip.truth[:] = False
    clip.truth[50:75] = outline
    (removal,) = [event for event in events(clip, ground, factor) if event.kind != "motion"]
    assert (removal.kind, removal.start_frame, removal.box) == ("removed", 50, BAG_BOX)


def test_a_ghost_is_found_although_its_taker_touches_it_for_most_of_its_life():
    taker = route(140, (20, 175, 70), (50, 92, 70), (60, 92, 70), (90, 182, 70))
    clip = Clip(140).add_object(lying(140, 0, 0), BAG, DARK)
    ground, outline = clip.frames[0].copy(), clip.truth[0].copy()
    bag = route(140, (0, *PLACE), (60, *PLACE), (90, 170, 88))
    clip = Clip(140).add_object(bag, BAG, DARK)
    clip.truth[:61] = False
    clip.add_object(taker, colour=BLUE).truth[61:91] |= outline
    found = events(clip, ground)
    assert kinds(found) == ["motion", "removed"]
    assert found[1].start_frame == pytest.approx(62, abs=6)
    assert found[1].box == pytest.approx(BAG_BOX, abs=2)


def test_an_object_that_was_there_from_the_start_is_no_event_until_it_goes():
    found = events(Clip(200).add_object(lying(200, 0, 150), BAG, DARK))
    assert kinds(found) == ["removed"]
    assert found[0].start_frame == pytest.approx(150, abs=6)


def test_a_walker_who_pauses_is_one_visit_and_leaves_nothing():
    path = route(260, (10, -5, 60), (40, 80, 60), (200, 80, 60), (230, 165, 60))
    found = events(Clip(260).add_object(path))
    assert (kinds(found), spans(found, "motion")) == (["motion"], [(10, 230)])


def test_someone_who_still_stands_when_the_footage_ends_is_not_left():
    path = route(200, (10, -5, 60), (40, 80, 60), (200, 80, 60))
    (visit,) = events(Clip(200).add_object(path, (16, 50)))
    assert visit.kind == "motion"
    assert visit.end_frame == pytest.approx(40 + 1.5 * RATE, abs=3)


def test_a_passer_by_does_not_join_the_visit_of_one_who_has_stopped():
    clip = Clip(260).add_object(route(260, (10, -5, 90), (40, 80, 90), (260, 80, 90)), (16, 50))
    found = events(clip.add_object(crossing(260, 180, 220, y=25), colour=BLUE))
    assert [(event.kind, event.track) for event in found] == [("motion", 1), ("motion", 2)]


def test_an_object_that_arrives_by_itself_and_stays_is_left():
    found = events(Clip(160).add_object(route(160, (10, -5, 60), (40, 80, 60), (160, 80, 60))))
    assert kinds(found) == ["motion", "left"]
    assert found[1].start_frame == pytest.approx(40, abs=6)


def test_someone_who_is_busy_on_one_spot_is_motion_throughout():
    clip = Clip(200).add_object(route(200, (10, 80, 60), (190, 80, 60)), (40, 60))
    hands = route(200, *((n, 72 + 16 * (n // 10 % 2), 60) for n in range(10, 200, 10)))
    found = events(clip.add_object(hands, (12, 20), BLUE))
    assert (kinds(found), spans(found, "motion")) == (["motion"], [(10, 190)])


def test_a_time_lapse_gives_the_same_kinds_of_event():
    found = events(drop(140), rate=1 / 300)
    assert [event.start_frame for event in found if event.kind == "left"] == [
        pytest.approx(40, abs=6)
    ]
    assert spans(found, "motion")[-1][1] == pytest.approx(99, abs=2)
