"""The kernel cache, seen from fresh processes that run a small copy of the package."""

import os
import shutil
import subprocess
import sys

import pytest

from niidmsl_cli.kernels import cache, jit
from niidmsl_cli.runtime import resources

TYPES = """
from typing import NamedTuple
Rules = NamedTuple("Rules", [(name, int) for name in "{fields}".split()])
GAIN = {gain}
"""
KERNELS = """
from niidmsl_cli.kernels.jit import kernel
from niidmsl_cli.rules import GAIN, Rules

@kernel
def total(rules: Rules, x: int):
    return GAIN * rules.low + x

@kernel
def seldom_used(x: float):
    return 2 * x
"""
PROGRAM = """
import logging, sys
from niidmsl_cli.sums import total
from niidmsl_cli.rules import Rules

logging.basicConfig(format="%(name)s %(levelname)s")
logging.getLogger("niidmsl_cli").setLevel(logging.INFO)
rules = Rules(low=1, high=100)
print(total(rules, 1), total(rules, 0.5), "scipy.linalg" in sys.modules)
"""
MESSAGE = "niidmsl_cli.kernels.jit INFO\n"


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "niidmsl_cli"
    for module in (jit, cache, resources):
        folder = package / module.__package__.rpartition(".")[2]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(module.__file__, folder)
    for folder in (package, *package.iterdir()):
        (folder / "__init__.py").touch()
    (package / "rules.py").write_text(TYPES.format(fields="low high", gain=1))
    (package / "sums.py").write_text(KERNELS)
    return package


@pytest.fixture
def run(tmp_path, package):
    """Runs the program with home and temporary folders of its own."""
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "tmp").mkdir()
    environment = {key: value for key, value in os.environ.items() if "CACHE" not in key}
    environment |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp")}

    def run(variables=(), **options):
        options["env"] = environment | dict(variables)
        command = [sys.executable, "-B", tmp_path / "program.py"]
        done = subprocess.run(command, capture_output=True, text=True, check=True, **options)
        return done.stdout.split(), done.stderr

    return run


def block(*paths):
    """A file where a folder is wanted stops even root, unlike permissions."""
    for path in paths:
        path.touch()


def test_compiles_once_with_one_message_and_again_after_damage(run, package):
    assert run()[1] == MESSAGE
    for pattern in ("*.nbc", "*.nbi"):
        for cached in package.rglob(pattern):
            cached.write_bytes(cached.read_bytes()[:50])
        output, messages = run()
        assert (output[0], messages) == ("2", MESSAGE)
    assert run() == (["2", "1.5", "False"], "")


def test_the_first_run_also_compiles_what_only_later_ones_need(run, tmp_path):
    run()
    with (tmp_path / "program.py").open("a") as program:
        program.write("from niidmsl_cli.sums import seldom_used; print(seldom_used(1.5))")
    assert run() == (["2", "1.5", "False", "3.0"], "")


@pytest.mark.parametrize(("fields", "gain", "total"), [("high low", 1, "2"), ("low high", 5, "6")])
def test_a_type_or_constant_changed_in_another_file_is_noticed(run, package, fields, gain, total):
    run()
    (package / "rules.py").write_text(TYPES.format(fields=fields, gain=gain))
    assert run()[0][0] == total
    assert len(list(package.rglob("*.nbi"))) == 2  # the outdated code is gone


def test_kernels_compiled_into_an_install_serve_a_cache_elsewhere(run, tmp_path):
    run()
    assert run({"NUMBA_CACHE_DIR": str(tmp_path / "elsewhere")}) == (["2", "1.5", "False"], "")


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX limits")
def test_runs_on_a_full_disk(run):
    import resource

    output, _ = run(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64)))
    assert output[:2] == ["2", "1.5"]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_falls_back_on_a_folder_only_while_it_is_private(run, tmp_path, package):
    block(package / "__pycache__", tmp_path / "home")
    assert [run()[1], run()[1]] == [MESSAGE, ""]
    (folder,) = (tmp_path / "tmp").iterdir()
    assert folder.stat().st_mode & 0o777 == 0o700

    folder.chmod(0o777)
    output, messages = run()
    assert (output[0], messages) == ("2", MESSAGE)
