"""Every way to store several channels gives the same channels, and none passes for a frame."""

import numpy as np
import pytest
import tifffile

from niidmsl_cli.errors import InputError, UsageError
from niidmsl_cli.media.opening import open_source

RANGES = np.array([300, 60000, 4000, 900, 20000])
# (frames, depth, channels, height, width)
DEEP = (np.random.default_rng(0).random((6, 3, 5, 16, 24)) * RANGES[:, None, None]).astype("u2")


def read(given, **options):
    """(frames, channels, height, width), and the source."""
    with open_source(given, **options) as source:
        frames = source.read(range(len(source.numbers)))
        return np.array([[s.pixels()[..., 0] for s in f.sensors] for f in frames]), source


def write(path, array, axes, kind="ome", **metadata):
    options = {} if kind == "shaped" else {kind: True}
    tifffile.imwrite(
        path, array, photometric="minisblack", metadata={"axes": axes, **metadata}, **options
    )
    return path


@pytest.mark.parametrize("count", [2, 3, 4, 5])
@pytest.mark.parametrize("kind", ["imagej", "ome", "shaped", "array"])
def test_each_channel_keeps_its_values_and_has_its_own_levels(tmp_path, kind, count):
    stack = DEEP[:, 0, :count]
    is_array = kind == "array"
    given = np.moveaxis(stack, 1, 3) if is_array else write(tmp_path / "a.tif", stack, "TCYX", kind)
    values, source = read(given)
    assert np.array_equal(values, stack)
    assert list(source.format.views) == [f"c{n + 1}" for n in range(count)]
    whites = np.array([view.levels[1] for view in source.format.sensors])
    assert np.all((whites > 0.7 * RANGES[:count]) & (whites < 4 * RANGES[:count]))


@pytest.mark.parametrize("axes", ["TZCYX", "CZTYX", "ZTCYX", "TCZYX"])
def test_ome_axes_in_any_order_and_a_plane(tmp_path, axes):
    path = write(tmp_path / "a.ome.tif", DEEP.transpose(["TZCYX".index(a) for a in axes]), axes)
    assert np.array_equal(read(path, plane=2)[0], DEEP[:, 1])
    assert np.array_equal(read(path, plane="max")[0], DEEP.max(axis=1))
    for plane in (None, 4):
        with pytest.raises(UsageError, match="--plane 1 to --plane 3"):
            open_source(path, plane=plane)


def test_slices_without_time_are_frames(tmp_path):
    path = write(tmp_path / "a.tif", DEEP[:, 0], "ZCYX", "imagej")
    assert np.array_equal(read(path)[0], DEEP[:, 0])


def test_channels_as_samples_of_a_pixel(tmp_path):
    stack = np.moveaxis(DEEP[:, 0, :2], 1, 3)
    tifffile.imwrite(tmp_path / "a.tif", stack, photometric="minisblack", planarconfig="contig")
    assert np.array_equal(read(tmp_path / "a.tif")[0], DEEP[:, 0, :2])


def test_unnamed_axes_are_guessed_aloud_or_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DEEP[:, 0, :2], photometric="minisblack")
    values, source = read(tmp_path / "a.tif", fps=1)
    assert np.array_equal(values, DEEP[:, 0, :2])
    assert "time, then channels" in source.warnings[0]
    tifffile.imwrite(tmp_path / "b.tif", DEEP, photometric="minisblack")
    with pytest.raises(InputError, match="axes are unclear"):
        open_source(tmp_path / "b.tif")


def test_calibration_comes_from_the_file(tmp_path):
    stack, imagej = DEEP[:, 0, :2], {"axes": "TCYX", "finterval": 2, "tunit": "min", "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, resolution=(4, 2), metadata=imagej)
    sizes = {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5}
    names = {"Name": ["DAPI", "../GFP 488"]}
    write(tmp_path / "b.tif", stack, "TCYX", TimeIncrement=120, Channel=names, **sizes)
    times = {"DeltaT": [n // 2 * 120e3 for n in range(12)], "DeltaTUnit": ["ms"] * 12}
    write(tmp_path / "c.tif", stack, "TCYX", Plane=times, **sizes)
    for name in "abc":
        source = read(tmp_path / f"{name}.tif")[1]
        assert (source.times[1], source.warnings) == (pytest.approx(120), [])
        assert source.format.pixel_size == pytest.approx((0.25, 0.5))
    source = read(tmp_path / "b.tif", fps=10, scale=0.5)[1]
    assert list(source.format.views) == ["DAPI", "GFP_488"]
    assert (source.times[1], *source.format.pixel_size) == pytest.approx((0.1, 0.5, 1))


@pytest.mark.parametrize(
    "name", ["t{t:03}_c{c}.tif", "ch{c:02}_t{t}.tif", "x_w{c}{dye}_t{t}.TIF", "t{t}z{z}c{c}.tif"]
)
def test_a_file_for_each_frame_and_channel(tmp_path, name):
    for t, z, c in np.ndindex(6, 3 if "{z}" in name else 1, 2):
        path = tmp_path / name.format(t=t, z=z, c=c, dye=["DAPI", "GFP"][c])
        tifffile.imwrite(path, DEEP[t, z, c])
    values, source = read(tmp_path, plane=1, fps=1)
    assert np.array_equal(values, DEEP[:, 0, :2])
    assert (source.numbers.tolist(), source.warnings) == (list(range(6)), [])
    (tmp_path / name.format(t=5, z=0, c=1, dye="GFP")).unlink()
    values, source = read(tmp_path, plane=1)
    assert np.array_equal(values, DEEP[:5, 0, :2])
    assert source.damaged


@pytest.mark.parametrize("name", ["c{t}.tif", "ch01_{t}.tif", "z{t}.tif", "c{half}_{t}.tif"])
def test_other_numbers_in_names_are_no_channels(tmp_path, name):
    for t in range(6):
        tifffile.imwrite(tmp_path / name.format(t=t, half=t // 3), DEEP[t, 0, 0])
    assert np.array_equal(read(tmp_path)[0], DEEP[:, 0, :1])


def test_a_stack_for_each_channel(tmp_path):
    paths = [
        write(tmp_path / f"C{c + 1}-cells.tif", DEEP[:, 0, c], "TYX", "imagej") for c in (1, 0)
    ]
    for given in (tmp_path, tuple(paths)):
        assert np.array_equal(read(given)[0], DEEP[:, 0, :2])


def test_ome_channels_in_other_files(tmp_path):
    data = "".join(
        f'<TiffData FirstC="{c}" FirstT="{t}" IFD="{t}" PlaneCount="1">'
        f'<UUID FileName="c{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>'
        for c, t in np.ndindex(2, 6)
    )
    for c in range(2):
        xml = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{c}"><Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" '
            f'Type="uint16" SizeX="24" SizeY="16" SizeZ="1" SizeC="2" SizeT="6">{data}</Pixels>'
            "</Image></OME>"
        )
        path = tmp_path / f"c{c}.ome.tif"
        tifffile.imwrite(path, DEEP[:, 0, c], description=xml, metadata=None, ome=False)
    for given in (path, tmp_path):
        assert np.array_equal(read(given)[0], DEEP[:, 0, :2])
    tifffile.tiffcomment(path, xml.replace('"c0.', '"../c0.'))
    with pytest.raises(InputError, match="other folders"):
        open_source(path)


def test_the_channels_of_one_picture_are_no_frames(tmp_path):
    write(tmp_path / "a.tif", DEEP[0, 0, :2], "CYX", Channel={"Name": ["DAPI", "GFP"]})
    with pytest.raises(InputError, match="only one frame, of 2 channels"):
        open_source(tmp_path / "a.tif")


def test_a_hyperstack_cut_short_keeps_its_whole_frames(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, DEEP[:, 0, :2], imagej=True, truncate=True, metadata={"axes": "TCYX"})
    path.write_bytes(path.read_bytes()[: -3 * DEEP[0, 0, 0].nbytes])
    values, source = read(path)
    assert np.array_equal(values, DEEP[:4, 0, :2])
    assert source.damaged


def test_colour_arrays_stay_pictures_and_channels_come_last():
    rgb = np.random.default_rng(0).integers(0, 256, (6, 16, 24, 3), np.uint8)
    rgba = np.concatenate([rgb, np.full((6, 16, 24, 1), 255, np.uint8)], axis=3)
    for frames in (rgb, rgba, rgb * np.uint16(257), rgba * np.uint16(257)):
        assert not open_source(frames).format.views
    with pytest.raises(InputError, match="height, width, channels"):
        open_source(DEEP[:, 0])
