"""Which of two pictures holds the object where they differ: the one that breaks its surroundings.

A ghost is a place that an object has left, while the background still shows that object.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from niidmsl_cli.imaging.morphology import dilated, eroded, label_means
from niidmsl_cli.kernels.arrays import Bytes2, Doubles3, Floats2, Ints2
from niidmsl_cli.kernels.jit import kernel

# Gradients below this, in grey levels a pixel, are no evidence; nor is a very short outline.
FLAT_GRADIENT, SHORT_OUTLINE = 2.0, 30.0
# In pixels: the width of the bands along an outline in which texture is compared.
BAND = 2
REACH = 2 * BAND + 1  # how far from a blob its judgement looks
# A blob of this thickness, in pixels, needs twice the proof of a thin one.
THICK = 8
# With nothing else to go by, a ghost needs this score: erasing an object is the worse mistake.
SURE_GHOST = 0.25
# Where the two pictures' textures correlate above this, light has changed and nothing else.
ONLY_LIGHT = 0.8

_OUTSIDE, _OUTLINE, _INSIDE, _CORE = range(4)


@dataclass(frozen=True)
class Blobs:
    """The connected parts of a mask. Each array has an entry for each label; 0 is the rest."""

    labels: np.ndarray
    ghost: np.ndarray  # from -1, an object in the frame, to 1, one in the background
    area: np.ndarray
    thickness: np.ndarray  # area over outline

    @property
    def caution(self) -> np.ndarray:
        """A mistake costs more in a thick blob."""
        return 1 + self.thickness / THICK

    def mean(self, values: np.ndarray) -> np.ndarray:
        return label_means(self.labels, len(self.ghost), values)

    def where(self, chosen: np.ndarray) -> np.ndarray:
        """A mask of the chosen blobs."""
        return np.append(False, chosen[1:]).take(self.labels)


def edges(planes: np.ndarray) -> np.ndarray:
    """The mean size of the planes' gradients, in grey levels a pixel."""
    sizes = (cv2.magnitude(cv2.Sobel(p, -1, 1, 0), cv2.Sobel(p, -1, 0, 1)) for p in planes)
    return np.asarray(sum(sizes) / (8 * len(planes)))


def judge(mask: np.ndarray, frame_edges: np.ndarray, background_edges: np.ndarray) -> Blobs:
    count, labels = cv2.connectedComponents(mask)
    inner = eroded(mask, BAND)
    outer = dilated(labels.astype(np.float32), 2 * BAND) * (dilated(mask, BAND) == 0)
    sums = np.zeros((3, 4, count))
    _sum_bands(labels, outer, inner, eroded(inner, BAND), background_edges, frame_edges, sums)
    area, length = sums[0, 1:].sum(axis=0), sums[0, _OUTLINE]
    outside, outline, inside, _ = (sums[1:] / np.maximum(sums[0], 1)).swapaxes(0, 1)
    # A plain object on rough ground has fainter edges than the ground, but not its texture.
    breaks = outline + np.maximum(outside - inside, 0) * (sums[0, _INSIDE] > 0)
    sizes = FLAT_GRADIENT + SHORT_OUTLINE / np.maximum(length, 1) + outline.sum(axis=0)
    return Blobs(labels, (breaks[0] - breaks[1]) / sizes, area, area / (length + 1))


@kernel
def _sum_bands(
    labels: Ints2,
    outer: Floats2,
    inner: Bytes2,
    core: Bytes2,
    first: Floats2,
    second: Floats2,
    sums: Doubles3,
) -> None:
    """By band and blob: the area, and the sums of two images. `outer` labels the band outside."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x]:
                label = np.uintp(labels[y, x])
                band = _CORE if core[y, x] else _INSIDE if inner[y, x] else _OUTLINE
            elif outer[y, x]:
                label, band = np.uintp(outer[y, x]), _OUTSIDE
            else:
                continue
            sums[0, band, label] += 1
            sums[1, band, label] += first[y, x]
            sums[2, band, label] += second[y, x]


def shared_texture(blobs: Blobs, frame: np.ndarray, background: np.ndarray) -> np.ndarray:
    """For each blob, the correlation of the pictures' textures. Near 1, only the light differs."""
    inside = eroded(blobs.labels > 0, BAND + 1)
    new, old = ((p[1] - cv2.blur(p[1], (5, 5))) * inside for p in (frame, background))
    energy = np.sqrt(blobs.mean(new * new) * blobs.mean(old * old))
    return blobs.mean(new * old) / (energy + FLAT_GRADIENT / 8)
