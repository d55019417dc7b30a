"""What stays the same for all of a view's scenes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from niidmsl_cli.imaging.format import Format
from niidmsl_cli.imaging.planes import shrunk_roi
from niidmsl_cli.options.settings import Settings


@dataclass(frozen=True)
class ViewSetup:
    format: Format
    factor: int
    settings: Settings
    roi: np.ndarray | None  # (H, W)
    views: tuple[str, ...]

    @property
    def absorb_after(self) -> float:
        return self.settings.absorb_after or self.settings.usual_rest(self.format.rate)

    @cached_property
    def region(self) -> np.ndarray | None:
        """The region of interest at working size."""
        return shrunk_roi(self.roi, self.factor)
