"""A camera's password, however and wherever its URL is typed."""

import json

import pytest

from niidmsl_cli import NiidmslError, subtract_background
from niidmsl_cli.options import values
from tests.pipeline.footage import niidmsl, only_error

URLS = [
    "rtsp://admin:s3cret@127.0.0.1:9",
    "rtsp:/admin:s3cret@127.0.0.1:9/live",
    "http:/127.0.0.1:9/video?password=s3cret",
    "rtsp:\\\\admin:s3cret@127.0.0.1:9",
    "rtsp//admin:s3cret@127.0.0.1:9/live",
    "rtsp:admin:s3cret@127.0.0.1:9/live",
    " rtsp://admin:s3cret@127.0.0.1:9",
    "admin:s3cret@127.0.0.1",
    '"rtsp://admin:s3cret@127.0.0.1:9/live"',
    "'http://127.0.0.1:9/video?password=s3cret'",
    "\u201crtsp://admin:s3cret@127.0.0.1\u201d",
    "url=rtsp://admin:s3cret@127.0.0.1:9/live",
    'CAMERA_URL="http:/127.0.0.1:9/video?password=s3cret"',
    "<srt://127.0.0.1:9?passphrase=s3cret>",
    "ffmpeg:rtsp://admin:s3cret@127.0.0.1:9",
    "'admin:s3cret@127.0.0.1'",
]


@pytest.fixture(autouse=True)
def nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert {path.name for path in tmp_path.iterdir()} <= {"jobs.toml"}


@pytest.mark.parametrize("url", URLS[1:])
@pytest.mark.parametrize(
    "line", ["rgb URL", "batch URL", "apply URL a.mp4", "rgb a.mp4 --roi=URL", "rgb a.mp4 URL"]
)
def test_on_the_command_line(capsys, url, line):
    assert niidmsl(*(word.replace("URL", url) for word in line.split())) == 2
    error = only_error(capsys)
    assert "s3cret" not in error
    assert "127.0.0.1" in error


@pytest.mark.parametrize("url", URLS)
@pytest.mark.parametrize("key", ["input", "truth", "roi", "name", "noise"])
def test_in_a_manifest(tmp_path, capsys, url, key):
    job = {"input": "a.mp4"} | {key: url}
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in job.items())
    (tmp_path / "jobs.toml").write_text("[[job]]\n" + "".join(lines))
    assert niidmsl("batch", "jobs.toml") == 2
    error = only_error(capsys)
    assert "s3cret" not in error
    assert "job 1" in error


@pytest.mark.parametrize("url", URLS[1:])
def test_in_python(url):
    with pytest.raises(NiidmslError, match="URL") as failure:
        subtract_background(url)
    assert "s3cret" not in str(failure.value)


@pytest.mark.parametrize(
    "name", ["cam:1.mp4", "cam:1@2x.mp4", "C:/me@home/a.mp4", "http/a.mp4", "my notes:/a.mp4"]
)
def test_odd_file_names_are_not_urls(name):
    assert values.path(name).as_posix() == name
