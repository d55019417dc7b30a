import os
import subprocess
import sys
from pathlib import Path

import pytest

from niidmsl_cli.cli.main import run
from tests.batch.footage import jobs_of, save_sequence, summary_of

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(script, *arguments, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | variables | {"PATH": path}
    command = [EXAMPLES / script, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


def test_evaluate(tmp_path):
    save_sequence(tmp_path / "my data" / "baseline" / "road")
    result = example("evaluate.sh", tmp_path / "my data", tmp_path / "out", "--jobs", "1")
    assert result.returncode == 0, result.stderr
    assert f"F {summary_of(tmp_path / 'out')['mean_of_videos']['f_measure']:.3f}" in result.stdout
    assert len(list(tmp_path.glob("out/results/baseline/road/bin*.png"))) == 12


def test_rank_sweep(tmp_path):
    sequence = save_sequence(tmp_path / "road")
    result = example("rank_sweep.sh", sequence, tmp_path / "out", RANKS="1 auto")
    assert result.returncode == 0, result.stderr
    rows = dict(line.split(",") for line in result.stdout.splitlines())
    assert list(rows) == ["rank", "1", "auto"]
    mean = summary_of(tmp_path / "out" / "rank-1")["mean_of_videos"]["f_measure"]
    assert float(rows["1"]) == pytest.approx(mean, abs=0.0005)


def test_manifest(tmp_path):
    quick = ["--end", "60", "--scale", "0.25", "--write", "none", "-j", "1"]
    assert run(["batch", str(EXAMPLES / "jobs.toml"), "-o", str(tmp_path), *quick]) == 0
    scored = {
        name: [camera["name"] for camera in job["cameras"] if camera["scores"]["tp"]]
        for name, job in jobs_of(tmp_path).items()
    }
    assert scored == {"samples/courtyard": ["cam1", "cam2", "cam3"], "samples/pond": ["pond"]}
