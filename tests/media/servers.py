"""Cameras on loopback: an HTTP server that fails on cue, and MediaMTX."""

import base64
import hashlib
import json
import socket
import ssl
import struct
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.request import parse_http_list, parse_keqv_list

import av

from tests.conftest import program
from tests.media import clips

LOGIN = "admin:hunter2"


@dataclass
class Reply:
    data: bytes = b""
    ending: str = "close"  # or "reset" or "stall"
    framing: str = "none"  # or "length", "ranges" or "chunks"
    sent: int | None = None  # how much of the framed data is sent
    status: int = 200
    kind: str = "application/octet-stream"
    location: str = ""
    block: int = 2**40  # the longest range that is sent
    is_aligned: bool = False  # a range starts at a multiple of that
    states_total: bool = True


def self_signed(folder, name="IP:127.0.0.1"):
    """The files of a certificate and of its key."""
    folder.mkdir(exist_ok=True)
    files = folder / "certificate.pem", folder / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=camera"
    options = ["-addext", f"subjectAltName={name}", "-out", files[0], "-keyout", files[1]]
    subprocess.run(
        [program("openssl"), *request.split(), *options], check=True, capture_output=True
    )
    return files


def _knows_digest(header):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    given = parse_keqv_list(parse_http_list(header.removeprefix("Digest ")))
    secret = md5(LOGIN.replace(":", ":camera:"))
    return given["response"] == md5(secret, "once", md5("GET", given["uri"]))


@contextmanager
def web_camera(*replies, certificate=None, digest=False, heard=None):
    """The URL, with its password, of a server that gives these replies, the last one for ever.

    `heard` collects the logins that it is sent.
    """
    finished, turns = threading.Event(), count()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            login = self.headers["Authorization"]
            if login and heard is not None:
                heard.append(login)
            if digest:
                is_known = login and _knows_digest(login)
            else:
                is_known = login == "Basic " + base64.b64encode(LOGIN.encode()).decode()
            turn = min(next(turns), len(replies) - 1) if is_known else None
            with suppress(OSError):
                self.send(replies[turn] if is_known else Reply(status=401, framing="length"))

        def send(self, reply):
            data, status = reply.data, reply.status
            challenge = 'Digest nonce="once",' if digest else "Basic"
            headers = {"Connection": "close", "Content-Type": reply.kind}
            if status == 401:
                headers["WWW-Authenticate"] = f'{challenge} realm="camera"'
            if reply.location:
                headers["Location"] = reply.location
            if reply.framing == "ranges":
                start = int(self.headers["Range"].removeprefix("bytes=").partition("-")[0])
                status = 206 if start < len(data) else 416
                start -= start % reply.block * reply.is_aligned
                total = len(data) if reply.states_total else "*"
                data = data[start : start + reply.block]
                headers["Content-Range"] = f"bytes {start}-{start + len(data) - 1}/{total}"
            if reply.framing in ("length", "ranges"):
                headers["Content-Length"] = len(data)
            if reply.framing == "chunks":
                headers["Transfer-Encoding"] = "chunked"
                data = b"%08x\r\n%s\r\n0\r\n\r\n" % (len(data), data)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(data[: reply.sent])
            if reply.ending == "stall":
                finished.wait(60)
            if reply.ending == "reset":
                finished.wait(0.3)  # a reset also throws away what has not been read
                linger = struct.pack("ii", 1, 0)
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
                self.rfile.close()
                self.connection.close()

        def log_message(self, *line):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        scheme = "https" if certificate else "http"
        try:
            yield f"{scheme}://{LOGIN}@127.0.0.1:{server.server_port}/live?key=hunter2"
        finally:
            finished.set()
            server.shutdown()


@contextmanager
def web_folder(folder, on_request=lambda name: None):
    """The URL of a folder's files. `on_request` is told each name before it is served."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            on_request(self.path[1:])
            with suppress(OSError):
                super().do_GET()

        def log_message(self, *line):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _free_ports(number):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(number)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports


class MediaServer:
    """MediaMTX, fed in real time by a camera. Each `running` block starts it on the same ports."""

    def __init__(self, folder, certificate):
        self._folder, self._seeds = folder, count()
        schemes = ("rtsp", "rtsps", "rtmp", "rtmps", "hls")
        self._ports = dict(zip(schemes, _free_ports(len(schemes)), strict=True))
        user, password = LOGIN.split(":")
        rights = [{"action": "publish"}, {"action": "read"}]
        settings = {
            **{f"{name}Address": f"127.0.0.1:{port}" for name, port in self._ports.items()},
            **{f"{name}ServerCert": str(certificate[0]) for name in ("rtsp", "rtmp", "hls")},
            **{f"{name}ServerKey": str(certificate[1]) for name in ("rtsp", "rtmp", "hls")},
            **{"rtspEncryption": "optional", "rtmpEncryption": "optional", "hlsEncryption": True},
            **{"rtspTransports": ["tcp"], "hlsVariant": "mpegts", "webrtc": False, "srt": False},
            "authInternalUsers": [{"user": user, "pass": password, "permissions": rights}],
            "paths": {"live": {}},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings))

    def url(self, scheme):
        if scheme == "hls":
            return f"https://{LOGIN}@127.0.0.1:{self._ports[scheme]}/live/index.m3u8"
        if scheme.startswith("rtmp"):
            return f"{scheme}://127.0.0.1:{self._ports[scheme]}/live?user=admin&pass=hunter2"
        return f"{scheme}://{LOGIN}@127.0.0.1:{self._ports[scheme]}/live"

    @contextmanager
    def running(self):
        """Yields the frames that the camera repeats."""
        frames = clips.scene(50, seed=next(self._seeds))
        stop = threading.Event()
        camera = threading.Thread(target=self._publish, args=(frames, stop))
        pipes = {"stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([program("mediamtx")], cwd=self._folder, **pipes) as server:
            try:
                assert any("[HLS]" in line for line in server.stdout)
                camera.start()
                assert any("is publishing" in line for line in server.stdout)
                yield frames
            finally:
                stop.set()
                server.kill()
                if camera.is_alive():
                    camera.join()

    def _publish(self, frames, stop):
        options = {"rtsp_transport": "tcp"}
        with suppress(av.FFmpegError), av.open(self.url("rtsp"), "w", "rtsp", options) as output:
            coding = {"tune": "zerolatency", "g": "10", "crf": "12"}
            track = output.add_stream("libx264", 25, coding, width=64, height=48)
            started = time.monotonic()
            for number in count():
                frame = av.VideoFrame.from_ndarray(frames[number % len(frames)], "rgb24")
                frame.pts = number
                output.mux(track.encode(frame))
                if stop.wait(started + number / 25 - time.monotonic()):
                    return
