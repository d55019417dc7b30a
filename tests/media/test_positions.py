"""A microscope's stage positions are never mixed."""

import json
import struct

import numpy as np
import pytest
import tifffile

from tests.media.test_channels import read

# (positions, frames, channels, height, width)
PLANES = np.random.default_rng(0).integers(0, 4000, (3, 5, 2, 16, 24)).astype("u2")
OME = '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">{}</OME>'


def acquire(folder, channels, names):
    """As Micro-Manager writes them: in the order taken, with an index map and one shared XML."""
    taken = {name: [] for name in names}
    images = [""] * len(names)
    for t, position, c in np.ndindex(5, len(names), channels):
        name = names[position]
        images[position] += (
            f'<TiffData FirstC="{c}" FirstT="{t}" FirstZ="0" IFD="{len(taken[name])}" '
            f'PlaneCount="1"><UUID FileName="{name}">urn:uuid:{name}</UUID></TiffData>'
        )
        taken[name].append((position, t, c))
    xml = "".join(
        f'<Image ID="Image:{n}"><Pixels DimensionOrder="XYCZT" Type="uint16" SizeX="24" '
        f'SizeY="16" SizeZ="1" SizeC="{channels}" SizeT="5" TimeIncrement="2">'
        f"{data}</Pixels></Image>"
        for n, data in enumerate(images)
    )
    summary = {"MicroManagerVersion": "2.0", "Frames": 5, "Slices": 1, "Channels": channels}
    for name, places in taken.items():
        write_stack(folder / name, places, OME.format(xml), summary | {"Positions": len(names)})
    return OME.format(xml)


def write_stack(path, places, xml, summary):
    text = json.dumps(summary).encode()
    with tifffile.TiffWriter(path, ome=False, shaped=False) as file:
        file.filehandle.write(bytes(256))  # for the header's own fields
        for place in places:
            tags = [(51123, "s", 0, '{"Camera": "test"}', False)]
            file.write(PLANES[place], description=xml, extratags=tags)
    with tifffile.TiffFile(path, is_ome=False) as file:
        offsets = [page.offset for page in file.pages]
    rows = [(c, 0, t, p, offset) for (p, t, c), offset in zip(places, offsets, strict=True)]
    with path.open("r+b") as file:
        end = file.seek(0, 2)
        file.write(struct.pack("<2I", 3453623, len(rows)) + np.array(rows, "<u4").tobytes())
        file.seek(8)
        file.write(struct.pack("<8I", 54773648, end, 483765892, 0, 99384722, 0, 2355492, len(text)))
        file.write(text)
    with tifffile.TiffFile(path) as file:
        assert file.is_mmstack


@pytest.mark.parametrize("channels", [1, 2])
def test_the_named_file_gives_its_own_position(tmp_path, channels):
    names = [f"run_MMStack_Pos{n}.ome.tif" for n in range(3)]
    acquire(tmp_path, channels, names)
    for position, name in enumerate(names):
        values, source = read(tmp_path / name)
        assert np.array_equal(values, PLANES[position, :, :channels])
        assert source.warnings == []
    renamed = (tmp_path / names[2]).rename(tmp_path / "treated.ome.tif")
    assert np.array_equal(read(renamed)[0], PLANES[2, :, :channels])


@pytest.mark.parametrize("channels", [1, 2])
def test_of_positions_in_one_file_the_first_is_read_with_a_warning(tmp_path, channels):
    acquire(tmp_path, channels, ["run_MMStack.ome.tif"] * 3)
    values, source = read(tmp_path / "run_MMStack.ome.tif")
    assert np.array_equal(values, PLANES[0, :, :channels])
    assert not source.damaged
    (warning,) = source.warnings
    assert "several images" in warning


def test_the_description_may_be_in_a_companion_file(tmp_path):
    (tmp_path / "run.companion.ome").write_text(acquire(tmp_path, 2, ["a.ome.tif", "b.ome.tif"]))
    link = OME.format('<BinaryOnly MetadataFile="run.companion.ome" UUID="urn:uuid:0"/>')
    tifffile.tiffcomment(tmp_path / "b.ome.tif", link)
    assert np.array_equal(read(tmp_path / "b.ome.tif")[0], PLANES[1])


@pytest.mark.parametrize(
    ("images", "axes", "warning"),
    [(PLANES[:, :, 0], "TYX", "read the first"), (PLANES[0, :, 0], "YX", "took them for frames")],
)
def test_single_channel_images_are_joined_only_if_each_is_one_plane(
    tmp_path, images, axes, warning
):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for image in images:
            file.write(image, photometric="minisblack", metadata={"axes": axes})
    values, source = read(tmp_path / "a.ome.tif", fps=1)
    assert np.array_equal(values, PLANES[0, :, :1])
    assert [one.endswith(warning) for one in source.warnings] == [True]
