"""Levels for footage that cannot be looked through, which change when its frames disprove them."""

import numpy as np

from niidmsl_cli.imaging.levels import HEADROOM, LEAST_COVERAGE, Levels, find_levels
from niidmsl_cli.imaging.survey import TAIL, Survey

# Levels give way once they have been wrong for longer than they were right, or for this many
# frames, which is longer than a flash.
PATIENCE = 25
MOST = 0.5  # of a frame


class LevelFollower:
    def __init__(self, levels: Levels, are_known: bool) -> None:
        """Levels that `are_known` come from more than the first frame."""
        self._levels = levels
        self._right, self._wrong = PATIENCE if are_known else 0, 0  # pictures; the wrong in a row
        self._suited: Survey | None = None  # the latest frame that they did not clip

    def follow(self, image: np.ndarray, is_frozen: bool) -> Levels:
        """The levels for the next frame. Frozen ones stay, once a picture has borne them out."""
        survey, (black, white) = Survey(image), self._levels
        # A shutter or a lost signal tells nothing, unless noise is all that the camera has shown.
        if not survey.span or (self._right and (is_frozen or not survey.has_picture)):
            return self._levels
        outside, has_changed = survey.share_outside(black, white), self._has_changed(survey)
        # An object may lie beyond the levels too, but it leaves most of the frame as it was.
        is_clipped = outside > (2 * TAIL if has_changed else MOST)
        is_faint = survey.has_picture and survey.span < LEAST_COVERAGE**2 * (white - black)
        is_first_sight = has_changed and not self._right
        self._wrong = self._wrong + 1 if is_clipped or is_faint else 0
        if is_first_sight or self._wrong > min(self._right, PATIENCE):
            low, high = find_levels([image])
            self._wrong = 0
            if is_first_sight or is_clipped or high - low < LEAST_COVERAGE * (white - black):
                self._levels, self._right, outside = (low, high), 0, 0
        if outside <= 2 * TAIL or (self._suited is None and outside <= MOST):
            self._suited = survey
        self._right += survey.has_picture and not self._wrong
        return self._levels

    def _has_changed(self, survey: Survey) -> bool:
        """Whether most of the frame differs from the latest that the levels suited."""
        if self._suited is None:
            return not self._right
        notable = HEADROOM * (self._levels[1] - self._levels[0])
        return bool(np.mean(np.abs(survey.values - self._suited.values) > notable) > MOST)
