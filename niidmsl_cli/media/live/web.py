"""HTTP and HTTPS for FFmpeg to read from.

FFmpeg's own client takes a reply that is cut short for a finished one, and does not check the
certificates of the servers that a playlist names.
"""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from urllib.parse import unquote, urlsplit

import requests
import urllib3
from requests.auth import AuthBase, HTTPBasicAuth, HTTPDigestAuth

from niidmsl_cli.media.live.connection import UNTRUSTED, Connection

# FFmpeg knows these by their media type, which it cannot see here.
_FORMATS = {"mpegurl": "hls", "multipart/x-mixed-replace": "mpjpeg"}


class WebClient:
    """Opens a URL, and those in its playlist. FFmpeg sees a failure as the end of the data."""

    def __init__(self, connection: Connection) -> None:
        self.failure: str | None = None
        self.is_refused = False
        self._connection = connection
        self._session = requests.Session()
        self._session.headers["Accept-Encoding"] = "identity"
        self._login: tuple[str, str] | None = None
        if not connection.tls_verify:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)

    def open_first(self) -> "Body":
        with self.failures_noted():
            url = urlsplit(self._connection.address)
            host = url.netloc.rpartition("@")[2]
            if url.username is not None:
                self._login = unquote(url.username), unquote(url.password or "")
            return Body(self, url._replace(netloc=host).geturl())
        return Body(self, "")

    def open_listed(self, url: str, flags: int, options: dict[str, str]) -> "Body":
        if url.startswith("crypto") and not self.failure:
            self.failure, self.is_refused = "encrypted playlists cannot be read", True
        return Body(self, url, int(options.get("offset", 0)))

    def close(self) -> None:
        self._session.close()

    def get(self, url: str, start: int) -> requests.Response | None:
        if self.failure:
            return None
        with self.failures_noted():
            reply = self._request(url, start)
            if auth := self._answer(reply):
                url = reply.url
                reply = self._request(url, start, auth)
                if reply.url != url and (auth := self._answer(reply)):  # sent on after logging in
                    reply = self._request(reply.url, start, auth)
            if reply.ok and (not start or reply.status_code == HTTPStatus.PARTIAL_CONTENT):
                return reply
            reply.close()
            self.is_refused = reply.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
            self.failure = f"the server answered with HTTP status {reply.status_code}"
        return None

    @contextmanager
    def failures_noted(self) -> Iterator[None]:
        """In our own words, because the libraries' messages quote the URL."""
        try:
            yield
        except requests.exceptions.SSLError:
            self.failure = UNTRUSTED if self._connection.tls_verify else "TLS failed"
        except (requests.Timeout, urllib3.exceptions.TimeoutError):
            self.failure = self._connection.silence
        except requests.ConnectionError:
            self.failure = "the server cannot be reached"
        except ValueError:
            self.failure = "not a valid HTTP address"
        except (OSError, urllib3.exceptions.HTTPError):
            self.failure = "the reply was cut short"

    def _answer(self, reply: requests.Response) -> AuthBase | None:
        """Our login in the form that the reply asks for, if it does and may have it."""
        asks_login = reply.status_code == HTTPStatus.UNAUTHORIZED
        if not (asks_login and self._login and self._is_home(reply.url)):
            return None
        reply.close()
        name, password = self._login
        if "digest" in reply.headers.get("WWW-Authenticate", "").lower():
            return HTTPDigestAuth(name, password)
        return HTTPBasicAuth(name.encode(), password.encode())

    def _is_home(self, url: str) -> bool:
        """Whether the login is meant for this server, which may send us from HTTP to HTTPS."""
        home, other = urlsplit(self._connection.address), urlsplit(url)
        is_upgrade = (home.scheme, other.scheme) == ("http", "https")
        is_same_port = (home.scheme, home.port) == (other.scheme, other.port)
        return home.hostname == other.hostname and (is_same_port or is_upgrade)

    def _request(self, url: str, start: int, auth: AuthBase | None = None) -> requests.Response:
        connection = self._connection
        return self._session.get(
            url,
            headers={"Range": f"bytes={start}-"},
            auth=auth,
            stream=True,
            timeout=connection.timeout,
            verify=connection.tls_verify and connection.authorities,
        )


class Body(io.RawIOBase):
    """A reply as a file, which can seek if the server sends ranges."""

    def __init__(self, client: WebClient, url: str, start: int = 0) -> None:
        self._client, self._start = client, start
        self._reply = client.get(url, start)
        self._position = self._received = 0
        headers = self._reply.headers if self._reply else requests.structures.CaseInsensitiveDict()
        self.name = self._reply.url if self._reply else ""  # a playlist's paths start from it
        kind = headers.get("Content-Type", "").lower()
        self.format = next((name for mark, name in _FORMATS.items() if mark in kind), None)
        length = headers.get("Content-Length", "")
        self.size = int(length) if length.isdecimal() and "Content-Encoding" not in headers else 0
        self._has_ranges = "Content-Range" in headers or headers.get("Accept-Ranges") == "bytes"

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._has_ranges and self.size > 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        if 0 < self.size <= self._position:
            return b""
        if self._reply and self._position != self._received:
            self._reply.close()
            self._reply = self._client.get(self.name, self._start + self._position)
        data = b""
        if self._reply and not self._client.failure:
            with self._client.failures_noted():
                data = self._reply.raw.read1(size, decode_content=True)
        self._received = self._position = self._position + len(data)
        return data

    def close(self) -> None:
        if self._reply:
            self._reply.close()
