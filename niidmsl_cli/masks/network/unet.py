"""Run the decision network, the U-Net of `training/network.py`, on some tiles of a frame.

Every layer is 0 on the other tiles, as it is beyond the frame's edge.
"""

import io
import threading
import zipfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.runs import ROW, START, STOP
from niidmsl_cli.kernels.arrays import Ints1, Ints2, Longs1, Longs2, Shorts2, Shorts3
from niidmsl_cli.kernels.jit import kernel, subroutine
from niidmsl_cli.masks.evidence import Evidence
from niidmsl_cli.masks.network.convolution import (
    CHANNELS,
    LARGEST,
    PIXELS,
    add_enlarged,
    clear,
    convolve,
    keep_larger,
    packed,
)
from niidmsl_cli.masks.network.features import FEATURES, TILE, Sources, sources_of, write_strip
from niidmsl_cli.masks.network.weights import read_weights

# A layer lies in the workspace from its FIRST word on. Its rows are PITCH words apart and its
# pixels DEPTH words, and a tile is SIDE pixels across. A border of one pixel surrounds it.
_FIRST, _PITCH, _DEPTH, _SIDE = range(4)
# A step of the program is an operation, its two layers and the ranges of its taps and weights.
_OPERATION, _SOURCE, _TARGET, _TAPS, _END_OF_TAPS, _WEIGHTS = range(6)
_RECTIFIED, _LINEAR, _ADD_ENLARGED, _LARGER, _CLEAR = range(5)

_threads = threading.local()  # each keeps its workspace, since fresh memory is slow to touch


class Network:
    def __init__(self, content: bytes) -> None:
        """From a file of weights."""
        with np.load(io.BytesIO(content)) as arrays:
            self.arrays = dict(arrays)
        if self.arrays["stem.weight"].shape[1] != FEATURES:
            raise ValueError("the weights are for other inputs")
        _program(self, TILE, TILE)  # refuses other faults

    def evaluate(
        self, views: Sequence[Evidence], tiles: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The network's log odds and the mixture's odds, if above 0, on these runs of tiles.

        Both are int16 in `UNIT`s, and are the frame's size rounded up to whole tiles.
        """
        height, width = (-(-side // TILE) * TILE for side in views[0].residual.shape)
        program = _program(self, height, width)
        if len(getattr(_threads, "workspace", ())) < program.words:
            _threads.workspace = np.zeros(program.words, np.int32)
        workspace = _threads.workspace
        strip = workspace.view(np.int16)[: TILE * FEATURES * width].reshape(TILE, FEATURES, -1)
        odds = np.zeros((height, width), np.int16)
        tables = program.layers, program.taps, program.weights, workspace
        _run(program.opening, tiles, *tables)
        for index, view in enumerate(views):
            steps = program.further_view if index else program.first_view
            _take_view(sources_of(view), odds, strip, steps, tiles, *tables)
        _run(program.decision, tiles, *tables)
        log_odds = np.full((height, width), -LARGEST, np.int16)
        _pixel_shuffle(workspace, program.layers[-1], tiles, log_odds.view(np.int32))
        return log_odds, odds


def load_network(weights: Path | None = None) -> Network:
    """By default, the one in the package."""
    try:
        return _network(read_weights(weights))
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{weights or 'the package'}: cannot be loaded as the network's weights"
        ) from error


_network = lru_cache(maxsize=4)(Network)


class _Program:
    """The network for frames of one size, as tables that a kernel can follow."""

    def __init__(self, arrays: dict[str, np.ndarray], height: int, width: int) -> None:
        self._arrays, self._tiles = arrays, (height // TILE, width // TILE)
        # The features are one row of tiles at a time.
        # A pixel of them is a word of one plane: two neighbours, which the stem halves.
        self._layers = [(0, FEATURES * width, 1, TILE // 2)]
        self._steps: list[tuple[int, ...]] = []
        self._taps: list[int] = []
        self._weights = [np.zeros(0, np.int32)]
        self.words = TILE * FEATURES * width // 2

        stem = arrays["stem.weight"]
        taps = np.arange(2 * FEATURES) * width // 2
        pairs = stem.transpose(0, 2, 1, 3).reshape(len(stem), -1, 2)
        latest = self._convolution(0, TILE // 2, taps, pairs, arrays["stem.bias"], _RECTIFIED)
        further = self._convolution(0, TILE // 2, taps, pairs, arrays["stem.bias"], _RECTIFIED)
        self._steps.append((_LARGER, further, latest, 0, 0, 0))
        skips: list[int] = []
        while (name := f"down{len(skips)}") + ".weight" in arrays:
            skips.append(latest)
            latest = self._layer(name, latest, stride=2)
            if f"{name}b.weight" in arrays:
                latest = self._layer(f"{name}b", latest)
        for level, skip in enumerate(reversed(skips)):
            self._steps.append((_ADD_ENLARGED, latest, skip, 0, 0, 0))
            latest = self._layer(f"up{level}", skip)
        self._layer("head", latest, _LINEAR)

        self.opening, self.first_view, _, self.further_view, self.decision = np.split(
            np.array(self._steps), [1, 2, 3, 5]
        )
        self.layers, self.taps = np.array(self._layers), np.array(self._taps)
        self.weights = np.concatenate(self._weights)
        self.words += 2 * PIXELS * int(self.layers[:, _DEPTH].max())

    def _layer(self, name: str, source: int, operation: int = _RECTIFIED, stride: int = 1) -> int:
        weights, (_, pitch, depth, side) = self._arrays[f"{name}.weight"], self._layers[source]
        reach = np.arange(weights.shape[2]) - weights.shape[2] // 2
        taps = (reach[:, None, None] * pitch + reach[:, None] * depth + np.arange(depth)).ravel()
        pairs = weights.transpose(0, 2, 3, 1).reshape(len(weights), len(taps), 2)
        biases = self._arrays[f"{name}.bias"]
        return self._convolution(source, side // stride, taps, pairs, biases, operation)

    def _convolution(
        self,
        source: int,
        side: int,
        taps: np.ndarray,
        pairs: np.ndarray,
        biases: np.ndarray,
        operation: int,
    ) -> int:
        """Add a step and the layer that it makes, whose index is returned."""
        depth = -(-len(biases) // CHANNELS) * CHANNELS // 2
        pitch = (self._tiles[1] * side + 2) * depth
        self._layers.append((self.words + pitch + depth, pitch, depth, side))
        self.words += (self._tiles[0] * side + 2) * pitch
        target, first = len(self._layers) - 1, len(self._taps)
        earlier = sum(map(len, self._weights))
        self._steps.append((_CLEAR, target, target, 0, 0, 0))
        self._steps.append((operation, source, target, first, first + len(taps), earlier))
        self._taps += taps.tolist()
        self._weights.append(packed(pairs, biases))
        return target


@lru_cache(maxsize=64)
def _program(network: Network, height: int, width: int) -> _Program:
    return _Program(network.arrays, height, width)


@kernel
def _run(
    steps: Longs2,
    tiles: Ints2,
    layers: Longs2,
    taps: Longs1,
    weights: Ints1,
    workspace: Ints1,
) -> None:
    for step in range(len(steps)):
        operation, source, target = (
            steps[step, _OPERATION],
            steps[step, _SOURCE],
            steps[step, _TARGET],
        )
        first, pitch = layers[target, _FIRST], layers[target, _PITCH]
        depth, side = layers[target, _DEPTH], layers[target, _SIDE]
        origin, origin_pitch = layers[source, _FIRST], layers[source, _PITCH]
        stride = layers[source, _SIDE] // side
        own_taps = taps[steps[step, _TAPS] : steps[step, _END_OF_TAPS]]
        own_weights = weights[steps[step, _WEIGHTS] :]
        if operation == _CLEAR:
            _clear_borders(workspace, first, pitch, depth, side, tiles)
            continue
        for run in range(len(tiles)):
            left, count = tiles[run, START] * side, (tiles[run, STOP] - tiles[run, START]) * side
            for y in range(tiles[run, ROW] * side, (tiles[run, ROW] + 1) * side):
                at = first + y * pitch + left * depth
                if operation == _ADD_ENLARGED:
                    start = origin + y // 2 * origin_pitch + left // 2 * depth
                    add_enlarged(workspace, start, at, depth, count)
                elif operation == _LARGER:
                    keep_larger(workspace, at - first + origin, at, depth * count)
                else:
                    pace = stride * layers[source, _DEPTH]
                    line = y * stride if source else y % side
                    start = origin + line * origin_pitch + left * pace
                    least = 0 if operation == _RECTIFIED else -LARGEST
                    convolve(workspace, start, pace, own_taps, own_weights, least, at, depth, count)


@kernel
def _take_view(
    sources: Sources,
    odds: Shorts2,
    strip: Shorts3,
    steps: Longs2,
    tiles: Ints2,
    layers: Longs2,
    taps: Longs1,
    weights: Ints1,
    workspace: Ints1,
) -> None:
    """Run the first layer's steps on each row of tiles, as soon as its planes are written."""
    first = 0
    for end in range(1, len(tiles) + 1):
        if end == len(tiles) or tiles[end, ROW] != tiles[first, ROW]:
            write_strip(sources, tiles[first:end], odds, strip)
            _run(steps, tiles[first:end], layers, taps, weights, workspace)
            first = end


@subroutine
def _clear_borders(
    workspace: np.ndarray, first: int, pitch: int, depth: int, side: int, tiles: np.ndarray
) -> None:
    """Zero the pixels around each run. Those that lie in another run are then written again."""
    for run in range(len(tiles)):
        top = first + (tiles[run, ROW] * side - 1) * pitch + (tiles[run, START] * side - 1) * depth
        last = ((tiles[run, STOP] - tiles[run, START]) * side + 1) * depth
        for y in range(side + 2):
            for x in range(0, last + 1, last if 0 < y <= side else depth):
                clear(workspace, top + y * pitch + x, depth)


@kernel
def _pixel_shuffle(workspace: Ints1, head: Longs1, tiles: Ints2, out: Ints2) -> None:
    """The head's four channels are a 2x2 block of pixels, so each of its two words is a row."""
    first, pitch, depth, side = head[_FIRST], head[_PITCH], head[_DEPTH], head[_SIDE]
    for run in range(len(tiles)):
        for y in range(tiles[run, ROW] * TILE, (tiles[run, ROW] + 1) * TILE):
            for x in range(tiles[run, START] * side, tiles[run, STOP] * side):
                out[y, np.uintp(x)] = workspace[
                    np.uintp(first + y // 2 * pitch + x * depth + y % 2)
                ]
