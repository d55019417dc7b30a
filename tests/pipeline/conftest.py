import pytest

from tests.pipeline.footage import succeed, walker, write_video


@pytest.fixture(scope="session")
def clip():
    return walker()


@pytest.fixture(scope="session")
def frames(clip):
    return clip.film()


@pytest.fixture(scope="session")
def video(tmp_path_factory, frames):
    return write_video(tmp_path_factory.mktemp("footage") / "yard.mkv", frames)


@pytest.fixture(scope="session")
def results(tmp_path_factory, video):
    """Every output of a run on `video`. Read only."""
    out = tmp_path_factory.mktemp("results") / "out"
    succeed(out, "rgb", video, "--write", "all")
    return out
