"""Turn arrays and .npy, .mat and text files into checked views."""

import math
import os
import pickle
import subprocess
import sys
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from niidmsl_cli.errors import InputError, UsageError
from niidmsl_cli.matrices.delimited import read_delimited
from niidmsl_cli.options.settings import MAX_CAMERAS
from niidmsl_cli.runtime.memory import require_memory

type Matrix = ArrayLike | str | os.PathLike[str]

# Beyond these magnitudes a variance does not fit in a float.
MAGNITUDES = (1e-140, 1e140)
# For each entry: the input, the solver's copies of it, and the reconstruction.
BYTES_PER_ENTRY = 32


class View(NamedTuple):
    name: str
    values: Any  # (rows, samples), and a NumPy array once it has been checked
    warnings: Sequence[str] = ()


def split_variable(given: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """`data.mat:X` names the variable X."""
    file, _, variable = os.fspath(given).rpartition(":")
    if file.lower().endswith(".mat") and variable.isidentifier():
        return Path(file), variable
    return Path(given), None


def load_views(matrices: Iterable[Matrix], transpose: bool) -> list[View]:
    named: list[View] = []
    for matrix in matrices:
        if isinstance(matrix, str | os.PathLike):
            named += _read(matrix)
        else:
            named.append(View(f"view {len(named) + 1}", matrix))
    if not 1 <= len(named) <= MAX_CAMERAS:
        raise UsageError(f"a fit takes 1 to {MAX_CAMERAS} views, not {len(named)}")
    views = [view._replace(values=_checked(view.name, view.values)) for view in named]
    if transpose:
        views = [view._replace(values=view.values.T) for view in views]
    first = views[0]
    for name, values, _ in views:
        if values.shape[1] != first.values.shape[1]:
            hint = "; try " + ("without --transpose" if transpose else "--transpose")
            raise InputError(
                f"{name} has {values.shape[1]} samples and {first.name} has "
                f"{first.values.shape[1]}, but views must share their samples"
                + hint
                * (len(values) == len(first.values))
            )
    return views


def _checked(name: str, matrix: Any) -> NDArray[Any]:
    if hasattr(matrix, "toarray"):  # sparse
        _require_room(name, matrix.shape)
        matrix = matrix.toarray()
    try:
        values = np.atleast_2d(np.asarray(matrix))
    except ValueError:
        raise InputError(f"{name}: the rows differ in length") from None
    if values.dtype.kind not in "biuf":
        raise InputError(f"{name}: holds {values.dtype.name} values; a view needs real numbers")
    if values.ndim != 2 or not values.size:
        raise InputError(f"{name}: has shape {values.shape}; a view is a matrix, a column a sample")
    _require_room(name, values.shape)
    if np.ma.is_masked(matrix):
        values = np.where(matrix.mask, np.nan, values)
    if values.dtype not in (np.uint8, np.uint16, np.float32):
        values = values.astype(np.float64, copy=False)

    largest = float(np.fmax.reduce(np.abs(values), axis=None))
    if math.isnan(largest):
        raise InputError(f"{name}: every entry is missing")
    if math.isinf(largest):
        raise InputError(f"{name}: holds infinite values; mark missing entries with NaN")
    if largest and not MAGNITUDES[0] <= largest <= MAGNITUDES[1]:
        raise InputError(
            f"{name}: its largest magnitude is {largest:.3g}; "
            f"rescale it to between {MAGNITUDES[0]:g} and {MAGNITUDES[1]:g}"
        )
    return values


def _require_room(name: str, shape: tuple[int, ...]) -> None:
    require_memory(BYTES_PER_ENTRY * math.prod(shape), name, "fit fewer rows or samples")


def _read(given: str | os.PathLike[str]) -> list[View]:
    path, variable = split_variable(given)
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".mat", ".csv", ".tsv", ".txt"):
        raise InputError(f"{path}: a view must be a .npy, .mat, .csv, .tsv or .txt file")
    try:
        with warnings.catch_warnings(action="ignore"):  # `_checked` says what is wrong
            if suffix == ".mat":
                return _read_mat(path, variable)
            if suffix == ".npy":
                return [View(str(path), _read_npy(path))]
            return [View(str(path), *read_delimited(path))]
    except InputError, MemoryError:
        raise
    except Exception as error:  # the parsers answer damage with errors of many kinds
        cause = getattr(error, "strerror", None) or f"not a readable {suffix} matrix: {error}"
        raise InputError(f"{path}: {cause}") from None


def _read_npy(path: Path) -> NDArray[Any]:
    # Mapped, so that the size is checked before anything is read.
    return np.lib.format.open_memmap(path, mode="r")


def _read_mat(path: Path, variable: str | None) -> list[View]:
    """In a process of its own, because some damage crashes SciPy's reader."""
    command = [sys.executable, "-P", Path(__file__).with_name("mat_reader.py"), path]
    done = subprocess.run([*map(str, command), variable or ""], capture_output=True, check=False)
    if done.returncode:
        raise ValueError("the reader crashed")
    answer = pickle.loads(done.stdout)
    if isinstance(answer, str):
        raise InputError(f"{path}: {answer}")
    if isinstance(answer, Exception):
        raise answer
    variable, values = answer
    name = f"{path}:{variable}"
    if values.dtype == object:  # a cell array
        return [View(f"{name}{{{n}}}", cell) for n, cell in enumerate(values.ravel("F"), 1)]
    return [View(name, values)]
