"""TIFF stacks and hyperstacks."""

import math
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.channels import split
from niidmsl_cli.imaging.frame import as_samples
from niidmsl_cli.media import listing
from niidmsl_cli.media.images.hyperstack import Plane, chosen_planes, describe
from niidmsl_cli.media.images.ome import OWN_FILE, OmeImage, Place, beside
from niidmsl_cli.media.images.sequence import ImageSequence
from niidmsl_cli.media.images.tiff import decoding_errors, read_page
from niidmsl_cli.media.limits import check_stored_size

# Each is a view with a model of its own. A file that claims more has other axes than it seems to.
MOST_CHANNELS = 256


class TiffStack(ImageSequence):
    """One stack, or a stack for each channel."""

    def __init__(
        self,
        name: str,
        label: str,
        paths: Sequence[Path],
        fps: float | None,
        first_frame: int,
        scale: float,
        plane: Plane = None,
    ) -> None:
        super().__init__(name, label)
        self._file_name = paths[0].name
        tags = listing.by_tag([path.name for path in paths], listing.CHANNEL_TAG)
        order = [name for names in tags.values() for name in names]
        paths = sorted(paths, key=lambda path: order.index(path.name)) if paths[1:] else paths
        with ExitStack() as opened:
            self._stacks = [opened.enter_context(closing(_Stack(one, plane))) for one in paths]
            first = self._stacks[0]
            if first.is_whole_set:
                paths, self._stacks = paths[:1], [first]
            if first.doubt:
                self._warn("layout", first.doubt)
            lengths = [stack.frames for stack in self._stacks]
            if min(lengths) < max(lengths) or any(stack.is_cut for stack in self._stacks):
                self.damaged = self.is_incomplete = True
                missing = f"everything after {min(lengths)} frames is missing"
                self._warn("end", f"{'a' if paths[1:] else 'the'} file is cut short; {missing}")
            stated = replace(first.stated, names=list(tags)) if paths[1:] else first.stated
            self._open(first_frame + np.arange(min(lengths)), fps, scale, stated)
            self._opened = opened.pop_all()

    def close(self) -> None:
        self._opened.close()

    def place_of(self, number: int, time: float) -> tuple[str, float]:
        return self._file_name, time

    def _images(self, index: int) -> list[np.ndarray]:
        channels = (planes for stack in self._stacks for planes in stack.read(index))
        return [self._projected(index, planes) for planes in channels]


class _Stack:
    """A file's pages by time, depth and channel, in any compression that imagecodecs decodes.

    tifffile and its codecs raise all kinds of exception on damaged files, so all are caught.
    """

    def __init__(self, path: Path, plane: Plane) -> None:
        listing.check_file(path)
        self._label, self._lock = str(path), threading.Lock()
        self.doubt: str | None = None
        self._others: dict[str, tifffile.TiffFile] = {}  # of its OME set, open only while read
        self._path = path
        try:
            self._file = tifffile.TiffFile(path, is_ome=False)
        except Exception as error:
            raise InputError(f"{path}: is damaged or not a TIFF file") from error
        try:
            self._survey(path, plane)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._file.close()

    @property
    def is_whole_set(self) -> bool:
        """Whether it also reads the other files of its acquisition."""
        return any(place.file != OWN_FILE for place in self._places.values())

    def read(self, frame: int) -> list[list[np.ndarray]]:
        """The chosen planes of each channel."""
        start = frame * self._steps["T"]
        channels: list[list[np.ndarray]] = []
        for channel in range(self._channels):
            first = start + channel * self._steps["C"]
            pages = [self._page(first + plane * self._steps["Z"]) for plane in self._planes]
            if self.stated.has_sample_channels:
                channels += map(list, zip(*map(split, pages), strict=True))
            else:
                channels.append(list(map(as_samples, pages)))
        return channels

    def _survey(self, path: Path, plane: Plane) -> None:
        try:
            first = self._file.pages.first
            pages = [
                index for index, page in enumerate(self._file.pages) if not page.aspage().is_reduced
            ]
            self.stated = describe(self._file)
            axes = [(axis, int(size)) for axis, size in self.stated.axes if size > 1]
            ends_cleanly = self._ends_cleanly()
            width, height = int(first.imagewidth), int(first.imagelength)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{path}: is a damaged TIFF file") from error
        check_stored_size(self._label, width, height)
        if not first.nbytes:
            raise InputError(f"{path}: is a damaged TIFF file")
        # Some programs call a plain stack's pages channels, but they give them no names.
        if [axis for axis, _ in axes] == ["C"] and any(self.stated.names):
            raise InputError(f"{path}: has only one frame, of {axes[0][1]} channels")
        self._places = dict(enumerate(Place(OWN_FILE, page) for page in pages))
        if image := self.stated.ome:
            self._follow_ome(image, len(axes))
            if len(axes) < 2 and image.images_in_file < 2:
                axes = []  # the other frames may be in other files
        promised = math.prod(size for _, size in axes)
        # A stack past 4 GB, or one cut short, may describe only its first image; the rest follow.
        self._contiguous = len(pages) == 1 and promised > 1 and first.is_final and not image
        stored = max(self._places, default=-1) + 1
        if self._contiguous:
            following = (self._file.filehandle.size - first.dataoffsets[0]) // first.nbytes
            stored = min(promised, following)
        self.is_cut = stored < promised or not (ends_cleanly or self._contiguous)
        self._lay_out(axes, stored, plane)

    def _follow_ome(self, image: OmeImage, axes: int) -> None:
        """OME says where each plane is, which may be in any order and in other files."""
        if image.images_in_file > 1 and not axes:
            self.doubt = "holds several images of one plane each; took them for frames"
            return
        if image.images_in_file > 1:
            self.doubt = "holds several images, such as positions; read the first"
        elif axes < 2 or not image.files:
            return
        for name in image.files:
            beside(self._path, name)
        pages, places = len(self._file.pages), sorted(image.places().items())
        self._places = {n: one for n, one in places if one.file != OWN_FILE or one.page < pages}

    def _lay_out(self, axes: list[tuple[str, int]], stored: int, plane: Plane) -> None:
        names, sizes = "".join(axis for axis, _ in axes), [size for _, size in axes]
        if len(axes) < 2:  # programs call a plain stack's one axis anything
            names, sizes = "T", [stored]
        elif "T" not in names:
            if names == "QQ" and sizes[0] > sizes[1]:
                names, self.doubt = (
                    "TC",
                    "its axes have no names; took them for time, then channels",
                )
            else:
                names = names.replace("Q" if "Q" in names else "Z", "T")
        size = dict.fromkeys("TZC", 1) | dict(zip(names, sizes, strict=True))
        if "Q" in names or len(set(names)) < len(names) or size["C"] > MOST_CHANNELS:
            raise InputError(
                f"{self._label}: is a hyperstack of {' x '.join(map(str, sizes))} images whose "
                "axes are unclear; save it as ImageJ or OME-TIFF with time, depth and channels"
            )
        self._steps = dict.fromkeys("TZC", 0)
        self._steps |= {axis: math.prod(sizes[n + 1 :]) for n, axis in enumerate(names)}
        self._channels = size["C"]
        self._planes = chosen_planes(self._label, min(size["Z"], max(stored, 2)), plane)
        last = (self._channels - 1) * self._steps["C"] + self._planes[-1] * self._steps["Z"]
        self.frames = min(size["T"], max(-((last - stored) // self._steps["T"]), 0))

    def _ends_cleanly(self) -> bool:
        """Whether the last page says that it is the last. tifffile only logs a broken chain."""
        size = self._file.tiff.offsetsize
        self._file.filehandle.seek(self._file.pages.next_page_offset or 0)
        return self._file.filehandle.read(size) == bytes(size)

    def _page(self, index: int) -> np.ndarray:
        with self._lock, decoding_errors(f"{self._label}, page {index}"):
            if self._contiguous:
                return read_page(self._file.pages.first, following=index)
            place = self._places.get(index)
            if place and place.file == OWN_FILE:
                return read_page(self._file.pages[place.page].aspage())
            if not (place and (path := beside(self._path, place.file)).is_file()):
                raise InputError(f"{self._label}: page {index} or its file is missing")
            if place.file not in self._others:
                self._others[place.file] = tifffile.TiffFile(path, is_ome=False)
            with closing((other := self._others[place.file]).filehandle):
                other.filehandle.open()
                return read_page(other.pages[place.page].aspage())
