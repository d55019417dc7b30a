"""Writing OME-TIFF stacks a frame at a time."""

import math
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from niidmsl_cli.media.images.stills import writing

# Bytes. Classic TIFF has offsets of 32 bits, and the description needs room after the pixels.
CLASSIC_CAPACITY = 2**32 - 2**26
PAGE_OVERHEAD = 1024


class OmeWriter:
    """A TIFF with axes TCYX. It is described on closing, when its length is known.

    Plain ImageJ cannot read BigTIFF, so that is used only while the frames might not fit otherwise.
    `interval` is in seconds, and `pixel_size` in micrometres across and down.
    """

    def __init__(
        self,
        path: Path,
        channels: Sequence[str],
        interval: float | None,
        pixel_size: tuple[float, float] | None,
        most_frames: int | None,
    ) -> None:
        self._path, self._frames, self._most_frames = path, 0, most_frames
        self._file: tifffile.TiffWriter | None = None
        self._is_big = True
        self._latest: np.ndarray | None = None
        self._metadata: dict[str, Any] = {"Name": path.stem, "Channel": {"Name": list(channels)}}
        if interval:
            self._metadata |= {"TimeIncrement": interval, "TimeIncrementUnit": "s"}
        for axis, size in zip("XY", pixel_size or (), strict=False):
            self._metadata |= {f"PhysicalSize{axis}": size, f"PhysicalSize{axis}Unit": "µm"}

    def write(self, planes: np.ndarray) -> None:
        """One frame (channels, height, width)."""
        with writing(self._path):
            if self._file is None:
                size = (self._most_frames or math.inf) * (
                    planes.nbytes + PAGE_OVERHEAD * len(planes)
                )
                self._is_big = size > CLASSIC_CAPACITY
                self._file = _create(self._path, self._is_big)
            for plane in planes:
                _append(self._file, plane, "unfinished" if self._latest is None else None)
                self._latest = planes
        self._frames += 1

    def close(self) -> None:
        latest, self._latest = self._latest, None
        with writing(self._path):
            if self._file is not None:
                self._file.close()
            if latest is None:
                return
            channels, height, width = latest.shape
            # The default identifier would hold this computer's network address.
            xml = tifffile.OmeXml(UUID=str(uuid.uuid4()), Creator="niidmsl")
            shape = self._frames, channels, height, width
            stored = self._frames * channels, 1, 1, height, width, 1
            xml.addimage(latest.dtype, shape, stored, axes="TCYX", **self._metadata)
            description = xml.tostring(declaration=True).encode()
            tifffile.tiffcomment(self._path, description)
            if self._is_big and self._path.stat().st_size <= CLASSIC_CAPACITY:
                self._make_classic(description)

    def _make_classic(self, description: bytes) -> None:
        """Without room for a copy, the finished BigTIFF stays."""
        draft = self._path.with_name(f".{self._path.name}")
        try:
            with suppress(OSError):
                with tifffile.TiffFile(self._path) as big, _create(draft, False) as classic:
                    for index, page in enumerate(big.pages):
                        _append(classic, page.asarray(), None if index else description)
                draft.replace(self._path)
        finally:
            draft.unlink(missing_ok=True)


def _create(path: Path, is_big: bool) -> tifffile.TiffWriter:
    return tifffile.TiffWriter(path, bigtiff=is_big, ome=False, shaped=False)


def _append(file: tifffile.TiffWriter, plane: np.ndarray, description: str | bytes | None) -> None:
    if (
        plane.dtype.kind == "u"
    ):  # Labels shrink to nearly nothing; the noise in measurements does not.
        file.write(plane, description=description, compression="zlib")
    else:  # As bytes, because NumPy does not say why a write has failed.
        data = iter([plane.tobytes()])
        file.write(data, shape=plane.shape, dtype=plane.dtype, description=description)
