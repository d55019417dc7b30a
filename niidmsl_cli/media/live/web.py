"""HTTP and HTTPS for FFmpeg to read from.

FFmpeg's own client takes a reply that is cut short for a finished one, and does not check the
certificates of the servers that a playlist names.
"""

import io
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from urllib.parse import unquote, urlsplit

import requests
import urllib3
from requests.auth import AuthBase, HTTPBasicAuth, HTTPDigestAuth

from niidmsl_cli.media.live.connection import UNTRUSTED, Connection
from niidmsl_cli.media.live.playlist import stated_start, with_one_rendition

# FFmpeg knows these by their media type, which it cannot see here.
_FORMATS = {"mpegurl": "hls", "multipart/x-mixed-replace": "mpjpeg"}
_CONTENT_RANGE = re.compile(r"bytes[ =]([0-9]+)-([0-9]+)/([0-9]*)", re.IGNORECASE)
CUT_SHORT = "the reply was cut short"
# Bytes. A day of one-second segments takes a tenth of this.
LONGEST_PLAYLIST = 64 * 2**20


class WebClient:
    """Opens a URL, and those in its playlist. FFmpeg sees a failure as the end of the data."""

    def __init__(self, connection: Connection, with_sound: bool) -> None:
        self.failure: str | None = None
        self.is_refused = False
        self.stated_start: str | None = None  # Of the latest playlist that has one.
        self._connection, self._with_sound = connection, with_sound
        self._session = requests.Session()
        self._session.headers["Accept-Encoding"] = "identity"
        self._login: tuple[str, str] | None = None

    def open_first(self) -> Body | Playlist:
        with self.failures_noted():
            url = urlsplit(self._connection.address)
            host = url.netloc.rpartition("@")[2]
            if url.username is not None:
                self._login = unquote(url.username), unquote(url.password or "")
            return self._open(url._replace(netloc=host).geturl(), 0)
        return Body(self, "")

    def open_listed(self, url: str, flags: int, options: dict[str, str]) -> Body | Playlist:
        if url.startswith("crypto") and not self.failure:
            self.failure, self.is_refused = "encrypted playlists cannot be read", True
        return self._open(url, int(options.get("offset", 0)))

    def close(self) -> None:
        self._session.close()

    def get(self, url: str, start: int, may_end: bool) -> requests.Response | None:
        """None after a failure, or if the data `may_end` before `start` and does."""
        if self.failure:
            return None
        with self.failures_noted():
            reply = self._request(url, start)
            if auth := self._answer(reply):
                url = reply.url
                reply = self._request(url, start, auth)
                if reply.url != url and (auth := self._answer(reply)):  # sent on after logging in
                    reply = self._request(reply.url, start, auth)
            if reply.ok:
                return reply
            reply.close()
            if may_end and reply.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return None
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
        except requests.Timeout, urllib3.exceptions.TimeoutError:
            self.failure = self._connection.silence
        except requests.ConnectionError:
            self.failure = "the server cannot be reached"
        except ValueError:
            self.failure = "not a valid HTTP address"
        except OSError, urllib3.exceptions.HTTPError:
            self.failure = CUT_SHORT

    def _open(self, url: str, start: int) -> Body | Playlist:
        body = Body(self, url, start)
        if body.format != "hls" and not urlsplit(body.name).path.endswith((".m3u8", ".m3u")):
            return body
        with body:
            data = bytearray()
            while len(data) < LONGEST_PLAYLIST and (piece := body.read(io.DEFAULT_BUFFER_SIZE)):
                data += piece
        text = data.decode("latin-1")  # keeps every byte as it is
        self.stated_start = stated_start(text) or self.stated_start
        return Playlist(with_one_rendition(text, self._with_sound).encode("latin-1"), body.name)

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


class Playlist(io.BytesIO):
    format, size, marks_its_end = "hls", 0, True

    def __init__(self, data: bytes, url: str) -> None:
        super().__init__(data)
        self.name = url  # its paths start from here


class Body(io.RawIOBase):
    """A URL's data from `start` on, as a file, which can seek if the server sends ranges.

    A reply may hold another range than was asked for (RFC 9110, 15.3.7).
    """

    def __init__(self, client: WebClient, url: str, start: int = 0) -> None:
        self._client, self.name, self._start = client, url, start
        self._reply: requests.Response | None = None
        self._position = start
        self._received = 0  # Where the reply's next byte belongs.
        self._range_end: int | None = None
        self._total = 0  # 0 if it is unknown.
        self._ask(may_end=False)
        headers: Mapping[str, str] = self._reply.headers if self._reply else {}
        self.name = self._reply.url if self._reply else ""
        kind = headers.get("Content-Type", "").lower()
        self.format = next((name for mark, name in _FORMATS.items() if mark in kind), None)
        self.size = max(self._total - start, 0)
        self.marks_its_end = "Content-Length" in headers or "Transfer-Encoding" in headers
        self._has_ranges = "Content-Range" in headers or headers.get("Accept-Ranges") == "bytes"

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._has_ranges and self.size > 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (self._start, self._position, self._total)[whence]
        return self._position - self._start

    def read(self, size: int = -1) -> bytes:
        if 0 < self._total <= self._position:
            return b""
        if self._reply and (self._position != self._received or self._position == self._range_end):
            self._ask(may_end=not self._total)
        data = self._receive(size)
        self._position += len(data)
        return data

    def close(self) -> None:
        if self._reply:
            self._reply.close()

    def _ask(self, may_end: bool) -> None:
        """Get a reply whose next byte is the one at the position."""
        self.close()
        self._reply = self._client.get(self.name, self._position, may_end)
        if self._reply is None:
            return
        headers, self._received, self._range_end = self._reply.headers, 0, None
        part = _CONTENT_RANGE.match(headers.get("Content-Range", ""))
        is_part = self._reply.status_code == HTTPStatus.PARTIAL_CONTENT
        if "Content-Encoding" not in headers:  # or its numbers count other bytes than ours
            total = part[3] if part and is_part else headers.get("Content-Length", "")
            self._total = self._total or (int(total) if total.isdecimal() else 0)
            if part and is_part:
                self._received, self._range_end = int(part[1]), int(part[2]) + 1
        while self._received < self._position and self._receive(self._position - self._received):
            pass
        if self._received != self._position or self._position == self._range_end:
            self._client.failure = self._client.failure or "the server sent the wrong byte range"

    def _receive(self, size: int) -> bytes:
        data = b""
        if self._reply and not self._client.failure:
            with self._client.failures_noted():
                data = self._reply.raw.read1(size, decode_content=True)
                if not data and self._received < (self._range_end or 0):
                    self._client.failure = CUT_SHORT
        self._received += len(data)
        return data
