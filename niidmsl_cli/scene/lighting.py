"""How bright each frame's light is, judged where the frame shows the reference's own edges."""

import cv2
import numpy as np

from niidmsl_cli.jit import kernel
from niidmsl_cli.masks.morphology import dilated
from niidmsl_cli.scene import texture
from niidmsl_cli.scene.planes import resized

# The strongest share of the reference's slopes count as its edges.
EDGE_SHARE = 0.3
# Cosines: an edge is seen above the first; a frame shows the scene if their mean passes the second.
SAME_DIRECTION, SAME_SCENE = 0.95, 0.2
# A frame this much darker than the reference may have lost its edges to the dark.
NIGHT = 0.15
LEAST_GAIN = 0.02
CLIPPED = 250
# Log gains. Frames this close share a state of the light; pixels this close share a frame's gain.
STATE_REACH, GAIN_REACH = 0.3, 0.1
LEAST_STATE_FRAMES = 5
BINS_PER_NAT, BINS = 50, 600
CANDIDATES = 16
# A mask is a change of light if this share of the edges under it still show.
RELIT_SHARE = 0.4
# Light changes over no less than this share of the frame.
LIGHT_REACH = 0.025


class _Edges:
    """A reference's strongest slopes, to be looked for in frames."""

    def __init__(self, reference: np.ndarray) -> None:
        self._slopes = texture.slopes(reference[None])[0]
        self._strength = (self._slopes**2).sum(axis=0)
        self.where = self._strength >= np.quantile(self._strength, 1 - EDGE_SHARE)
        self._weights = self.where.astype(np.float32)
        self._quorum = 0.6 * cv2.blur(self._weights, (5, 5))

    def find(self, slopes: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean cosine between a frame's slopes and the edges, and which edges it shows."""
        sizes = np.sqrt((slopes * slopes).sum(axis=0) * self._strength + 1e-9)
        cosine = (slopes * self._slopes).sum(axis=0) / sizes
        seen = (cosine > SAME_DIRECTION) & self.where
        seen &= cv2.blur(seen.astype(np.float32), (5, 5)) > self._quorum  # not by chance
        return float(np.vdot(cosine, self._weights) / self._weights.sum()), seen


def clearest(frames: np.ndarray, slopes: np.ndarray) -> int:
    """The well-lit frame whose texture the others share most."""
    brightness = frames[:, :, ::4, ::4].mean(axis=(1, 2, 3))
    lit = np.flatnonzero(brightness >= 0.6 * np.quantile(brightness, 0.8))
    lit = lit[:: max(len(lit) // CANDIDATES, 1)]
    shared = [sum(texture.matches(slopes[a], slopes[b]).sum() for b in lit if b != a) for a in lit]
    return int(lit[np.argmax(shared)])


def gains(frames: np.ndarray, slopes: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """(n, 3): each frame's light over the reference's. A hidden scene takes its neighbours'."""
    edges = _Edges(reference)
    colours = texture.every_other(reference).reshape(3, -1)
    night = NIGHT * colours.mean()
    found, trusted = np.empty((len(frames), 3), np.float32), np.empty(len(frames), bool)
    for index, (frame, slope) in enumerate(zip(frames, slopes, strict=True)):
        likeness, seen = edges.find(slope)
        values = texture.every_other(frame).reshape(3, -1)
        ratios = np.log((values.sum(axis=0) + 3) / (colours.sum(axis=0) + 3))
        _median_gain(values, colours, ratios, seen.ravel(), found[index])
        trusted[index] = likeness > SAME_SCENE or values.mean() < night
    if trusted.any():
        for channel in found.T:
            channel[:] = np.interp(range(len(frames)), np.flatnonzero(trusted), channel[trusted])
    return np.maximum(found, LEAST_GAIN)


def new_light(frame: np.ndarray, background: np.ndarray, mask: np.ndarray) -> np.ndarray | None:
    """The smooth gain (3, h, w) that explains a mask, if the scene's edges still show under it."""
    if min(mask.shape) < texture.LEAST_SIDE:
        return None
    edges = _Edges(background)
    _, seen = edges.find(texture.slopes(frame[None])[0])
    masked = edges.where & (texture.every_other(mask) > 0)
    if np.count_nonzero(seen & masked) <= RELIT_SHARE * np.count_nonzero(masked):
        return None
    weights = dilated(seen).astype(np.float32)

    def spread(plane: np.ndarray) -> np.ndarray:
        """A local mean over the edges seen, which a wider one completes where there are none."""
        near = cv2.GaussianBlur(plane * weights, (0, 0), LIGHT_REACH * max(plane.shape))
        far = cv2.blur(near, (max(plane.shape) // 3,) * 2)
        return near + 0.02 * far + 1e-4 * near.mean() + 1e-6

    planes = zip(texture.every_other(frame), texture.every_other(background), strict=True)
    light = np.stack([spread(lit) / spread(known) for lit, known in planes])
    return resized(np.clip(light, LEAST_GAIN, 1 / LEAST_GAIN), *mask.shape)


def states(gains: np.ndarray) -> np.ndarray:
    """Number the frames by the state of the light, 0 for the commonest."""
    level = np.log(gains.mean(axis=1))
    free, centres = np.sort(level), list[float]()
    while len(free):
        first, last = free.searchsorted([free - STATE_REACH, free + STATE_REACH])
        densest = np.argmax(last - first)
        members = slice(first[densest], last[densest])
        if centres and len(free[members]) < LEAST_STATE_FRAMES:
            break
        centres.append(np.median(free[members]))
        free = np.delete(free, members)
    return np.abs(level[:, None] - centres).argmin(axis=1)


@kernel
def _median_gain(
    values: np.ndarray, colours: np.ndarray, ratios: np.ndarray, seen: np.ndarray, gain: np.ndarray
) -> None:
    """Per-channel gain over the pixels near the median log ratio, which seen edges decide."""
    weights, histogram, total = np.empty(len(ratios)), np.zeros(BINS + 1), 0.0
    for i in range(len(ratios)):
        clipped = max(values[1, i], colours[1, i]) >= CLIPPED
        weights[i] = 1e-4 if clipped else 1.0 if seen[i] else 0.005
        histogram[min(max(int(ratios[i] * BINS_PER_NAT + BINS / 2 + 0.5), 0), BINS)] += weights[i]
        total += weights[i]
    middle, below = 0, histogram[0]
    while below < total / 2:
        middle += 1
        below += histogram[middle]
    for channel in range(3):
        lit = known = 1.0
        for i in range(len(ratios)):
            weight = weights[i] * (abs(ratios[i] - (middle - BINS / 2) / BINS_PER_NAT) < GAIN_REACH)
            lit += weight * values[channel, i]
            known += weight * colours[channel, i]
        gain[channel] = lit / known
