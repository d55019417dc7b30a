"""Ctrl-C at the moments when Python or compiled code does not pass it on."""

import subprocess
import sys

import pytest

from tests.pipeline.footage import PATIENCE, REPOSITORY

# Numba calls this function of its own to hand an array back from a kernel.
IN_A_KERNEL = """
import numba.core.serialize as module
original = module._numba_unpickle
def interrupted(*arguments):
    if "_shared_edges" in getattr(sys._getframe(1).f_code, "co_names", ()):
        raise KeyboardInterrupt
    return original(*arguments)
module._numba_unpickle = interrupted
"""
IN_A_FINALISER = """
import niidmsl_cli.pipeline.run as module
class Doomed:
    def __del__(self):
        raise KeyboardInterrupt
original = module.read_samples
module.read_samples = lambda *given, **named: Doomed() and original(*given, **named)
"""


@pytest.mark.parametrize("moment", [IN_A_KERNEL, IN_A_FINALISER], ids=["kernel", "finaliser"])
def test_it_ends_the_run_with_one_line(moment, tmp_path):
    program = f"import sys\n{moment}\nfrom niidmsl_cli.cli.main import main\nmain()"
    command = [sys.executable, "-c", program, "rgb", "sample_videos/pond.mp4", "-o", tmp_path, "-q"]
    ended = subprocess.run(
        command, cwd=REPOSITORY, capture_output=True, text=True, timeout=PATIENCE, check=False
    )
    assert (ended.returncode, ended.stderr.strip()) == (130, "Interrupted.")
    assert not any(tmp_path.iterdir())
