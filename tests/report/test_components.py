from dataclasses import replace

import cv2
import numpy as np
import pytest

from niidmsl_cli.outputs.components import ComponentMaps, ComponentVideos, split
from tests.report.planted import BACKGROUND, FORMAT, feed, separation
from tests.scene.synthetic import decode

ON_OBJECT, ON_GROUND = (15, 15), (40, 50)


def red_object(number, side):
    """Off by 75 in red alone (1.5 wide deviations), on ground that is off by 3 (1.5 narrow)."""
    colour = (BACKGROUND + 75, BACKGROUND, BACKGROUND)
    return separation(number, (10, 10, side, side), colour=colour, ground=BACKGROUND - 3)


def test_maps_split_the_busiest_frames_between_noise_and_objects(tmp_path):
    frames = [red_object(number, side) for number, side in enumerate([0, 12, 11, 0, 10, 9])]
    feed(ComponentMaps(tmp_path, FORMAT, len(frames)), [replace(f, views="RGB") for f in frames])
    maps = {path.stem: cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in tmp_path.iterdir()}
    assert set(maps) == {
        f"frame{number:06}_{view}_component{index}"
        for number in (1, 4)
        for view in "RGB"
        for index in (1, 2)
    }
    narrow, wide = (maps[f"frame000001_R_component{index}"].astype(int) for index in (1, 2))
    assert (narrow[ON_OBJECT], narrow[ON_GROUND]) == pytest.approx((0, 190), abs=3)
    assert (wide[ON_OBJECT], wide[ON_GROUND]) == pytest.approx((191, 0), abs=3)
    assert maps["frame000001_G_component2"][ON_OBJECT] == 0
    assert not np.array_equal(narrow[FORMAT.height :], wide[FORMAT.height :]), "labels differ"


def test_variances_of_deep_footage_are_in_its_own_units():
    deep = replace(FORMAT, levels=(7000.0, 7510.0))
    assert [(part.number, part.variance) for part, _ in split(separation(0), deep)] == [
        (1, 16),
        (2, 10_000),
    ]


def test_each_component_gets_a_video_of_every_frame(tmp_path):
    frames = [red_object(number, 12 * (number == 2)) for number in range(4)]
    feed(ComponentVideos(tmp_path, FORMAT), frames)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["component1.mp4", "component2.mp4"]
    wide = decode(tmp_path / "component2.mp4", "gray")
    assert wide[:, *ON_OBJECT].tolist() == pytest.approx([0, 0, 191, 0], abs=8)
