"""A scene's fit at every pixel, by turns with finding what hides it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from niidmsl_cli.imaging.morphology import dilated
from niidmsl_cli.imaging.planes import (
    CLIPPED,
    compose,
    local_mean,
    shrunk_roi,
    to_planes,
)
from niidmsl_cli.imaging.pose import STILL, Pose
from niidmsl_cli.masks import decision
from niidmsl_cli.masks.evidence import BLUR_REACH, Evidence
from niidmsl_cli.masks.network.unet import load_network
from niidmsl_cli.masks.noise import (
    FRAMES_PER_COUNT,
    count_residuals,
    no_counts,
    unseen_counts,
)
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.scene.learning.basis import BasisSums
from niidmsl_cli.scene.learning.subspace import Observations, Variation, fit_jointly
from niidmsl_cli.scene.learning.threads import mapped
from niidmsl_cli.scene.model import detail
from niidmsl_cli.scene.model.fitted import Scene
from niidmsl_cli.scene.types import CameraSample
from niidmsl_cli.scene.views import quantisation_step, unfitted_noise

PROBES = 1200
ROUNDS = 2
# A frame is overexposed if it is this many times as bright as the dimmest share of the frames.
OVEREXPOSURE, DIM_SHARE = 1.3, 0.08

_Pair = Callable[[int], tuple[np.ndarray, np.ndarray]]  # a frame and its background, by index


@dataclass(frozen=True)
class Initialisation:
    """The n frames of one scene, and a first idea of their background and of what hides it."""

    sample: CameraSample
    views: Sequence[str]
    pixels: np.ndarray  # (n, h, w, channels): the sample's present columns, registered
    poses: Sequence[Pose]
    reference: np.ndarray  # (3, h, w)
    gains: np.ndarray  # (n, 3): how brightly each frame shows the reference
    occluded: np.ndarray  # (n, h, w) uint8
    probes: np.ndarray

    @property
    def shakes(self) -> bool:
        return sum(not pose.is_still for pose in self.poses) > 1


def choose_probes(pixels: np.ndarray, region: np.ndarray | None, seed: int) -> np.ndarray:
    """Flat positions inside the region of interest, leaving out bars and overlays."""
    size = pixels.shape[1] * pixels.shape[2]
    allowed = np.arange(size) if region is None else np.flatnonzero(region)
    order = np.random.default_rng(seed).permutation(allowed)[: 4 * PROBES]
    values = pixels.reshape(len(pixels), size, -1)[:, order, 0]
    alive = order[values.min(axis=0) < values.max(axis=0)]
    return np.sort((alive if len(alive) >= len(order) / 4 else order)[:PROBES])


def fit_scenes(
    starts: Sequence[Initialisation], settings: Settings, rounds: int = ROUNDS
) -> list[Scene]:
    """One scene of each camera, jointly. Each round after the first finds the objects anew."""
    scenes: list[Scene] = []
    threads = settings.threads
    for done in range(rounds):
        if done:
            starts = [
                _with_objects_found(*pair, settings) for pair in zip(starts, scenes, strict=True)
            ]
        variations = fit_jointly([_observations(start) for start in starts], settings)
        scenes = mapped(
            lambda pair: _solve(*pair), list(zip(starts, variations, strict=True)), threads
        )
    return mapped(lambda pair: _with_detail(*pair), list(zip(starts, scenes, strict=True)), threads)


def _observations(start: Initialisation) -> Observations:
    format, present = start.sample.format, start.sample.present
    rows, columns = np.divmod(start.probes, start.pixels.shape[2])
    seen = to_planes(start.pixels[:, rows, columns], format)[: format.channels].transpose(1, 2, 0)
    rough = (start.reference[:, rows, columns].T * start.gains[:, None])[..., : format.channels]
    shown = start.occluded[:, rows, columns, None] == 0
    values = np.full((len(present), *seen.shape[1:]), np.nan, np.float32)
    values[present] = np.where(shown | ~shown.any(), seen, np.nan)
    guess = np.broadcast_to(rough.mean(axis=0), values.shape).copy()
    guess[present] = rough
    return Observations(start.views, values, guess, present, quantisation_step(start.sample))


def _solve(start: Initialisation, variation: Variation) -> Scene:
    """Every pixel's basis and noise, from the frames that show it."""
    coefficients, occluded, size = variation.coefficients, start.occluded, start.pixels.shape[1:3]
    if start.sample.empty:  # a place that is mostly occluded is learnt from the empty scene alone
        occluded = occluded | dilated((occluded > 0).mean(axis=0) > 0.5, BLUR_REACH)
    overexposed = OVEREXPOSURE * np.quantile(coefficients[:, 0], DIM_SHARE)
    sums = BasisSums(coefficients.shape[1], *size)
    for pixels, now, covered in zip(start.pixels, coefficients, occluded, strict=True):
        frame = to_planes(pixels, start.sample.format)
        is_bright = now[0] > overexposed  # what it clips, the other frames may show
        sums.add(frame, now, covered | (frame.min(axis=0) > CLIPPED) if is_bright else covered)
    share = (start.gains * coefficients[:, :1]).mean(axis=0)
    prior = (start.reference * share[:, None, None]).astype(np.float32)
    basis = sums.solve(prior)
    if start.sample.empty:  # which then takes on the light of its surroundings
        unseen = occluded.min(axis=0) > 0
        basis[0] += local_mean(basis[0] - prior, ~unseen, BLUR_REACH) * unseen
    counts = no_counts(*size)
    scene = Scene(basis, coefficients, variation.noise, counts, start.probes, (), start.shakes)
    if len(coefficients) == 1:  # a lone frame is its own background, and tells nothing of noise
        noise, counts = unfitted_noise(start.views), unseen_counts(*size)
        return replace(scene, noise=noise, residual_counts=counts)
    numbers = start.sample.numbers[start.sample.present]
    counts = residual_counts(partial(_frame_and_background, start, scene), numbers)
    return replace(scene, residual_counts=counts, bounds=variation.bounds)


def residual_counts(pair: _Pair, numbers: np.ndarray) -> np.ndarray:
    """Each place's histogram over the frames with these numbers."""
    earlier = np.zeros_like(pair(0)[0])
    counts = no_counts(*earlier.shape[1:])
    # Frames that follow each other closely are taken in several passes, as the engine counts them.
    apart = (numbers[-1] - numbers[0] + 1) / len(numbers)
    passes = max(min(round(FRAMES_PER_COUNT / apart), len(numbers) // 3), 1)
    for index in np.argsort(np.arange(len(numbers)) % passes, kind="stable"):
        count_residuals(*pair(index), earlier, counts)
    return counts


def _with_objects_found(start: Initialisation, scene: Scene, settings: Settings) -> Initialisation:
    noise, network = scene.place_noise(), load_network(settings.weights)
    region = shrunk_roi(start.sample.roi, start.sample.factor)

    def occluded(index: int) -> np.ndarray:
        evidence = Evidence(*_frame_and_background(start, scene, index), noise, region=region)
        return evidence.occluded(decision.suspects(decision.probability([evidence], network)))

    each = mapped(occluded, range(len(start.pixels)), settings.threads)
    return replace(start, occluded=np.stack(each))


def _frame_and_background(
    start: Initialisation, scene: Scene, index: int
) -> tuple[np.ndarray, np.ndarray]:
    frame = to_planes(start.pixels[index], start.sample.format)
    return frame, compose(scene.basis, scene.coefficients[index])


def _with_detail(start: Initialisation, scene: Scene) -> Scene:
    sample, brightness = start.sample, scene.coefficients[:, 0]
    if not sample.pictures:
        return scene
    position = np.cumsum(sample.present) - 1
    pictures = [(position[c], one) for c, one in sample.pictures.items() if sample.present[c]]
    examples = [(one, start.poses[n], brightness[n], start.occluded[n] == 0) for n, one in pictures]
    if sample.empty:
        gain, everywhere = brightness.mean() / start.gains.mean(), np.ones_like(start.occluded[0])
        empty = sample.empty.pictures.values()
        examples += [(one, STILL, gain, everywhere) for one in empty]
    known, total = detail.blank(sample.format), np.full(start.occluded.shape[1:], 1e-6, np.float32)
    for picture, pose, gain, shown in examples:
        weight = shown * np.float32(gain**2)
        total += weight
        picture = detail.registered(picture, pose, sample.factor)
        known = detail.blended(known, picture, weight / total, float(gain), sample.factor)
    return replace(scene, detail=known)
