"""Help, usage errors, config files and completion."""

import os
import re
import subprocess
import sys

import pytest

from niidmsl_cli.cli.main import COMMANDS
from niidmsl_cli.options.settings import Settings, parse_settings, read_toml
from tests.cli import reference
from tests.pipeline.footage import PROGRAM, niidmsl, only_error, read_report, walker, write_video


def test_help_loads_no_numeric_library():
    script = f"""
import sys
from niidmsl_cli.cli.main import run
assert not any(run([*command, "--help"]) for command in [[], *zip({COMMANDS})])
sys.exit(" ".join({{"numpy", "numba", "cv2", "av", "scipy", "tqdm"}} & sys.modules.keys()) or 0)
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")


def test_the_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.render(), "run `make cli-docs`"


def test_the_references_config_example_is_valid(tmp_path):
    path = tmp_path / "example.toml"
    path.write_text(re.search(r"```toml\n(.*?)```", reference.INTRODUCTION, re.DOTALL)[1])
    assert Settings(**parse_settings(read_toml(path))).absorb_after == 600


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rgb", "INPUT"),
        ("rbg a.mp4", "rgb"),
        ("rgb a.mp4 --rnak 3", "--rank"),
        ("rgb a.mp4 --rank 0", "--rank 0: expected a whole number, 1 or more"),
        ("rgb a.mp4 --rank 101", "the limit is 100"),
        ("rgb a.mp4 --paper", "--paper needs a number"),
        ("rgb a.mp4 --write mask", "did you mean 'masks'"),
        ("rgb a.mp4 --sensitivity nan", "expected a number"),
        ("rgb a.mp4 --start 12.5", "12.5s"),
        ("rgb a.mp4 --start 9 --end 3", "--start comes after --end"),
        ("rgb - --paper --rank 1", "live stream"),
        ("bgsub --views a.mp4 b.mp4 --truth t", "got 1 for 2 cameras"),
        ("bgsub --views=a.mp4 b.mp4 --offset 0 -1 -.5s", "got 3 for 2 cameras"),
        ("bgsub --views" + " a.mp4" * 65, "1 to 64 cameras"),
    ],
)
def test_wrong_usage_gets_one_line(capsys, line, message):
    assert niidmsl(*line.split()) == 2
    assert message in only_error(capsys)


def test_flags_win_over_the_config_and_its_paths_start_from_its_folder(tmp_path):
    video = write_video(tmp_path / "yard.mkv", walker(20).film())
    (tmp_path / "all.json").write_text("[[0, 0], [159, 0], [159, 119], [0, 119]]")
    config = tmp_path / "job.toml"
    config.write_text(
        'step = 5\nfit-frames = 8\nend = 00:00:00.4\npaper = true\nwrite = ["none"]\n'
        'roi = "all.json"\nout = "results"\n',
        encoding="utf-8-sig",
    )
    assert niidmsl("rgb", video, "--step", 2, "--no-paper", "--config", config) == 0
    report = read_report(tmp_path / "results")
    assert report["cameras"][0]["frames"] == 6
    assert (report["settings"]["fit_frames"], report["settings"]["paper"]) == (8, False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"sensitivty = 2", "unknown setting 'sensitivty'; did you mean 'sensitivity'?"),
        (b"fit-frame = 2", "did you mean 'fit-frames'?"),
        (b"overwite = true", "did you mean 'overwrite'?"),
        (b"step = true", "--step True: expected a whole number"),
        (b"views = ['a.mp4']", "name the inputs on the command line"),
        (b"out = 3", "expected a path"),
        (b"rank = ", "not valid"),
        ("rank = 3".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_config_is_named(tmp_path, capsys, text, message):
    (tmp_path / "job.toml").write_bytes(text)
    assert niidmsl("rgb", "a.mp4", "--config", tmp_path / "job.toml") == 2
    error = only_error(capsys)
    assert "job.toml" in error
    assert message in error


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("bg", ["bgsub"]),
        ("rgb --sens", ["--sensitivity"]),
        ("rgb a.mp4 --write report,mask", ["report,masks", "report,mask-frames"]),
    ],
)
def test_bash_completes(tmp_path, words, offered):
    program = tmp_path / "niidmsl"
    program.write_text(f'#!/bin/sh\nexec {subprocess.list2cmdline(PROGRAM)} "$@"\n')
    program.chmod(0o755)
    script = (
        f'eval "$(niidmsl completion bash)"; COMP_WORDS=(niidmsl {words}); '
        f'COMP_CWORD={len(words.split())}; _niidmsl_completion niidmsl; echo "${{COMPREPLY[@]}}"'
    )
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert (
        subprocess.check_output(["bash", "-c", script], env=environment, text=True).split()
        == offered
    )


def test_wildcards_are_expanded_where_the_shell_leaves_them(tmp_path, monkeypatch):
    monkeypatch.setattr("niidmsl_cli.cli.main._SHELL_LEAVES_WILDCARDS", True, raising=False)
    (tmp_path / "[day]").mkdir()
    for name in ("cam2", "cam1", "gate"):
        write_video(tmp_path / "[day]" / f"{name}.mkv", walker(20).film())
    options = ("-o", tmp_path / "out", "--write", "none")
    assert niidmsl("bgsub", "--views", tmp_path / "[day]" / "cam*.mkv", *options) == 0
    assert [one["name"] for one in read_report(tmp_path / "out")["cameras"]] == ["cam1", "cam2"]
