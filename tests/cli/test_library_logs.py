"""The program keeps its libraries quiet; the Python API leaves them as its host has set them."""

import subprocess
import sys

import pytest

from tests.media import clips
from tests.pipeline.footage import PROGRAM

HOST = """
import importlib, logging, pkgutil, cv2, niidmsl_cli.media

def settings():
    logger = logging.getLogger("tifffile")
    return getattr(cv2.utils, "logging", cv2).getLogLevel(), logger.propagate, logger.handlers[:]

before = settings()
from niidmsl_cli import Subtractor, subtract_background
for module in pkgutil.walk_packages(niidmsl_cli.media.__path__, "niidmsl_cli.media."):
    importlib.import_module(module.name)
print(before, settings(), sep="\\n")
"""


def test_importing_changes_no_librarys_log():
    before, after = subprocess.check_output([sys.executable, "-c", HOST]).splitlines()
    assert before == after


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".tif"])
def test_broken_images_cause_one_warning_and_no_other_line(tmp_path, suffix):
    folder = clips.write_folder(tmp_path / "in", clips.scene(12), "{}" + suffix)
    for number, kept in ((0, 0), (4, 20), (5, 700)):
        path = folder / f"{number}{suffix}"
        path.write_bytes(path.read_bytes()[:kept])
    options = ["--fps", "25", "--write", "none", "-q", "-o", tmp_path / "out"]
    result = subprocess.run([*PROGRAM, "rgb", folder, *options], capture_output=True, text=True)
    assert result.returncode == 3
    assert all(line.startswith(f"Warning: {folder}: ") for line in result.stderr.splitlines())
    assert "3 of 12 frames are damaged" in result.stderr
