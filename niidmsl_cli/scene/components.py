"""Which component of the noise made each residual of a frame."""

import math

import numpy as np

from niidmsl_cli.kernels.arrays import Floats1, Floats2, Floats3
from niidmsl_cli.kernels.jit import kernel
from niidmsl_cli.kernels.simd import LANES, decay, doubled, fill, load, store
from niidmsl_cli.scene.multiview.channels import sensors_of
from niidmsl_cli.scene.types import Separation


def view_channels(separation: Separation) -> dict[str, slice]:
    """The channels of a camera that make up each of its views."""
    if len(separation.noise) == 1:
        return dict.fromkeys(separation.noise, slice(None))
    return {view: slice(channel, channel + 1) for channel, view in enumerate(separation.noise)}


def responsibilities(
    separation: Separation, view: str, channel: int, difference: np.ndarray
) -> np.ndarray:
    """(components, h, w): the posterior of one channel of the frame's `difference`."""
    mixture, places = separation.noise[view], separation.place_weights()
    height, width = difference.shape[1:]
    if places is None:
        weights = np.empty((len(mixture.weights), -(-height // 2), -(-width // 2)), np.float32)
        weights[:] = mixture.weights[:, None, None]
    else:
        weights = places[channel]
    result = np.empty((len(weights), height, width), np.float32)
    plane = np.ascontiguousarray(difference[channel], np.float32)
    _posterior(plane, weights, mixture.variances.astype(np.float32), result)
    return result


def component_numbers(separation: Separation) -> np.ndarray:
    """uint8 (h, w, channels): the likeliest component, from 1 as in the report."""
    numbers = []
    for sensor in sensors_of(separation):
        difference = sensor.difference()
        for view, channels in view_channels(sensor).items():
            for channel in range(len(difference))[channels]:
                numbers.append(responsibilities(sensor, view, channel, difference).argmax(axis=0))
    return (np.dstack(numbers) + 1).astype(np.uint8)


@kernel
def _posterior(residual: Floats2, weights: Floats3, variances: Floats1, out: Floats3) -> None:
    """Densities are relative to the widest component's, so that their sum cannot vanish."""
    (count, rows, columns), (height, width) = weights.shape, residual.shape
    for y in range(height):
        for x in range(0, width, LANES):
            value, total = load(residual, y * width + x), fill(0)
            for k in range(count):
                slope = (1 / variances[k] - 1 / variances[count - 1]) / 2
                weight = doubled(load(weights, (k * rows + y // 2) * columns + x // 2))
                part = decay(value * value * slope, 10) * weight * (1 / math.sqrt(variances[k]))
                store(out, (k * height + y) * width + x, part, width - x)
                total += part
            share = 1 / total
            for at in range(y * width + x, out.size, height * width):
                store(out, at, load(out, at) * share, width - x)
