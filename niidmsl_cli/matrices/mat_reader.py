"""A program that reads one variable of a .mat file and pickles it to standard output."""

import pickle
import sys
from pathlib import Path
from typing import Any, BinaryIO

from scipy import io


def read(path: Path, variable: str) -> tuple[str, Any] | str:
    """The variable's name and value, or what the user should do. "" means the only matrix."""
    with path.open("rb") as file:
        try:
            found = _matrices(file, [variable]) if variable else {}
            # `whosmat` would be quicker, but it fails on objects such as strings and tables.
            found = found or _matrices(file, None)
        except NotImplementedError:
            return "version 7.3 is not read; save it with '-v7'"
    if not variable and len(found) == 1:
        (variable,) = found
    if not found:
        return "holds no matrix or cell array; convert a table with table2array"
    if variable not in found:
        return f"name one of its matrices ({', '.join(found)}) as {path}:NAME"
    return variable, found[variable]


def _matrices(file: BinaryIO, names: list[str] | None) -> dict[str, Any]:
    """Numbers and cell arrays, without text, structures, objects and the file's own entries."""
    return {
        name: value
        for name, value in io.loadmat(file, variable_names=names).items()
        if not name.startswith("__") and hasattr(value, "dtype") and value.dtype.kind in "biufcO"
    }


if __name__ == "__main__":
    answer: object
    try:
        answer = read(Path(sys.argv[1]), sys.argv[2])
    except Exception as error:  # the caller raises it again
        answer = error
    pickle.dump(answer, sys.stdout.buffer)
