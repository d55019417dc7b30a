"""Images recovered from added noise (Table III, Fig. 6 and 7).

Synchronised frames stand in for the Multi-PIE faces, so the paper's figures are not comparable.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.paper.tables import comparison, relative_errors
from niidmsl_cli import fit_views
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.options.settings import NOISE_KINDS
from niidmsl_cli.solver import Mixture

IMAGES, HEIGHT, WIDTH, RANK = 100, 96, 128, 15
# The errors settle long before the bound does.
ITERATIONS = 50
# The paper does not give the blocks' size.
BLOCK_SIDES = (20, 40)
# The paper's RRSE, which is squared in this table, and RRAE.
PUBLISHED = {
    "No noise": (0.0092, 0.067),
    "Gaussian": (0.014, 0.09),
    "Block": (0.011, 0.070),
    "Mixed": (0.015, 0.086),
}


def read_images(path: Path, count: int) -> np.ndarray:
    """Grey images in [0, 1], spread over the first `count` frames."""
    with open_source(path) as source:
        frames = source.read(np.unique(np.linspace(0, count - 1, IMAGES).astype(int)))
        greys = [frame.pixels().mean(2) / source.format.levels[1] for frame in frames]
    return np.array([cv2.resize(x, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) for x in greys])


def add_gaussian(images: np.ndarray, random: np.random.Generator) -> None:
    images += random.normal(0, 0.02**0.5, images.shape)


def add_blocks(images: np.ndarray, random: np.random.Generator) -> None:
    for image in images:
        for height, width in random.integers(*BLOCK_SIDES, (2, 2)):
            top, left = random.integers([HEIGHT - height, WIDTH - width])
            block = image[top : top + height, left : left + width]
            hit = random.random(block.shape) < random.uniform(0.5, 0.8)
            block[hit] = random.integers(2, size=hit.sum())


def add_sparse(images: np.ndarray, random: np.random.Generator) -> None:
    hit = random.random(images.shape) < 0.1
    images[hit] = random.uniform(-2, 2, hit.sum())


def corrupt(case: str, clean: Sequence[np.ndarray]) -> list[np.ndarray]:
    random = np.random.default_rng(0)
    pairs = [(add_gaussian, add_sparse), (add_blocks, add_sparse), (add_gaussian, add_blocks)]
    views = [images.copy() for images in clean]
    for index, images in enumerate(views):
        kinds = {"Gaussian": [add_gaussian], "Block": [add_blocks], "Mixed": pairs[index % 3]}
        for add in kinds.get(case, ()):
            add(images, random)
    return views


def as_matrix(images: np.ndarray) -> np.ndarray:
    return images.reshape(len(images), -1).T


def plot_density(axes: Axes, added: np.ndarray, mixture: Mixture) -> None:
    edges = np.linspace(-1.5, 1.5, 152)
    random = np.random.default_rng(0)
    drawn = random.normal(0, random.choice(mixture.variances, added.size, p=mixture.weights) ** 0.5)
    for label, values in (("added", added), ("fitted by hdp", drawn)):
        density = np.histogram(values, edges)[0] / values.size / (edges[1] - edges[0])
        axes.stairs(density, edges, label=label)
    axes.set(yscale="log", ylim=(1e-3, 100))
    axes.legend()


def run(out: Path, cameras: Sequence[Path]) -> Iterator[str]:
    lengths = []
    for path in cameras:
        with open_source(path) as source:
            lengths.append(len(source.numbers))
    clean = [read_images(path, min(lengths)) for path in cameras]
    truth = np.vstack([as_matrix(images) for images in clean])
    shown = len(clean[0]) // 2

    sheet = Figure(figsize=(16, 8), layout="constrained")
    panels = sheet.subplots(len(PUBLISHED), 1 + len(NOISE_KINDS))
    densities = Figure(figsize=(12, 9), layout="constrained")
    plots = densities.subplots(len(PUBLISHED) - 1, len(cameras), squeeze=False)
    squared: dict[str, dict[str, float]] = {case: {} for case in PUBLISHED}
    absolute: dict[str, dict[str, float]] = {case: {} for case in PUBLISHED}
    for row, case in enumerate(PUBLISHED):
        noisy = corrupt(case, clean)
        pictures = {case: noisy[0][shown]}
        for noise in NOISE_KINDS:
            views = [as_matrix(images) for images in noisy]
            fitted = fit_views(views, RANK, noise=noise, iterations=ITERATIONS)
            rrse, absolute[case][noise] = relative_errors(np.vstack(fitted.reconstructions), truth)
            squared[case][noise] = rrse**2
            pictures[noise] = fitted.reconstructions[0][:, shown].reshape(HEIGHT, WIDTH)
            if noise == "hdp" and row:
                for view, axes in enumerate(plots[row - 1]):
                    plot_density(axes, noisy[view] - clean[view], fitted.noise[view])
                    axes.set_title(f"{case}, view {view + 1}")
        for axes, (title, picture) in zip(panels[row], pictures.items(), strict=True):
            axes.imshow(picture, cmap="gray", vmin=0, vmax=1)
            axes.set(title=title, xticks=[], yticks=[])
    sheet.savefig(out / "recovery.png")
    densities.savefig(out / "recovery_densities.png")

    for index, (measure, ours) in enumerate((("squared RRSE", squared), ("RRAE", absolute))):
        published = {case: both[index] for case, both in PUBLISHED.items()}
        title = f"Image recovery, {measure} (other images than the paper's: not comparable)"
        yield comparison(title, ours, published, ".4f")
