import os
import shutil
import signal
from contextlib import contextmanager

import pytest

from niidmsl_cli.kernels import jit
from tests.data import DATA

# A shell starts background jobs with Ctrl-C ignored, and the programs under test would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def kernels_keep_to_their_annotations():
    """A call with other types would be compiled on some later run, while its user waits."""
    yield
    for kernel in jit.all_kernels():
        assert set(kernel.signatures) <= set(jit.signatures(kernel)), kernel


def missing(reason):
    """Only outside CI may a test be skipped for want of something."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def public_data():
    if not DATA.is_dir():
        missing(f"the public data sets are not in {DATA}; set NIIDMSL_DATA")


def program(*names):
    """The path of a program that a test needs."""
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        missing(f"{names[0]} is not on PATH")
    return path


@pytest.fixture(scope="module")
def browser():
    executable = program("chromium", "chromium-browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def open_page(browser):
    """Opens a file. The test fails if the page complains, opens a dialog or fetches anything."""
    context = browser.new_context(offline=True)
    problems = []

    def open_page(path, width=1280, beside=None):
        """`beside` is a glob of the files in the page's folder that it may open."""
        allowed = {file.as_uri() for file in [path, *(path.parent.glob(beside) if beside else ())]}

        def on_request(request):
            if request.url not in allowed and not request.url.startswith("data:"):
                problems.append(request.url)

        page = context.new_page()
        page.on("request", on_request)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert problems == []


@contextmanager
def file_size_limit(size):
    """Writes fail partway, as on a disk that fills up."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
