"""A mask as horizontal runs of pixels, so that work on it grows with the foreground alone.

Runs are an int32 array (n, 4) in reading order: row, first column, the column after the last, and
a label.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from niidmsl_cli.kernels.arrays import Bytes2, FramePlane, Ints2
from niidmsl_cli.kernels.jit import kernel, subroutine

ROW, START, STOP, LABEL = range(4)
SCAN_BLOCK = 32  # pixels that are compared in one vector instruction
NO_RUNS = np.zeros((0, 4), np.int32)


def find_runs(mask: np.ndarray) -> np.ndarray:
    """Of a uint8 mask with 0 for background and one other value. All have the label 0."""
    return collected(_scan, 8 * len(mask), np.require(mask, np.uint8, ["C", "W"]))


def collected(writer: Callable[..., int], room: int, *arguments: Any) -> np.ndarray:
    """The runs that a kernel writes with `put_run` to its last argument. `room` is a guess."""
    runs = np.empty((room, 4), np.int32)
    while (count := writer(*arguments, runs)) > len(runs):
        runs = np.empty((count, 4), np.int32)
    return runs[:count]


@subroutine
def put_run(runs: np.ndarray, count: int, row: int, start: int, stop: int) -> int:
    """Returns the new count, even if there was no room."""
    if count < len(runs):
        runs[count, ROW], runs[count, START], runs[count, STOP] = row, start, stop
        runs[count, LABEL] = 0
    return count + 1


def area_of(runs: np.ndarray) -> int:
    return int((runs[:, STOP] - runs[:, START]).sum())


def painted(runs: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The mask, 0 or 255."""
    mask = np.zeros(shape, np.uint8)
    fill(runs, 255, mask)
    return mask


@kernel
def fill(runs: Ints2, value: int, image: Bytes2) -> None:
    for run in range(len(runs)):
        row = image[runs[run, ROW]]
        for x in range(runs[run, START], runs[run, STOP]):
            row[np.uintp(x)] = value


@kernel
def copy_runs(runs: Ints2, halvings: int, source: FramePlane, target: Bytes2) -> None:
    """Copy the pixels that the runs touch, between planes that have been halved so many times."""
    for run in range(len(runs)):
        y, last = np.uintp(runs[run, ROW] >> halvings), (runs[run, STOP] - 1) >> halvings
        for x in range(np.uintp(runs[run, START] >> halvings), np.uintp(last + 1)):
            target[y, x] = source[y, x]


@kernel
def _scan(mask: Bytes2, runs: Ints2) -> int:
    height, width = mask.shape
    count = 0
    for y in range(height):
        row = mask[y]
        x = 0
        while x < width:
            start, value = x, row[x]
            while x + SCAN_BLOCK <= width:
                differs = np.uint8(0)
                for step in range(SCAN_BLOCK):
                    differs = np.uint8(differs | (row[np.uintp(x + step)] ^ value))
                if differs:
                    break
                x += SCAN_BLOCK
            while x < width and row[np.uintp(x)] == value:
                x += 1
            if value:
                count = put_run(runs, count, y, start, x)
    return count


@kernel
def connect(runs: Ints2) -> int:
    """Label the runs by 8-connected region, from 0, and return the number of regions."""
    # Union-find, in which a run's label points to an earlier run until the last pass.
    above = 0
    for index in range(len(runs)):
        row, start, stop = runs[index, ROW], runs[index, START], runs[index, STOP]
        runs[index, LABEL] = root = index
        while runs[above, ROW] < row - 1 or (runs[above, ROW] < row and runs[above, STOP] < start):
            above += 1
        other = above
        while runs[other, ROW] < row and runs[other, START] <= stop:
            other_root = other
            while runs[other_root, LABEL] != other_root:
                runs[other_root, LABEL] = runs[runs[other_root, LABEL], LABEL]
                other_root = runs[other_root, LABEL]
            if other_root < root:
                root, other_root = other_root, root
            runs[other_root, LABEL] = root
            other += 1
    count = 0
    for index in range(len(runs)):
        if runs[index, LABEL] == index:
            runs[index, LABEL] = count
            count += 1
        else:
            runs[index, LABEL] = runs[runs[index, LABEL], LABEL]
    return count
