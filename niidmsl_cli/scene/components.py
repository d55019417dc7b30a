"""Which component of the noise made each residual of a frame."""

import numpy as np

from niidmsl_cli.scene.channels import sensors_of
from niidmsl_cli.scene.types import Separation


def view_channels(separation: Separation) -> dict[str, slice]:
    """The channels of a camera that make up each of its views."""
    if len(separation.noise) == 1:
        return dict.fromkeys(separation.noise, slice(None))
    return {view: slice(channel, channel + 1) for channel, view in enumerate(separation.noise)}


def responsibilities(separation: Separation, difference: np.ndarray) -> dict[str, np.ndarray]:
    """For each view, (components, channels, h, w): the posterior of the frame's `difference`."""
    places, found = separation.place_weights(), {}
    for view, channels in view_channels(separation).items():
        mixture, each = separation.noise[view], np.s_[:, None, None, None]
        weights = mixture.weights[each] if places is None else places[channels].swapaxes(0, 1)
        variances = mixture.variances.astype(np.float32)[each]
        # Relative to the widest component, so that the sum cannot vanish.
        exponents = np.square(difference[channels]) * (0.5 / variances[-1] - 0.5 / variances)
        parts = np.exp(np.maximum(exponents, -60)) * (weights / np.sqrt(variances)).astype("f")
        found[view] = parts / parts.sum(axis=0)
    return found


def component_numbers(separation: Separation) -> np.ndarray:
    """uint8 (h, w, channels): the likeliest component, from 1 as in the report."""
    each = (responsibilities(one, one.difference()) for one in sensors_of(separation))
    views = [view for found in each for view in found.values()]
    numbers = np.concatenate([view.argmax(axis=0) for view in views]) + 1
    return np.ascontiguousarray(numbers.transpose(1, 2, 0), np.uint8)
