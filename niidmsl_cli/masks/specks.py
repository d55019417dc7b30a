"""Objects smaller than a working pixel, which shrinking the frame would wash out."""

import cv2
import numpy as np

from niidmsl_cli.jit import kernel
from niidmsl_cli.masks.evidence import Evidence
from niidmsl_cli.masks.morphology import dilated

# In grey levels, over 2x2 pixels: any 3x3 object fills one such block.
LEAST_CONTRAST = 36.0
# The limit rises with the sharpness of the place, which jitter and codecs disturb, and its noise.
SHARPNESS_WEIGHT, NOISE_WEIGHT = 2.5, 12.5


def speck_limits(sharpness: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The contrast that a speck needs at each working pixel. Both maps are in grey levels."""
    wobble = np.maximum(SHARPNESS_WEIGHT * sharpness, NOISE_WEIGHT * noise)
    return np.hypot(LEAST_CONTRAST, dilated(wobble)).astype(np.float32)


def add_specks(
    mask: np.ndarray, evidence: Evidence, contrast: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """`mask` with the lone working pixels whose peak `contrast` passes their limit."""
    specks: np.ndarray = cv2.compare(contrast, limits, cv2.CMP_GT)
    if cv2.hasNonZero(specks):
        specks &= ~dilated(mask, 2)
    if not cv2.hasNonZero(specks):
        return mask
    # Amid other evidence a speck is a piece of something that the network has turned down.
    others = cv2.boxFilter((evidence.excess > 1).view(np.uint8), -1, (9, 9), normalize=False)
    return mask | (specks * (others <= 4))


@kernel
def peak_contrast(
    luma: np.ndarray, colours: np.ndarray, detail: np.ndarray, gain: float, factor: int
) -> np.ndarray:
    """(h, w): the largest residual of any 2x2 block in each working pixel; see `outline.refine`."""
    peaks, half, scale = np.zeros(colours.shape[:2], np.float32), factor // 2, np.float32(gain)
    blocks, columns = luma.shape[1] // 2, colours.shape[1]
    high, low = np.empty(columns * half, np.float32), np.empty(columns * half, np.float32)
    for row in range(len(peaks)):
        high[:], low[:] = -np.inf, np.inf
        for y in range(row * factor, min((row + 1) * factor, len(luma) - 1), 2):
            a, b, c, d = luma[y], luma[y + 1], detail[y], detail[y + 1]
            for x in range(blocks):
                seen = np.float32(np.int32(a[2 * x] + a[2 * x + 1] + b[2 * x] + b[2 * x + 1]))
                known = np.float32(np.int32(c[2 * x] + c[2 * x + 1] + d[2 * x] + d[2 * x + 1]))
                level = (seen - scale * known) * np.float32(0.25)
                high[x], low[x] = max(high[x], level), min(low[x], level)
        out = peaks[row]
        for step in range(half):
            for x in range(columns):
                mean, block = np.float32(colours[row, x, 0]), np.uint64(x * half + step)
                out[x] = max(out[x], max(high[block] - mean, mean - low[block]))
    return peaks
