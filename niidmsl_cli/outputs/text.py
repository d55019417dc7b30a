"""JSON and CSV files in which the user's text stays text."""

import csv
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import numpy as np

# A spreadsheet runs a cell that starts with one of these as a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def plain(value: Any) -> Any:
    """The value in JSON's own types. A number that is not finite is undefined: None."""
    if value is None or type(value) in (str, int):
        return value
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


def write_json(path: Path, value: Any) -> None:
    with create(path) as file:
        file.write(json.dumps(plain(value), indent=2) + "\n")


class CsvFile:
    """A table written row by row, safe to open in a spreadsheet. None is an empty cell."""

    def __init__(self, path: Path, header: Sequence[str], is_watched: bool = False) -> None:
        self._file = create(path)
        self._file.reconfigure(line_buffering=is_watched)  # a live run's table is read as it grows
        self._writer = csv.writer(self._file)
        self.write(header)

    def write(self, row: Iterable[Any]) -> None:
        self._writer.writerow([cell if type(cell) is int else _guarded(cell) for cell in row])

    def write_numbers(self, rows: Iterable[Iterable[float | None]]) -> None:
        """Many rows at once, which need no guarding because they hold no text."""
        self._writer.writerows(rows)

    def close(self) -> None:
        self._file.close()


def _guarded(cell: Any) -> Any:
    cell = plain(cell)
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    with closing(CsvFile(path, header)) as table:
        for row in rows:
            table.write(row)


def clock(seconds: float) -> str:
    """A time as HH:MM:SS.mmm, which players and `--start` accept."""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def figure(value: float | None, decimals: int = 3) -> str:
    return "\N{EN DASH}" if value is None else f"{value:,.{decimals}f}"


def significant(value: float) -> str:
    """Three significant digits, with no exponent at the sizes that variances of pixels have."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def create(path: Path) -> TextIOWrapper:
    path.parent.mkdir(parents=True, exist_ok=True)
    # File names need not be valid Unicode.
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")
