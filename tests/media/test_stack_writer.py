"""Stacks are classic TIFF wherever they fit, since plain ImageJ reads no other."""

import numpy as np
import pytest
import tifffile

from niidmsl_cli.errors import OutputError
from niidmsl_cli.media.write import ome
from tests.conftest import file_size_limit

VALUES = np.random.default_rng(0).random((6, 2, 64, 96), np.float32) * 1000


def write(path, frames, most_frames):
    writer = ome.OmeWriter(path, ["a", "b"], 0.5, None, most_frames)
    for planes in frames:
        writer.write(planes)
    writer.close()


def assert_holds(path, frames, is_big):
    with tifffile.TiffFile(path) as file:
        assert (file.is_bigtiff, file.series[0].axes) == (is_big, "TCYX")
        assert np.array_equal(file.asarray(), frames)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("dtype", ["f4", "u4"])
@pytest.mark.parametrize("most_frames", [6, 10**6, None])
@pytest.mark.parametrize("fits", [True, False])
def test_only_a_stack_that_needs_it_is_bigtiff(tmp_path, monkeypatch, dtype, most_frames, fits):
    if not fits:
        monkeypatch.setattr(ome, "CLASSIC_CAPACITY", 50_000)
    write(tmp_path / "a.tif", VALUES.astype(dtype), most_frames)
    assert_holds(tmp_path / "a.tif", VALUES.astype(dtype), is_big=not fits)


def test_without_room_for_a_copy_a_streams_stack_stays_whole(tmp_path):
    (tmp_path / ".a.tif").symlink_to("/dev/full")
    write(tmp_path / "a.tif", VALUES, None)
    assert_holds(tmp_path / "a.tif", VALUES, is_big=True)


def test_a_disk_that_fills_in_mid_frame_is_named_as_the_cause(tmp_path):
    with file_size_limit(40_000), pytest.raises(OutputError, match=r"a\.tif: File too large"):
        write(tmp_path / "a.tif", VALUES, 6)
