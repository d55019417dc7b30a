"""Which image of an OME-TIFF set a file holds, and where that image's planes are."""

import math
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
lazy import tifffile
lazy from tifffile import TiffFile

from niidmsl_cli.errors import InputError

OWN_FILE = ""
# Bounds the memory that a false count can take.
MOST_PLANES = 2_000_000


class Place(NamedTuple):
    file: str  # A name in the same folder, or OWN_FILE.
    page: int


class OmeImage:
    """The first image, such as a stage position, that has planes in this file.

    Every file of a set describes all of the set's images.
    """

    def __init__(self, file: TiffFile, identifier: str | None, root: ElementTree.Element) -> None:
        self._file, self._identifier, self._name = file, identifier, file.filename.casefold()
        images = root.findall("{*}Image/{*}Pixels")
        own = [pixels for pixels in images if OWN_FILE in self._files_of(pixels)]
        if not own and len(named := self._files_of(images[0])) == 1:
            # The file was renamed. Where each position has a file, they are all laid out alike.
            self._name = named.pop().casefold()
            own = [pixels for pixels in images if OWN_FILE in self._files_of(pixels)]
        self.pixels = (own or images)[0]
        self.images_in_file = len(own)
        self.files = self._files_of(self.pixels)
        sizes = {axis: int(self.pixels.get(f"Size{axis}", 1)) for axis in "TZC"}
        sizes["C"] = max(sizes["C"] // file.pages.first.samplesperpixel, 1)
        order = self.pixels.get("DimensionOrder", "XYCZT")[:1:-1]
        self.axes = [(axis, sizes[axis]) for axis in order]  # slowest first

    def places(self) -> dict[int, Place]:
        """By the planes' positions along `axes`. A plane that was never stored has none."""
        shape = [size for _, size in self.axes]
        places: dict[int, Place] = {}
        for data in self.pixels.findall("{*}TiffData"):
            with suppress(ValueError):  # ImageJ leaves entries for planes that were cropped away
                corner = [int(data.get(f"First{axis}", 0)) for axis, _ in self.axes]
                first, page = int(np.ravel_multi_index(corner, shape)), int(data.get("IFD", 0))
                stated = int(data.get("PlaneCount", data.get("NumPlanes", "IFD" in data.attrib)))
                file = self._file_of(data)
                count = min(stated or len(self._file.pages), math.prod(shape) - first, MOST_PLANES)
                places |= {first + step: Place(file, page + step) for step in range(count)}
        return places

    def _files_of(self, pixels: ElementTree.Element) -> set[str]:
        return set(map(self._file_of, pixels.findall("{*}TiffData")))

    def _file_of(self, data: ElementTree.Element) -> str:
        link = data.find("{*}UUID")
        if link is None or (self._identifier and link.text == self._identifier):
            return OWN_FILE
        name = link.get("FileName", OWN_FILE)
        return OWN_FILE if name.casefold() == self._name else name


def find_image(file: TiffFile) -> OmeImage | None:
    """None if the description cannot be read, or is in a companion file that is missing."""
    with suppress(ElementTree.ParseError, OSError):
        root = ElementTree.fromstring(file.pages.first.description)
        identifier = root.get("UUID")
        if (link := root.find("{*}BinaryOnly")) is not None:
            path = beside(Path(file.filehandle.path), link.get("MetadataFile", ""))
            is_tiff = "tif" in path.suffix.lower()
            text = tifffile.tiffcomment(path) if is_tiff else path.read_bytes()
            root = ElementTree.fromstring(text or "")
        if root.find("{*}Image/{*}Pixels") is not None:
            return OmeImage(file, identifier, root)
    return None


def beside(path: Path, name: str) -> Path:
    """Another file of the set."""
    if Path(name).name != name:
        raise InputError(f"{path}: names files in other folders; put them beside it")
    return path.parent / name
