"""On a Mac, the newest releases that pip may pick must be ones with wheels."""

import tomllib

import pytest
from packaging.requirements import Requirement

from tests.data import REPOSITORY

# A release with a wheel for the oldest macOS that works on the machine, and a later one without.
RELEASES = [
    ("x86_64", "numba", "0.62.1", "0.63.0"),
    ("x86_64", "opencv-python-headless", "4.11.0.86", "4.13.0.90"),
    ("arm64", "opencv-python-headless", "5.0.0.93", "5.1.0.95"),
]


def is_allowed(platform, machine, name, release):
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    system = {"sys_platform": platform, "platform_machine": machine}
    return all(
        release in one.specifier
        for one in map(Requirement, project["dependencies"])
        if one.name == name and (one.marker is None or one.marker.evaluate(system))
    )


@pytest.mark.parametrize(("machine", "name", "with_wheel", "without"), RELEASES)
def test_only_macs_are_held_to_releases_with_wheels(machine, name, with_wheel, without):
    assert is_allowed("darwin", machine, name, with_wheel)
    assert not is_allowed("darwin", machine, name, without)
    assert is_allowed("linux", machine, name, without)
