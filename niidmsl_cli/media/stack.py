"""TIFF stacks."""

import json
import math
import re
import threading
from pathlib import Path

import numpy as np
import tifffile

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.images import ImageSequence
from niidmsl_cli.media.limits import check_stored_size
from niidmsl_cli.media.stills import as_samples
from niidmsl_cli.media.tiff import decoding_errors, read_page


class TiffStack(ImageSequence):
    """One frame per page, in any compression that imagecodecs decodes.

    tifffile and its codecs raise all kinds of exception on damaged files, so all are caught.
    """

    def __init__(
        self, name: str, path: Path, fps: float | None, first_frame: int, scale: float
    ) -> None:
        super().__init__(name, str(path))
        self._lock = threading.Lock()
        self._file_name = path.name
        try:
            self._file = tifffile.TiffFile(path, is_ome=False)
        except Exception as error:
            raise InputError(f"{path}: is damaged or not a TIFF file") from error
        try:
            self._open(first_frame + np.arange(self._count_frames()), fps, scale)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._file.close()

    def place_of(self, number: int, time: float) -> tuple[str, float]:
        return self._file_name, time

    def _count_frames(self) -> int:
        try:
            first = self._file.pages.first
            self._pages = [
                index for index, page in enumerate(self._file.pages) if not page.aspage().is_reduced
            ]
            axes = [size for size in self._stated_axes() if size > 1]
            ends_cleanly = self._ends_cleanly()
            width, height = int(first.imagewidth), int(first.imagelength)
        except Exception as error:
            raise InputError(f"{self.label}: is a damaged TIFF file") from error
        check_stored_size(self.label, width, height)
        if not first.nbytes:
            raise InputError(f"{self.label}: is a damaged TIFF file")
        if len(axes) > 1:
            raise InputError(
                f"{self.label}: is a hyperstack of {' x '.join(map(str, axes))} images; "
                "save one channel and one slice as a stack"
            )
        promised = math.prod(axes)
        # A stack past 4 GB, or one cut short, may describe only its first image; the rest follow.
        self._contiguous = len(self._pages) == 1 and promised > 1 and first.is_final
        count = len(self._pages)
        if self._contiguous:
            stored = (self._file.filehandle.size - first.dataoffsets[0]) // first.nbytes
            count = min(promised, stored)
        if count < promised or not (ends_cleanly or self._contiguous):
            self.damaged = self.is_incomplete = True
            self._warn("end", f"the file is cut short; everything after {count} frames is missing")
        return count

    def _stated_axes(self) -> list[int]:
        """How many images the description promises along time, depth and channels."""
        first = self._file.pages.first
        if first.is_imagej:
            stated = self._file.imagej_metadata or {}
            axes = [stated[axis] for axis in ("frames", "slices", "channels") if axis in stated]
            return axes or [stated.get("images", 1)]
        if first.is_ome:
            sizes = dict(re.findall(r'Size([TZC])="([0-9]+)"', first.description)[:3])
            channels = int(sizes.get("C", 1)) // first.samplesperpixel
            # Time is left out when it is alone: the other frames may be in other files.
            others = [int(sizes.get("Z", 1)), channels]
            return [int(sizes.get("T", 1)), *others] if max(others) > 1 else []
        if first.is_shaped and first.description.startswith("{"):
            shape = [size for size in json.loads(first.description)["shape"] if size > 1]
            return shape[: len(shape) - sum(size > 1 for size in first.shape)]
        return []

    def _ends_cleanly(self) -> bool:
        """Whether the last page says that it is the last. tifffile only logs a broken chain."""
        size = self._file.tiff.offsetsize
        self._file.filehandle.seek(self._file.pages.next_page_offset or 0)
        return self._file.filehandle.read(size) == bytes(size)

    def _image(self, index: int) -> np.ndarray:
        with self._lock, decoding_errors(f"{self.label}, page {index}"):
            if self._contiguous:
                return as_samples(read_page(self._file.pages.first, following=index))
            return as_samples(read_page(self._file.pages[self._pages[index]].aspage()))
