import json
from pathlib import Path

import numpy as np
import pytest

from niidmsl_cli.outputs.report.summary import (
    CameraReport,
    JobReport,
    ModelReport,
    write_report_json,
)
from niidmsl_cli.outputs.text import clock, write_csv
from tests.report.planted import FORMAT, NOISE, read_rows


def test_report_json_is_strict_and_has_the_documented_keys(tmp_path):
    job = JobReport(
        "bgsub",
        settings={"roi": (Path("zone.png"),), "seed": np.int64(4), "paper": False},
        timings={"fit": np.float32(0.5), "never": float("inf")},
        warnings=["caf\udce9 is not UTF-8"],
        model=ModelReport(2, 3, [-9.0, -5.0, float("nan")], {"gate": NOISE}),
        cameras=[CameraReport("gate", 10, FORMAT, details={"step": 2})],
    )
    write_report_json(tmp_path / "report.json", job)
    assert json.loads((tmp_path / "report.json").read_bytes(), parse_constant=pytest.fail) == {
        "format_version": 1,
        "command": "bgsub",
        "settings": {"roi": ["zone.png"], "seed": 4, "paper": False},
        "timings": {"fit": 0.5, "never": None},
        "warnings": ["caf\udce9 is not UTF-8"],
        "model": {
            "rank": 2,
            "iterations": 3,
            "bound": None,
            "bounds": [-9, -5, None],
            "views": [
                {
                    "name": "gate",
                    "components": [
                        {"number": 1, "weight": 0.9, "variance": 4, "shared": 0},
                        {"number": 2, "weight": 0.1, "variance": 2500, "shared": 3},
                    ],
                }
            ],
        },
        "cameras": [
            {
                "name": "gate",
                "frames": 10,
                "width": 64,
                "height": 48,
                "step": 2,
                "start_clock": None,
                "offset": 0,
                "scenes": [],
                "events": 0,
                "scores": None,
            }
        ],
    }


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+A1", "'+A1"),
        ("-A1", "'-A1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("\t=1", "'\t=1"),
        (Path("=clip.mp4"), "'=clip.mp4"),
        ('a,"b"\r\n=c', 'a,"b"\r\n=c'),
        ("門 é", "門 é"),
        ("caf\udce9", "caf\\udce9"),
        (-1.5, "-1.5"),
        (np.int32(-2), "-2"),
        (None, ""),
        (float("nan"), ""),
    ],
)
def test_csv_cells_are_never_formulas(tmp_path, value, cell):
    write_csv(tmp_path / "table.csv", ["first", "second"], [[value, 1]])
    assert read_rows(tmp_path / "table.csv") == [{"first": cell, "second": "1"}]


@pytest.mark.parametrize(
    ("seconds", "text"), [(0, "00:00:00.000"), (59.9996, "00:01:00.000"), (90061.5, "25:01:01.500")]
)
def test_clock(seconds, text):
    assert clock(seconds) == text
