"""The published method with nothing added (--paper): one fit, one threshold, no clean-up."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from niidmsl_cli import solver
from niidmsl_cli.errors import UsageError
from niidmsl_cli.media import Format, Frame, Picture
from niidmsl_cli.media.format import EIGHT_BIT, rescale
from niidmsl_cli.progress import Progress
from niidmsl_cli.scene.types import CameraSample, Scene
from niidmsl_cli.scene.views import pooled, quantisation_step, split_views
from niidmsl_cli.settings import PAPER_ITERATIONS, Settings
from niidmsl_cli.solver import Mixture

# A frame that was not fitted gets its coefficients from about this many of its values.
PROJECTED_VALUES = 6000
# Foreground is the widest noise component, which the fit may split into several alike.
ALIKE_VARIANCES = 4.0
# Without any foreground the widest component is noise too, so the threshold never falls below
# this many deviations of the quietest share of the values.
LEAST_DEVIATIONS, QUIET_SHARE = 6.0, 0.75


def learn(samples: Sequence[CameraSample], settings: Settings, progress: Progress) -> Scene:
    """Fit all the samples' frames, with each channel or each camera as a view."""
    rank, columns = settings.rank or 1, len(samples[0].present)
    if rank >= columns:
        raise UsageError(f"--paper with --rank {rank} needs more than {columns} frames to fit")
    cameras = [_views(sample, settings) for sample in samples]
    fit = solver.fit(
        [view for views in cameras for view in views.values()],
        rank,
        noise=settings.noise,
        iterations=settings.iterations or PAPER_ITERATIONS,
        seed=settings.seed,
        threads=settings.threads,
        step=min(map(quantisation_step, samples)),
        progress=lambda done, most: progress("Fitting", done, most),
    )
    bases, mixtures = iter(fit.bases), iter(fit.noise)
    models = []
    for sample, views in zip(samples, cameras, strict=True):
        fitted = np.flatnonzero(sample.present)
        basis = np.stack([next(bases).T for _ in views], axis=-1, dtype=np.float32)
        models.append(
            PlainCamera(
                sample.name,
                sample.format.width,
                sample.format.height,
                sample.format.channels,
                {view: next(mixtures) for view in views},
                np.ascontiguousarray(basis.reshape(fit.rank, -1)),
                np.array([_key(sample.numbers[n], sample.pixels[n]) for n in fitted]),
                fit.coefficients.T[fitted].astype(np.float32),
            )
        )
    return Scene(models, fit.rank, fit.iterations, fit.bounds)


@dataclass(frozen=True, eq=False)
class PlainCamera:
    name: str
    width: int
    height: int
    channels: int
    noise: dict[str, Mixture]
    basis: np.ndarray  # (rank, height * width * channels), on the display scale
    fitted: np.ndarray  # (n, 2): the number and checksum of each fitted frame
    coefficients: np.ndarray  # (n, rank), of those frames
    factor: int = 1

    def tracker(self, format: Format, settings: Settings, roi: np.ndarray | None) -> "_Tracker":
        return _Tracker(self, format, settings.sensitivity, roi)

    def background(self, coefficients: np.ndarray) -> np.ndarray:
        """(height, width, channels) float32."""
        return np.dot(coefficients, self.basis).reshape(self.height, self.width, self.channels)


class _Tracker:
    def __init__(
        self, model: PlainCamera, format: Format, sensitivity: float, roi: np.ndarray | None
    ) -> None:
        self.warnings: list[str] = []
        self._model, self._format, self._roi = model, format, roi
        self._known = dict(zip(map(tuple, model.fitted.tolist()), model.coefficients, strict=True))
        self._latest = self._typical = np.median(model.coefficients, axis=0)
        self._noise = pooled(model.noise)
        self._threshold = threshold(self._noise) / sensitivity
        size = model.basis.shape[1]
        self._probes = np.random.default_rng(0).permutation(size)[:PROJECTED_VALUES]
        self._probed_basis = np.asfortranarray(model.basis[:, self._probes].T)

    def separate(self, frame: Frame) -> "_Separation":
        values = _on_display_scale(frame.pixels(), self._format)
        coefficients = self._known.get(_key(frame.number, frame.pixels()))
        if coefficients is None:
            probed = values.ravel()[self._probes]
            coefficients = solver.project(self._probed_basis, probed, self._noise, self._latest)
        self._latest = coefficients.astype(np.float32)
        difference = cv2.absdiff(values, self._model.background(self._latest))
        largest = reduce(cv2.max, cv2.split(difference))
        mask = (largest > self._threshold) * np.uint8(255)
        if self._roi is not None:
            mask &= self._roi
        residual = cv2.convertScaleAbs(largest)
        return _Separation(frame, mask, residual, self._latest, self._model, self._format)

    def still(self) -> np.ndarray:
        image = rescale(self._model.background(self._typical), 1, 0, cv2.CV_8U)
        return np.repeat(image, 3 // self._model.channels, axis=2)


@dataclass(frozen=True, eq=False)
class _Separation:
    frame: Frame
    mask: np.ndarray
    _residual: np.ndarray
    _coefficients: np.ndarray
    _model: PlainCamera
    _format: Format

    @property
    def coarse_mask(self) -> np.ndarray:
        return self.mask

    def difference(self) -> np.ndarray:
        values = _on_display_scale(self.frame.pixels(), self._format)
        difference = values - self._model.background(self._coefficients)
        return np.ascontiguousarray(difference.transpose(2, 0, 1))

    def background(self) -> Picture:
        background = self._model.background(self._coefficients)
        return self._format.picture(rescale(background, 1, 0, cv2.CV_8U))

    def residual(self) -> np.ndarray:
        return self._residual


def threshold(noise: Mixture) -> float:
    """The residual beyond which the widest components are likelier than all the others."""
    is_wide = noise.variances * ALIKE_VARIANCES > noise.variances[-1]
    residuals = np.linspace(0, 255, 1021)
    wide_wins = noise.responsibilities(residuals)[:, is_wide].sum(axis=1) > 0.5
    quiet_weights = np.diff(np.minimum(np.cumsum(noise.weights), QUIET_SHARE), prepend=0)
    quiet_deviation = np.sqrt(quiet_weights @ noise.variances / QUIET_SHARE)
    return float(max(residuals[wide_wins.argmax()], LEAST_DEVIATIONS * quiet_deviation))


def _views(sample: CameraSample, settings: Settings) -> dict[str, np.ndarray]:
    """Matrices (values, frames) by view name; 8-bit frames are not copied."""
    pixels = sample.pixels
    if sample.format.levels != EIGHT_BIT or not sample.present.all():
        pixels = _on_display_scale(pixels, sample.format)
        pixels[~sample.present] = np.nan
    return split_views(pixels, sample.name, settings)


def _on_display_scale(pixels: np.ndarray, format: Format) -> np.ndarray:
    values = pixels.astype(np.float32)
    if format.levels != EIGHT_BIT:
        low, high = format.levels
        values -= low
        values *= 255 / (high - low)
    return values


def _key(number: int, pixels: np.ndarray) -> tuple[int, int]:
    """Tells a fitted frame from new footage that has the same frame number."""
    return int(number), zlib.crc32(pixels.data)
