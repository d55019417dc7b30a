"""A program that reads one variable of a .mat file and pickles it to standard output."""

import pickle
import sys
from pathlib import Path
from typing import Any

from scipy import io


def read(path: Path, variable: str) -> tuple[str, Any] | str:
    """The variable's name and value, or what the user should do. "" means the only variable."""
    with path.open("rb") as file:
        try:
            names = [name for name, *_ in io.whosmat(file)]
        except NotImplementedError:
            return "version 7.3 is not read; save it with '-v7'"
        if not variable and len(names) == 1:
            (variable,) = names
        if variable not in names:
            return f"name one of its variables ({', '.join(names) or 'none'}) as {path}:NAME"
        return variable, io.loadmat(file, variable_names=[variable])[variable]


if __name__ == "__main__":
    answer: object
    try:
        answer = read(Path(sys.argv[1]), sys.argv[2])
    except Exception as error:  # the caller raises it again
        answer = error
    pickle.dump(answer, sys.stdout.buffer)
