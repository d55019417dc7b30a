"""Every flavour of TIFF gives the plain file's pixels, as a still and in a stack."""

import struct

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.images.stills import read_image
from niidmsl_cli.media.opening import open_source
from tests.media import clips

RGB = clips.scene(3)
GREY = RGB[..., :1]
DEEP = RGB * np.uint16(257)
ALPHA = clips.block_masks(3)[..., None]
PLANAR = {"photometric": "rgb", "planarconfig": "separate"}
WITH_ALPHA = {"extrasamples": ["unassalpha"]}
NEGATIVE = {"photometric": "miniswhite"}


def converted(mode):
    """By Pillow, which shares no code with the reader."""
    return np.array([Image.fromarray(frame).convert(mode) for frame in RGB])


# What is stored, how, what it shows, and the mean error that the conversions allow.
FLAVOURS = {
    "planar": (RGB.transpose(0, 3, 1, 2), PLANAR, RGB, 0),
    "planar 16-bit": (DEEP.transpose(0, 3, 1, 2), PLANAR, DEEP, 0),
    "big-endian tiles": (DEEP, {"byteorder": ">", "tile": (16, 16), "bigtiff": True}, DEEP, 0),
    "half floats": (RGB.astype(np.float16), {"photometric": "rgb"}, RGB, 0),
    "doubles": (RGB.astype(float), {"photometric": "rgb"}, RGB, 0),
    "32-bit": (GREY.astype(np.uint32), {}, GREY, 0),
    "negative": (255 - GREY, NEGATIVE, GREY, 0),
    "negative 16-bit": (~DEEP[..., :1], NEGATIVE, DEEP[..., :1], 0),
    "negative floats": (1 - GREY / np.float32(255), NEGATIVE, GREY / 255, 1e-6),
    "negative bits": (ALPHA == 0, NEGATIVE, ALPHA, 0),
    "alpha": (np.concatenate([RGB, ALPHA], 3), WITH_ALPHA, RGB, 0),
    "grey with alpha": (np.concatenate([GREY, ALPHA], 3), WITH_ALPHA, GREY, 0),
    "zstd": (RGB, {"compression": "zstd"}, RGB, 0),
    "lzma": (RGB, {"compression": "lzma"}, RGB, 0),
    "jpeg": (RGB, {"compression": "jpeg", "compressionargs": {"level": 95}}, RGB, 3),
    "ycbcr": (converted("YCbCr"), {"photometric": "ycbcr", "subsampling": (1, 1)}, RGB, 1.5),
    "cmyk": (converted("CMYK"), {"photometric": "separated"}, RGB, 0),
    "lab": (converted("LAB"), {"photometric": "cielab"}, RGB, 4),
}


def write_both(folder, stored, **options):
    """A folder of stills, and a stack."""
    (folder / "stills").mkdir()
    for number, image in enumerate(stored):
        tifffile.imwrite(folder / "stills" / f"{number}.tif", image.squeeze(), **options)
        tifffile.imwrite(folder / "stack.tif", image.squeeze(), append=True, **options)
    return folder / "stills", folder / "stack.tif"


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_flavour_gives_the_plain_pixels(tmp_path, flavour):
    stored, options, shown, tolerance = FLAVOURS[flavour]
    for path in write_both(tmp_path, stored, **options):
        source, pixels = clips.read_all(path, fps=25)
        assert clips.error(pixels, shown) <= tolerance
        assert not source.warnings


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied(tmp_path, orientation):
    image = Image.fromarray(RGB[0])
    image.getexif()[274] = orientation
    upright = np.array(ImageOps.exif_transpose(image))
    for path in write_both(tmp_path, RGB, extratags=[(274, "H", 1, orientation)]):
        assert np.array_equal(clips.read_all(path)[1][0], upright)


def write_strip(path, data, width, height, tags):
    """For layouts that tifffile does not write. Each tag has one or two 16-bit values."""
    tags = {256: [width], 257: [height], 273: [8], 278: [height], 279: [len(data)], **tags}
    entries = [
        struct.pack("<HHIHH", code, 3, len(values), *[*values, 0][:2])
        for code, values in sorted(tags.items())
    ]
    directory = struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4)
    path.write_bytes(b"II*\0" + struct.pack("<I", 8 + len(data)) + data + directory)
    return path


@pytest.mark.parametrize(
    "tags",
    [
        {258: [8], 262: [6], 277: [3], 530: [2, 2]},
        {258: [8], 262: [6], 277: [3], 530: [2, 1]},
        {258: [8], 262: [6], 277: [3]},
        {258: [1], 262: [0]},
    ],
    ids=str,
)
def test_packed_samples_agree_with_libtiff(tmp_path, tags):
    data = np.random.default_rng(0).integers(60, 200, 400, np.uint8).tobytes()
    path = write_strip(tmp_path / "a.tif", data, 15, 9, tags)
    expected = np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_ANYCOLOR))[:, :, ::-1]
    assert clips.error(read_image(path), expected) < 0.6


@pytest.mark.parametrize(
    ("bits", "data", "shown"), [(4, b"\x0f\x5a", [255, 0, 170, 85]), (12, b"\0\x0f\xff", [4095, 0])]
)
def test_negative_of_an_odd_depth(tmp_path, bits, data, shown):
    path = write_strip(tmp_path / "a.tif", data.ljust(4), len(shown), 1, {258: [bits], 262: [0]})
    assert read_image(path).ravel().tolist() == shown


def test_preview_before_the_image_is_passed_over(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(RGB[0, ::4, ::4], subfiletype=1)
        writer.write(RGB[0])
    assert np.array_equal(read_image(tmp_path / "a.tif"), RGB[0])


def test_unknown_colour_space_is_named(tmp_path):
    for path in write_both(tmp_path, RGB, photometric="itulab"):
        with pytest.raises(InputError, match="colour space ITULAB"):
            open_source(path)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("table", ["green", "inverted"])
def test_imagejs_look_up_table_is_only_for_display(tmp_path, dtype, table):
    values = np.random.default_rng(0).integers(30, 200, (4, 16, 24)).astype(dtype)
    green = np.outer([0, 257, 0], np.arange(256)).astype("u2")
    options = (
        {"extratags": [(320, "H", green.size, green.ravel(), True)]} if table == "green" else {}
    )
    for name, array in (("stack.tif", values), ("still.tif", values[0])):
        tifffile.imwrite(tmp_path / name, array, imagej=True, **options)
        with tifffile.TiffFile(tmp_path / name, mode="r+") as file:
            for page in file.pages:
                page.aspage().tags["PhotometricInterpretation"].overwrite(3 * (table == "green"))
    assert np.array_equal(clips.read_all(tmp_path / "stack.tif")[1][..., 0], values)
    assert np.array_equal(read_image(tmp_path / "still.tif"), values[0, :, :, None])
