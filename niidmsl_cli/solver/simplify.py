"""Remove noise components that explain nothing.

With millions of entries, coordinate ascent takes thousands of rounds to empty one of two similar
components. These moves do it at once, when the likelihood hardly notices.
"""

import numpy as np

from niidmsl_cli.solver.histogram import Histogram
from niidmsl_cli.solver.kernels import Doubles

# A move may lose this much log-likelihood: about what the priors charge for a component, plus an
# amount per entry that merges two views' Gaussians when their variances are within about 10%.
PRICE = 10.0
PRICE_PER_ENTRY = 5e-4


def simplify(counts: Doubles, variances: Doubles, histogram: Histogram) -> tuple[Doubles, Doubles]:
    """Make the cheapest move until none is cheap. `counts` is (views, components)."""
    order = np.argsort(variances)
    counts, variances = counts[:, order], variances[order]
    squares, entries = histogram.squares[:, None], histogram.counts.sum(1)
    prices = PRICE + PRICE_PER_ENTRY * entries

    def densities(counts: Doubles, variances: Doubles) -> Doubles:
        exponents = np.maximum(squares * (-0.5 / variances[:, None]), -300.0)
        return (counts / np.sqrt(variances))[:, :, None] * np.exp(exponents)

    def loss(remaining: Doubles) -> Doubles:
        return -np.einsum("vkb,vb->vk", np.log(np.maximum(remaining, 1e-300)), histogram.counts)

    while True:
        in_use = counts.any(0)
        counts, variances = counts[:, in_use], variances[in_use]
        if len(variances) == 1:
            return counts, variances
        parts = densities(counts, variances)
        whole = parts.sum(1, keepdims=True)

        # Replace two neighbours, in all views, by one component with their mean variance.
        joint, spread = counts[:, 1:] + counts[:, :-1], counts.sum(0) * variances
        joint_variances = (spread[1:] + spread[:-1]) / joint.sum(0)
        change = densities(joint, joint_variances) - parts[:, 1:] - parts[:, :-1]
        merges = (loss(1 + change / whole) / prices[:, None]).max(0)
        if merges.min() < 1:
            k = merges.argmin()
            counts[:, k], counts[:, k + 1], variances[k] = joint[:, k], 0, joint_variances[k]
            continue

        # Take one component out of one view.
        rest = np.maximum(1 - counts / counts.sum(1, keepdims=True), 1e-300)
        removals = loss((1 - parts / whole) / rest[:, :, None]) / prices[:, None]
        removals[(counts == 0) | (counts == counts.max(1, keepdims=True))] = np.inf
        views = np.flatnonzero(removals.min(1) < 1)
        if not len(views):
            return counts, variances
        counts[views, removals.argmin(1)[views]] = 0
