"""What a view's evidence needs of its earlier frames."""

import numpy as np

from niidmsl_cli.masks.evidence import LAG, Past
from niidmsl_cli.masks.sway import Sway


class History:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._sway = Sway(shape)
        self.pause()

    def pause(self) -> None:
        """The next frame does not follow the last."""
        self.past: Past | None = None
        self._next_earlier: np.ndarray | None = None
        self._frames = 0
        self._sway.pause()

    def add(self, residual: np.ndarray) -> None:
        self._sway.add(residual)
        if self.past and self._frames % LAG:
            self.past = self.past._replace(previous=residual)
        else:
            earlier = residual if self._next_earlier is None else self._next_earlier
            self.past, self._next_earlier = Past(residual, earlier, self._sway.maps()), residual
        self._frames += 1
