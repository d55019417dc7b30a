import os
import subprocess
import sys

import pytest

from tests.data import REPOSITORY


@pytest.mark.parametrize(("ci", "outcome"), [("", "1 skipped"), ("true", "1 error")])
def test_only_outside_ci_may_the_data_be_missing(tmp_path, ci, outcome):
    test = "tests/scene/test_real_footage.py::test_leaves_and_water_give_no_event"
    environment = os.environ | {"CI": ci, "NIIDMSL_DATA": str(tmp_path / "absent")}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test]
    result = subprocess.run(
        command, cwd=REPOSITORY, env=environment, capture_output=True, text=True
    )
    assert outcome in result.stdout.splitlines()[-1]
