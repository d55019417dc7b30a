"""The range of light in which a scene has been fitted."""

import numpy as np

from niidmsl_cli.imaging.planes import CLIPPED, compose
from niidmsl_cli.scene.model.fitted import Scene
from niidmsl_cli.scene.recognition import EDGE, LIGHT_RANGE

# A flash changes the gain this many times from one frame to the next, and clips this share of it.
FLASH_GAIN, FLASH_CLIPPING = 1.3, 0.08


class KnownLight:
    def __init__(self, scene: Scene) -> None:
        by_gain = scene.coefficients[scene.coefficients[:, 0].argsort()]
        self._dimmest, self._brightest = float(by_gain[0, 0]), float(by_gain[-1, 0])
        self._typical = float(scene.typical_coefficients()[0])
        self._clipped = np.flatnonzero(compose(scene.basis, by_gain[0]) > CLIPPED)

    def includes(self, frame: np.ndarray, gain: float, previous_gain: float | None) -> bool:
        """Whether some of the fitted frames were about this bright, and no flash begins or ends."""
        before = previous_gain or self._typical
        is_flash = not _is_near(gain, before, before, FLASH_GAIN)
        if is_flash:  # the coefficients follow any other jump
            clipped = int(np.count_nonzero(frame > CLIPPED))
            is_flash = abs(clipped - len(self._clipped)) > FLASH_CLIPPING * frame.size
        return _is_near(gain, self._dimmest, self._brightest, LIGHT_RANGE) and not is_flash

    def unclipped(self, background: np.ndarray, frame: np.ndarray, gain: float) -> np.ndarray:
        """What was always clipped is only known to be at least as bright as its background."""
        if len(self._clipped) and gain < (1 - EDGE) * self._dimmest:
            background, places = background.copy(), self._clipped
            background.flat[places] = np.maximum(background.flat[places], frame.flat[places])
        return background


def _is_near(gain: float, dimmest: float, brightest: float, times: float) -> bool:
    """The ends count, because a black picture's gain may be exactly 0."""
    return dimmest / times <= gain <= brightest * times
