"""Writing OME-TIFF stacks a frame at a time."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from niidmsl_cli.media.images.stills import writing


class OmeWriter:
    """A BigTIFF with axes TCYX. It is described on closing, when its length is known.

    `interval` is in seconds, and `pixel_size` in micrometres across and down.
    """

    def __init__(
        self,
        path: Path,
        channels: Sequence[str],
        interval: float | None,
        pixel_size: tuple[float, float] | None,
    ) -> None:
        self._path, self._frames = path, 0
        self._latest: np.ndarray | None = None
        self._metadata: dict[str, Any] = {"Name": path.stem, "Channel": {"Name": list(channels)}}
        if interval:
            self._metadata |= {"TimeIncrement": interval, "TimeIncrementUnit": "s"}
        for axis, size in zip("XY", pixel_size or (), strict=False):
            self._metadata |= {f"PhysicalSize{axis}": size, f"PhysicalSize{axis}Unit": "µm"}
        with writing(path):
            self._file = tifffile.TiffWriter(path, bigtiff=True, ome=False, shaped=False)

    def write(self, planes: np.ndarray) -> None:
        """One frame (channels, height, width)."""
        # Labels shrink to nearly nothing; the noise in measurements does not.
        compression = "zlib" if planes.dtype.kind == "u" else None
        with writing(self._path):
            for plane in planes:
                description = "unfinished" if self._latest is None else None
                self._file.write(plane, description=description, compression=compression)
                self._latest = planes
        self._frames += 1

    def close(self) -> None:
        latest, self._latest = self._latest, None
        with writing(self._path):
            self._file.close()
            if latest is None:
                return
            channels, height, width = latest.shape
            # The default identifier would hold this computer's network address.
            xml = tifffile.OmeXml(UUID=str(uuid.uuid4()), Creator="niidmsl")
            shape = self._frames, channels, height, width
            stored = self._frames * channels, 1, 1, height, width, 1
            xml.addimage(latest.dtype, shape, stored, axes="TCYX", **self._metadata)
            tifffile.tiffcomment(self._path, xml.tostring(declaration=True).encode())
