"""The published method with nothing added (--paper): one fit, one threshold, no clean-up."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from niidmsl_cli import solver
from niidmsl_cli.errors import UsageError
from niidmsl_cli.imaging.format import EIGHT_BIT, Format, Picture, rescale
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.imaging.planes import largest_channel
from niidmsl_cli.imaging.pose import STILL, Pose
from niidmsl_cli.imaging.runs import find_runs
from niidmsl_cli.masks.decision import agreeing
from niidmsl_cli.options.settings import PAPER_ITERATIONS, Settings
from niidmsl_cli.runtime.progress import Progress
from niidmsl_cli.scene.model.validation import (
    check_arrays,
    check_camera,
    check_factors,
    check_noise,
)
from niidmsl_cli.scene.types import CameraSample, Stretch
from niidmsl_cli.scene.views import fit_views, pooled, quantisation_step, split_views, view_names
from niidmsl_cli.solver import Mixture

# A frame that was not fitted gets its coefficients from about this many of its values.
PROJECTED_VALUES = 6000
# Foreground is the widest noise component, which the fit may split into several alike.
ALIKE_VARIANCES = 4.0
# Without any foreground the widest component is noise too, so the threshold never falls below
# this many deviations of the quietest share of the values.
LEAST_DEVIATIONS, NOISE_QUANTILE = 6.0, 0.75


def learn(
    samples: Sequence[CameraSample], settings: Settings, progress: Progress
) -> list[PaperCamera]:
    """Fit all the samples' frames, with each channel or each camera as a view."""
    rank, columns = settings.rank or 1, len(samples[0].present)
    if rank >= columns:
        raise UsageError(f"--paper with --rank {rank} needs more than {columns} frames to fit")
    cameras = [_views(sample, settings) for sample in samples]
    fit, parts = fit_views(
        cameras,
        rank,
        settings,
        iterations=settings.iterations or PAPER_ITERATIONS,
        step=min(map(quantisation_step, samples)),
        progress=lambda done, most: progress("Fitting", done, most),
    )
    models = []
    for sample, (bases, noise) in zip(samples, parts, strict=True):
        fitted = np.flatnonzero(sample.present)
        basis = np.stack([one.T for one in bases], axis=-1, dtype=np.float32)
        models.append(
            PaperCamera(
                sample.name,
                sample.format.width,
                sample.format.height,
                sample.format.channels,
                noise,
                np.ascontiguousarray(basis.reshape(fit.rank, -1)),
                np.array([_key(sample.numbers[n], sample.pixels[n]) for n in fitted]),
                np.ascontiguousarray(fit.coefficients.T[fitted], np.float32),
                fit.bounds,
            )
        )
    return models


@dataclass(frozen=True, eq=False)
class PaperCamera:
    name: str
    width: int
    height: int
    channels: int
    noise: dict[str, Mixture]
    basis: np.ndarray  # (rank, height * width * channels), on the display scale
    fitted: np.ndarray  # (n, 2): the number and checksum of each fitted frame
    coefficients: np.ndarray  # (n, rank), of those frames
    bounds: list[float]
    factor: int = 1

    @property
    def rank(self) -> int:
        return len(self.basis)

    def stills(self, format: Format) -> list[np.ndarray]:
        return [self.image(np.median(self.coefficients, axis=0))]

    def image(self, coefficients: np.ndarray) -> np.ndarray:
        """(height, width, 3) uint8."""
        image = rescale(self.background(coefficients), 1, 0, cv2.CV_8U)
        return np.repeat(image, 3 // self.channels, axis=2)

    def check(self) -> None:
        check_camera(self)
        check_noise(self.noise, self.bounds, self.channels)
        check_arrays(
            (self.basis, (self.rank, self.width * self.height * self.channels), np.float32),
            (self.fitted, (len(self.fitted), 2), np.int64),
            (self.coefficients, (len(self.fitted), self.rank), np.float32),
        )
        check_factors(self.basis, self.coefficients)
        if self.factor != 1:
            raise ValueError("the published method works at full size")

    def background(self, coefficients: np.ndarray) -> np.ndarray:
        """(height, width, channels) float32."""
        return np.dot(coefficients, self.basis).reshape(self.height, self.width, self.channels)


class PaperSeparator:
    def __init__(
        self, model: PaperCamera, format: Format, sensitivity: float, roi: np.ndarray | None
    ) -> None:
        self.warnings: list[str] = []
        self.stretches: list[Stretch] = []
        self._model, self._format, self._roi = model, format, roi
        self._known = dict(zip(map(tuple, model.fitted.tolist()), model.coefficients, strict=True))
        self._latest = np.median(model.coefficients, axis=0)
        self._noise = pooled(model.noise)
        self._threshold = threshold(self._noise) / sensitivity
        size = model.basis.shape[1]
        self._probes = np.random.default_rng(0).permutation(size)[:PROJECTED_VALUES]
        self._probed_basis = np.asfortranarray(model.basis[:, self._probes].T)

    def separate(self, frame: Frame) -> _Separation:
        values = _on_display_scale(frame.pixels(), self._format)
        coefficients = self._known.get(_key(frame.number, frame.pixels()))
        if coefficients is None:
            probed = values.ravel()[self._probes]
            coefficients = solver.project(self._probed_basis, probed, self._noise, self._latest)
        self._latest = coefficients.astype(np.float32)
        difference = cv2.absdiff(values, self._model.background(self._latest))
        largest = largest_channel(difference)
        mask = (largest > self._threshold) * np.uint8(255)
        if self._roi is not None:
            mask &= self._roi
        first = self.stretches[0].first_frame if self.stretches else frame.number
        self.stretches = [Stretch(first, frame.number, 1)]
        residual, limit = cv2.convertScaleAbs(largest), self._threshold
        return _Separation(frame, mask, residual, limit, self._latest, self._model, self._format)

    def still(self) -> np.ndarray:
        return self._model.stills(self._format)[0]

    def model(self) -> PaperCamera:
        return self._model


@dataclass(frozen=True, eq=False)
class _Separation:
    frame: Frame
    mask: np.ndarray
    _residual: np.ndarray
    _threshold: float
    _coefficients: np.ndarray
    _model: PaperCamera
    _format: Format
    scene: int = 1
    aim: Pose = STILL

    @property
    def noise(self) -> dict[str, Mixture]:
        return self._model.noise

    def place_weights(self) -> None:
        return None

    def probability(self) -> np.ndarray:
        """The paper has none: this rises with the residual, and is a half at the threshold."""
        squares = np.arange(256.0) ** 2
        rising = (255 * squares / (squares + self._threshold**2)).astype(np.uint8)
        return agreeing(cv2.LUT(self._residual, rising), self.mask)

    @cached_property
    def runs(self) -> np.ndarray:
        return find_runs(self.mask)

    @property
    def coarse_mask(self) -> np.ndarray:
        return self.mask

    def difference(self) -> np.ndarray:
        values = _on_display_scale(self.frame.pixels(), self._format)
        difference = values - self._model.background(self._coefficients)
        return np.ascontiguousarray(difference.transpose(2, 0, 1))

    def coarse_background(self) -> np.ndarray:
        return self.background_image()

    def background(self) -> Picture:
        background = self._model.background(self._coefficients)
        return self._format.picture(rescale(background, 1, 0, cv2.CV_8U))

    def background_image(self) -> np.ndarray:
        return self._model.image(self._coefficients)

    def background_values(self) -> np.ndarray:
        return self._format.values(self._model.background(self._coefficients).transpose(2, 0, 1))

    def residual(self) -> np.ndarray:
        return self._residual


def threshold(noise: Mixture) -> float:
    """The residual beyond which the widest components are likelier than all the others."""
    is_wide = noise.variances * ALIKE_VARIANCES > noise.variances[-1]
    residuals = np.linspace(0, 255, 1021)
    wide_wins = noise.responsibilities(residuals)[:, is_wide].sum(axis=1) > 0.5
    quiet_weights = np.diff(np.minimum(np.cumsum(noise.weights), NOISE_QUANTILE), prepend=0)
    quiet_deviation = np.sqrt(quiet_weights @ noise.variances / NOISE_QUANTILE)
    return float(max(residuals[wide_wins.argmax()], LEAST_DEVIATIONS * quiet_deviation))


def _views(sample: CameraSample, settings: Settings) -> dict[str, np.ndarray]:
    """Matrices (values, frames) by view name; 8-bit frames are not copied."""
    pixels = sample.pixels
    if sample.format.levels != EIGHT_BIT or not sample.present.all():
        pixels = _on_display_scale(pixels, sample.format)
        pixels[~sample.present] = np.nan
    return split_views(pixels, view_names(sample.name, sample.format.channels, settings))


def _on_display_scale(pixels: np.ndarray, format: Format) -> np.ndarray:
    values = pixels.astype(np.float32)
    if format.levels != EIGHT_BIT:
        values -= format.levels[0]
        values *= format.display_gain
    return values


def _key(number: int, pixels: np.ndarray) -> tuple[int, int]:
    """Tells a fitted frame from new footage that has the same frame number."""
    return int(number), zlib.crc32(pixels.data)
