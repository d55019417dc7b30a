"""A run's frames again, each with its mask."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import repeat

import cv2
import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.media.source import Source
from niidmsl_cli.media.write.joining import Span, read_packets


@dataclass(frozen=True, eq=False)
class Replay:
    source: Source
    numbers: np.ndarray  # of the frames that were processed
    masks: Span | None  # one for each of them, if they were written

    def frames(self, wanted: np.ndarray) -> Generator[tuple[Frame, np.ndarray | None]]:
        """Of these numbers. Damage may cost a frame that was read before."""
        source = self.source
        with (
            closing(source.read(source.numbers.searchsorted(wanted))) as frames,
            closing(read_packets([self.masks] if self.masks else [])) as packets,
        ):
            numbered = zip(self.numbers, packets if self.masks else repeat(None), strict=False)
            for frame in frames:
                packet = next(one for number, one in numbered if number == frame.number)
                yield frame, packet and self._decoded(bytes(packet[0]))

    def _decoded(self, png: bytes) -> np.ndarray:
        assert self.masks
        mask = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)
        if mask is None or mask.shape != self.source.format.shape:
            raise InputError(f"{self.masks.path}: is damaged")
        return mask
