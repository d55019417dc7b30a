"""The kernel cache, seen from fresh processes."""

import os
import subprocess
import sys

import pytest

CALLEE = """
from niidmsl_cli.jit import kernel

@kernel
def base():
    return {}
"""
PROGRAM = """
import logging, sys
from callee import base
from niidmsl_cli.jit import kernel

@kernel
def total(x):
    return base() + x

logging.basicConfig(format="%(name)s %(levelname)s")
logging.getLogger("niidmsl_cli").setLevel(logging.INFO)
print(total(1), total(0.5), "scipy.linalg" in sys.modules)
"""
MESSAGE = "niidmsl_cli.jit INFO\n"


@pytest.fixture
def run(tmp_path):
    """Runs the program with home and temporary folders of its own."""
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "tmp").mkdir()
    environment = {key: value for key, value in os.environ.items() if "CACHE" not in key}
    environment |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp")}

    def run():
        command = [sys.executable, "-B", tmp_path / "program.py"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        return done.stdout.split(), done.stderr

    return run


def block(*paths):
    """A file where a folder is wanted stops even root, unlike permissions."""
    for path in paths:
        path.touch()


def test_compiles_once_with_one_message_and_again_after_an_edit_or_damage(run, tmp_path):
    assert run()[1] == MESSAGE
    assert run() == (["2", "1.5", "False"], "")

    (tmp_path / "callee.py").write_text(CALLEE.format(5))
    assert run()[0][:2] == ["6", "5.5"]

    for cached in tmp_path.glob("__pycache__/*.kernel"):
        cached.write_bytes(cached.read_bytes()[:500])
    output, messages = run()
    assert (output[0], messages) == ("6", MESSAGE)


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_falls_back_on_a_folder_only_while_it_is_private(run, tmp_path):
    block(tmp_path / "__pycache__", tmp_path / "home")
    assert [run()[1], run()[1]] == [MESSAGE, ""]
    (folder,) = (tmp_path / "tmp").iterdir()
    assert folder.stat().st_mode & 0o777 == 0o700

    folder.chmod(0o777)
    output, messages = run()
    assert (output[0], messages) == ("2", MESSAGE)
