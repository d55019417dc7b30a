import cv2
import numpy as np
import pytest

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.outputs.overlay import OverlayVideo
from niidmsl_cli.outputs.tables import BoxWriter
from niidmsl_cli.pipeline.sinks import with_hindsight
from tests.report.planted import BACKGROUND, FORMAT, observe, read_rows, separation
from tests.scene.synthetic import decode


def test_boxes_list_each_object_largest_first(tmp_path):
    frames = [
        separation(7, (3, 4, 3, 3), (20, 30, 10, 18), (60, 2, 1, 1)),
        separation(8),
        separation(9, (0, 0, 64, 48)),
    ]
    observe(frames, BoxWriter(tmp_path / "boxes.csv"), min_duration=0)
    rows = read_rows(tmp_path / "boxes.csv")
    assert ",".join(rows[0]) == "frame,time,object,x,y,width,height,area,cx,cy,track"
    assert [[float(cell) for cell in row.values()] for row in rows] == [
        [7, 0.28, 1, 20, 30, 10, 18, 180, 24.5, 38.5, 1],
        [7, 0.28, 2, 3, 4, 3, 3, 9, 4, 5, 2],
        [9, 0.36, 1, 0, 0, 64, 48, 3072, 31.5, 23.5, 3],
    ]


@pytest.mark.parametrize("density", [0.1, 0.35, 0.45, 0.6])
def test_boxes_of_tangled_masks_agree_with_labelling(tmp_path, density):
    tangle = separation(0)
    tangle.mask[np.random.default_rng(0).random(tangle.mask.shape) < density] = 255
    observe([tangle], BoxWriter(tmp_path / "boxes.csv"), min_area=1, min_duration=0)
    found = [
        [float(cell) for cell in row.values()][3:-1] for row in read_rows(tmp_path / "boxes.csv")
    ]
    _, _, boxes, centres = cv2.connectedComponentsWithStats(tangle.mask, connectivity=8)
    expected = np.hstack([boxes, centres])[1:].tolist()
    assert np.allclose(sorted(found), sorted(expected), atol=0.006)


@pytest.mark.parametrize("format", [FORMAT, Format(65, 49, channels=1)], ids=["colour", "odd grey"])
def test_the_overlay_outlines_objects_and_leaves_the_rest(tmp_path, format):
    frames = [separation(0, format=format), separation(1, (20, 10, 16, 20), format=format)]
    before = frames[1].frame.picture().y.copy()
    observe(frames, with_hindsight(OverlayVideo(tmp_path / "overlay.mp4", format)), format=format)
    empty, outlined = decode(tmp_path / "overlay.mp4", "rgb24").astype(int)

    assert np.abs(empty - BACKGROUND).max() < 5
    green = outlined[..., 1] - outlined[..., 0] > 100
    assert green[8:32, [18, 37]].all()
    assert green[[8, 31], 18:38].all()
    assert np.abs(outlined[14:26, 24:32] - 200).max() < 25
    assert np.abs(outlined[36:] - BACKGROUND).max() < 10
    assert np.array_equal(frames[1].frame.picture().y, before), "other outputs share the frame"


def test_the_overlay_numbers_an_object_from_its_first_frame(tmp_path):
    frames = [separation(n, *[(10 + 2 * n, 26, 8, 8)] * (n > 0)) for n in range(20)]
    observe(frames, with_hindsight(OverlayVideo(tmp_path / "overlay.mp4", FORMAT)))
    for n, picture in enumerate(decode(tmp_path / "overlay.mp4", "rgb24").astype(int)):
        above = picture[8:24, 10 + 2 * n : 20 + 2 * n]
        assert ((above[..., 1] - above[..., 0] > 100).sum() > 40) == (n > 0)
