"""A matrix from a text table, as spreadsheets, pandas and R save it."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from niidmsl_cli.errors import InputError

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A"})
# A shorter count, such as 0 1, says too little to be taken for labels.
SURE_COUNT = 3
LINE_END = re.compile(r"\r*\n|\r")
STATED_DELIMITER = re.compile(r"sep=(.)")  # Excel's own mark.
NUMBER = re.compile(
    r"[-+]?(?:[.,]?[0-9][0-9.,]*(?:e[-+]?[0-9]+)?|nan|inf(?:inity)?)", re.IGNORECASE
)
WHOLE = re.compile(r"[-+]?[0-9]+")
MAYBE_ONE_NUMBER = re.compile(
    r"\s*(?:[-+]?[0-9]+(?:,[0-9]+)?(?:[eE][-+]?[0-9]+)?|NA|#?N/A|\"\"|)\s*"
)
SURELY_ONE_NUMBER = re.compile(r"\s*(?:-0,|[-+]?[0-9]+,0[0-9])")
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


@dataclass
class _Table:
    """Lines, split again for each pass, since a string for every cell would fill the memory."""

    path: Path
    lines: list[str]
    delimiter: str
    top: int  # The line that the table starts at, from 0.
    left: int = 0

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line's number. A blank line has no cells."""
        reader = csv.reader(self.lines[self.top :], delimiter=self.delimiter, skipinitialspace=True)
        for row in reader:
            cells = [cell.strip() for cell in row]
            yield self.top + reader.line_num, [] if cells == [""] else cells[self.left :]

    def cells(self) -> Iterator[str]:
        return (cell for _, row in self.rows() for cell in row)

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {cause}")


def read_delimited(path: Path) -> tuple[NDArray[np.float64], list[str]]:
    """The numbers without any header row or index column, and warnings."""
    # Only labels can hold anything but ASCII, so their encoding does not matter.
    text = path.read_bytes().decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path}: is UTF-16 or not text; save it as CSV in UTF-8")
    lines = LINE_END.split(text)
    del text
    while lines and not lines[-1].strip():
        lines.pop()
    stated = STATED_DELIMITER.fullmatch(lines[0]) if lines else None
    table = _Table(path, lines, stated[1] if stated else _delimiter(path, lines), bool(stated))
    if not any(table.cells()):
        raise table.refusal("holds no numbers")
    warnings = _leave_out_labels(table)
    return _numbers(table), warnings


def _delimiter(path: Path, lines: list[str]) -> str:
    filled = [line for line in lines if line.strip()]
    sample = re.sub(r'"[^"]*"|,\t+', "", filled[-1]) if filled else ""
    for delimiter in "\t;":
        if delimiter in sample:
            return delimiter
    has_heading = bool(filled) and "," not in filled[0] and _is_text(filled[0].strip())
    body = filled[has_heading:]
    if not any("," in line for line in body) or not all(map(MAYBE_ONE_NUMBER.fullmatch, body)):
        return ","
    if has_heading or any(map(SURELY_ONE_NUMBER.match, body)):
        return ";"
    example = next(line.strip() for line in body if "," in line)
    raise InputError(
        f"{path}: '{example}' may be one number with a decimal comma, or two columns; "
        "add a first line 'sep=;' for one column, or 'sep=,' for two"
    )


def _leave_out_labels(table: _Table) -> list[str]:
    """Move the table's corner past a header row and an index column."""
    rows = (item for item in table.rows() if item[1])
    line, first_row = next(rows)
    column: list[str] = []  # The first one, below the first row.
    width, has_fractions = len(first_row), False
    for _, row in rows:
        if any(row):
            column.append(row[0])
            width = len(row)
            has_fractions = has_fractions or any(map(_is_fraction, row[1:] or row))
    if not column:
        return []
    corner, *headings = first_row
    lacks_corner = width == len(first_row) + 1 and _are_names(first_row)  # As R writes it.
    if lacks_corner or (corner == "" and (_are_labels(headings) or _are_labels(column))):
        has_header = has_index = True
    elif _is_text(corner) and not _are_names(first_row) and _are_labels(column):
        if not _are_labels(headings):
            raise table.refusal(
                f"line {line} may be a header or data; empty its first cell if it is a header, "
                "or else add a header"
            )
        has_header = has_index = True
    else:
        has_header = _are_names(first_row) or _is_count(
            table, f"line {line}", first_row, has_fractions
        )
        column = column if has_header else [corner, *column]
        has_index = width > 1 and (
            _are_names(column)
            or (
                len(column) > 1
                and _is_count(table, "the first column", column, has_fractions, has_header)
            )
        )
    if has_header and width != len(first_row) + lacks_corner:
        raise table.refusal(f"line {line} has {len(first_row)} cells and the last line has {width}")
    table.top, table.left = line if has_header else table.top, int(has_index)
    left_out = (has_header, f"line {line}", first_row), (has_index, "the first column", column)
    return [
        f"{table.path}: took the numbers in {where} for labels and left them out"
        for is_left_out, where, cells in left_out
        if is_left_out and not _are_names(cells)
    ]


def _is_count(
    table: _Table, where: str, cells: list[str], has_fractions: bool, has_header: bool = False
) -> bool:
    """Whether the cells number the rows or columns, which is plain only in some tables."""
    start = _count_start(cells)
    is_long = len(cells) >= SURE_COUNT
    if start is None or (start == 1 and not (is_long and (has_fractions or has_header))):
        return False
    if is_long and has_fractions and (start == 0 or has_header):
        return True
    raise table.refusal(
        f"{where} counts from {start}, so it may be labels or data; "
        f"delete it, or write its first number as {start}.0"
    )


def _are_labels(cells: list[str]) -> bool:
    start = _count_start(cells)
    return _are_names(cells) or start == 0 or (start == 1 and len(cells) >= SURE_COUNT)


def _is_text(cell: str) -> bool:
    return cell not in MISSING and not NUMBER.fullmatch(cell)


def _is_fraction(cell: str) -> bool:
    return ("." in cell or "," in cell) and not _is_text(cell)


def _are_names(cells: list[str]) -> bool:
    return any(map(_is_text, cells)) and not any(map(NUMBER.fullmatch, cells))


def _count_start(cells: list[str]) -> int | None:
    """0 or 1, if the cells are exactly the whole numbers from there."""
    start = {"0": 0, "1": 1}.get(cells[0]) if cells else None
    counts = start is not None and all(cell == str(n) for n, cell in enumerate(cells, start))
    return start if counts else None


def _decimal_mark(table: _Table) -> str:
    """Refuses a table in which the mark may just as well separate thousands."""
    examples: dict[str, str] = {}
    has_whole = False
    for cell in table.cells():
        mark = "," if "," in cell else "." if "." in cell else None
        if mark is None:
            has_whole = has_whole or bool(WHOLE.fullmatch(cell))
        elif not MAYBE_THOUSANDS.fullmatch(cell) and NUMBER.fullmatch(cell):
            return max(".,", key=cell.rfind)
        elif not _is_text(cell):
            examples.setdefault(mark, cell)
    # Where semicolons separate cells, commas are decimal and points may group thousands.
    usual = "," if table.delimiter == ";" else "."
    for mark, cell in examples.items():
        if mark != usual and (has_whole or mark == "," or len(examples) > 1):
            raise table.refusal(
                f"'{cell}' may have a decimal mark or a thousands separator; "
                "save the numbers with a decimal point, separated by commas"
            )
    return next(iter(examples), usual)


def _numbers(table: _Table) -> NDArray[np.float64]:
    mark = _decimal_mark(table)
    width = next((len(row) for _, row in table.rows() if row), 1)

    def values() -> Iterable[float]:
        for line, row in table.rows():
            if row and len(row) != width:
                raise table.refusal(f"line {line} has {len(row)} columns, not {width}")
            # In a single column, an empty cell is a blank line.
            for column, cell in enumerate(row or [""] * (width == 1), 1 + table.left):
                try:
                    yield _number(cell, mark)
                except ValueError:
                    raise table.refusal(
                        f"line {line}, column {column}: {cell[:40]!r} is not a number such as "
                        f"1234{mark}5; cells are separated by commas, semicolons or tabs"
                    ) from None

    return np.fromiter(values(), np.float64).reshape(-1, width)


def _number(cell: str, mark: str) -> float:
    if cell in MISSING:
        return np.nan
    if mark == "," and "." in cell:
        raise ValueError(cell)
    return float(cell.replace(mark, "."))
