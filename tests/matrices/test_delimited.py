"""Tables as spreadsheets, pandas and R save them give the clean matrix, or name the doubt."""

import numpy as np
import pytest

from niidmsl_cli.errors import InputError
from niidmsl_cli.matrices.delimited import read_delimited

NAN = np.nan
MATRIX = [[1.5, -2, 0.25], [4, NAN, 6e-7], [7, 8.5, 9]]
ROWS = ["1.5,-2,0.25", "4,,6e-07", "7,8.5,9"]
CLEAN = "\n".join(ROWS) + "\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def labelled(header, labels):
    return header + "".join(f"{label},{row}\n" for label, row in zip(labels, ROWS, strict=True))


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "tabs after commas": CLEAN.replace(",", ",\t"),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "quoted decimal commas": '"1,5",-2,"0,25"\n4,#N/A,6E-07\n7,"8,5",9\n',
    "stated delimiter": "sep=|\n" + CLEAN.replace(",", "|"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n",
    "old mac": CLEAN.replace("\n", "\r"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "header": 'a,"b; c",µm\n' + CLEAN,
    "header with commas": "a, mm;b, mm;c, mm\n" + GERMAN,
    "numpy header": "# a,b,c\n" + CLEAN,
    "pandas": labelled(",0,1,2\n", range(3)),
    "pandas without index": "0,1,2\n" + CLEAN,
    "pandas without header": labelled("", range(3)),
    "pandas with names": labelled(",a,b,c\n", [5, 9, 11]),
    "pandas with wavelengths": labelled(",400.5,401.0,401.5\n", range(3)),
    "named index": labelled("id,a,b,c\n", [1, 2, 3]),
    "named index and counted columns": labelled("id,0,1,2\n", "xyz"),
    "dates": labelled("day,a,b,c\n", ["2024-01-01", "2024-01-02", "2024-01-03"]),
    "R": labelled('"","V1","V2","V3"\n', ['"1"', '"2"', '"3"']),
    "R without a corner": labelled('"V1","V2","V3"\n', "xyz"),
}


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    return read_delimited(tmp_path / "a.csv")[0]


@pytest.mark.parametrize("form", SAME)
def test_saved_table_gives_the_clean_matrix(tmp_path, form):
    assert np.array_equal(read(tmp_path, SAME[form]), MATRIX, equal_nan=True)


def test_labels_need_not_be_utf8(tmp_path):
    assert np.array_equal(read(tmp_path, SAME["header"], "cp1252"), MATRIX, equal_nan=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.5\n\n2.5\n\n", [[1.5], [NAN], [2.5]]),
        ('\n1.5\n""\n2.5\n', [[NAN], [1.5], [NAN], [2.5]]),
        ("1.5\r\r\n2.5\r\r\n", [[1.5], [2.5]]),
        ("x\n1,5\n\n2\n", [[1.5], [NAN], [2]]),
        ("1,5\n2,05\n", [[1.5], [2.05]]),
        ("sep=;\n1,5\n2,5\n", [[1.5], [2.5]]),
        ("sep=,\n1,5\n2,5\n", [[1, 5], [2, 5]]),
        ("x,y\n7,5\n2,5\n", [[7, 5], [2, 5]]),
        ("1,2,3\n2,5,6\n3,8,9\n", [[1, 2, 3], [2, 5, 6], [3, 8, 9]]),
        ("0.0,1,2\n4.5,5,6\n", [[0, 1, 2], [4.5, 5, 6]]),
        ("0,1,2\n", [[0, 1, 2]]),
        (",2.5,3\n1,5,6\n", [[NAN, 2.5, 3], [1, 5, 6]]),
        (",0,4\n7,5,6\n", [[NAN, 0, 4], [7, 5, 6]]),
        ("nan,NA\n4.5,5\n,\n", [[NAN, NAN], [4.5, 5], [NAN, NAN]]),
        ("1,234;5,678\n", [[1.234, 5.678]]),
        ("1.234;5.678\n", [[1.234, 5.678]]),
    ],
)
def test_data_that_resembles_something_else(tmp_path, text, expected):
    assert np.array_equal(read(tmp_path, text), expected, equal_nan=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,5\n2,5\n3\n", "'1,5' may be one number with a decimal comma"),
        ("0,1,2\n4,5,6\n", "line 1 counts from 0"),
        ("0\n1.5\n2.5\n", "line 1 counts from 0"),
        ("1,2,3\n" + CLEAN, "line 1 counts from 1"),
        ("0,4,5\n1,6,7\n2,8,9\n", "the first column counts from 0"),
        (labelled("", "xyz"), "line 1 may be a header or data"),
        ("1.234;987\n", "'1.234' may have a decimal mark or a thousands separator"),
        ("1,234\t987\n", "'1,234' may have a decimal mark or a thousands separator"),
        ("1.234,5;2\n", "'1.234,5' is not a number"),
        ("2,5;1.234\n", "'1.234' is not a number"),
        ("1.5,x,3\n" + CLEAN, "line 1, column 2: 'x' is not a number"),
        ("x,2,3\n" + CLEAN, "line 1, column 1: 'x' is not a number"),
        ("Results\n" + CLEAN, "line 1 has 1 cells"),
        ("1.5 2.5\n3.5 4.5\n", "separated by commas, semicolons or tabs"),
    ],
)
def test_doubt_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_utf16_is_named(tmp_path):
    with pytest.raises(InputError, match="UTF-16"):
        read(tmp_path, CLEAN, "utf-16")
