"""How one view of a frame differs from its background, in units of each place's noise."""

from typing import NamedTuple

import cv2
import numpy as np

from niidmsl_cli.imaging.morphology import dilated
from niidmsl_cli.kernels.arrays import Floats1, Floats2, Floats3
from niidmsl_cli.kernels.jit import kernel, subroutine
from niidmsl_cli.kernels.simd import LANES, fill, load, maximum, store, where_inside
from niidmsl_cli.masks.noise import PlaceNoise

# A residual is notable past this many deviations plus this share of the brightness, both the
# pixel's and the picture's: a codec errs as much in a dark corner as anywhere else.
NOTABLE_DEVIATIONS, NOTABLE_SHARE = np.float32(2.5), np.float32(0.03)
# The share of the step across an edge that counts as noise, if the place shows less.
CODEC_SHARE = np.float32(0.25)
# A significance above this is kept out of the background even where no object was found.
STRONG = 4.0
# Evidence is looked for in square cells of this side.
CELL = 4
# In pixels: how far an object's blur reaches, and how far its shadow.
BLUR_REACH, SHADOW_REACH = 3, 16
# In frames: long enough for an object to have travelled, and for a leaf to have swung back.
LAG = 4


class Past(NamedTuple):
    previous: np.ndarray  # the `residual` of the frame before
    earlier: np.ndarray  # that of a frame `LAG` to twice as many before
    sway: np.ndarray  # see `Sway.maps`

    @classmethod
    def at_rest(cls, residual: np.ndarray) -> Past:
        return cls(residual, residual, np.zeros((2, *residual[::2, ::2].shape), np.float32))


class Evidence:
    """`frame` and `background` must stay as they are for as long as this is used."""

    def __init__(
        self,
        frame: np.ndarray,
        background: np.ndarray,
        noise: PlaceNoise,
        past: Past | None = None,
        region: np.ndarray | None = None,
    ) -> None:
        """Without a `past`, nothing has moved.

        Outside the `region` of interest the frame is taken to show its background.
        """
        self._region, self.whole_frame = region, frame
        if region is not None:
            frame = np.where(region > 0, frame, background)
        self.frame, self.background, self.noise = frame, background, noise
        # The mean over the channels, and the largest over what is notable, squared.
        self.residual, self.significance = (np.empty_like(frame[0]) for _ in range(2))
        height, width = self.residual.shape
        # The mean significance, which is above 1 where there is evidence.
        self.cells = np.empty((-(-height // CELL), -(-width // CELL)), np.float32)
        outputs = self.residual, self.significance, self.cells, np.empty(width + LANES, np.float32)
        _compare(frame, background, noise.deviation, *outputs)
        self.past = past or Past.at_rest(self.residual)

    @property
    def disturbance(self) -> float:
        """The share of the region that has evidence."""
        area = self.significance.size if self._region is None else cv2.countNonZero(self._region)
        return min(np.count_nonzero(self.cells > 1) * CELL**2 / max(area, 1), 1)

    def outliers(self) -> np.ndarray:
        """A mask of what the noise does not explain, whatever it may be."""
        return (cv2.blur(self.significance, (3, 3)) > STRONG / 2) * np.uint8(255)

    def around(self, mask: np.ndarray) -> np.ndarray:
        """The strong evidence near a mask: shadows, and parts that the network has left out."""
        return dilated(mask, SHADOW_REACH) * (self.significance > STRONG)

    def occluded(self, mask: np.ndarray) -> np.ndarray:
        """Where the objects in a mask keep the background from being seen, shadows included."""
        if cv2.hasNonZero(mask):
            mask = dilated(mask, BLUR_REACH) | dilated(self.around(mask))
        if self._region is None:
            return mask
        strong = Evidence(self.whole_frame, self.background, self.noise).significance > STRONG
        return mask | (dilated(strong) & (self._region == 0))


@subroutine
def noise_floor(background: np.ndarray) -> np.floating:
    """The least residual that is notable anywhere in the picture."""
    green, total = background[1].ravel(), 0.0
    for i in range(0, len(green), 37):
        total += green[i]
    return 1 + NOTABLE_SHARE * total / ((len(green) + 36) // 37)


@kernel
def _compare(
    frame: Floats3,
    background: Floats3,
    deviation: Floats2,
    residual: Floats2,
    significance: Floats2,
    cells: Floats2,
    columns: Floats1,
) -> None:
    """`columns` is room for a row, in whole vectors."""
    height, width = deviation.shape
    size = height * width
    floor = noise_floor(background)
    for y in range(height):
        for x in range(0, width, LANES):
            red, green, blue = y * width + x, y * width + x + size, y * width + x + 2 * size
            known = load(background, green)
            r, g = load(frame, red) - load(background, red), load(frame, green) - known
            b = load(frame, blue) - load(background, blue)
            # A codec also errs along edges, though a quiet scene shows that only at a keyframe.
            edge = fill(0)
            if 0 < y < height - 1:
                edge = abs(load(background, green + 1) - load(background, green - 1))
                edge += abs(load(background, green + width) - load(background, green - width))
            notable = maximum(NOTABLE_DEVIATIONS * load(deviation, red), CODEC_SHARE * edge)
            notable += NOTABLE_SHARE * known + floor
            squared = maximum(r * r, maximum(g * g, b * b)) / (notable * notable)
            store(residual, red, (r + g + b) * (1 / 3), width - x)
            store(significance, red, squared, width - x)
            inside = where_inside(x, width, squared, fill(0))
            store(columns, x, load(columns, x) + inside if y % CELL else inside, LANES)
        if y % CELL == CELL - 1 or y == height - 1:
            for cell in range(cells.shape[1]):
                total = np.float32(0)
                for step in range(CELL):
                    total += columns[np.uintp(cell * CELL + step)]
                cells[y // CELL, cell] = total * np.float32(1 / CELL**2)
