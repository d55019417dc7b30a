import pytest

from tests.parts.footage import bag, film, passing, pausing, record
from tests.parts.program import SHORT_PARTS
from tests.parts.running import finish


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    """The joins are at 40, 80, 120 and 160 s. Things move, stand and lie across them."""
    things = [
        passing(36, 20),
        *bag(left=60, taken=178, x=30),
        passing(76, 20),
        pausing(106, 126, x=90, y=24, size=(10, 30)),
    ]
    return record(tmp_path_factory.mktemp("footage") / "yard", film(things, 200), 25)


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory, recording):
    """Read only."""
    return finish(recording, tmp_path_factory.mktemp("unbroken") / "out")


@pytest.fixture
def short_parts(monkeypatch):
    for name, value in SHORT_PARTS.items():
        monkeypatch.setattr(name.replace(":", "."), value)
