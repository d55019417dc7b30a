"""How to reach a stream."""

import ssl
from dataclasses import dataclass, field

lazy import certifi

from niidmsl_cli.options.address import STANDARD_INPUT, public_address

SCHEMES = ("http", "https", "rtsp", "rtsps", "rtmp", "rtmps", "rtp", "tcp", "udp")
UNTRUSTED = (
    "TLS failed, or the server's certificate is not trusted; for a self-signed one, "
    "name it in SSL_CERT_FILE or add --no-tls-verify"
)


@dataclass(frozen=True)
class Connection:
    address: str = field(repr=False)
    timeout: float
    tls_verify: bool

    @property
    def scheme(self) -> str:
        """Empty for standard input."""
        return "" if self.address == STANDARD_INPUT else self.address.partition("://")[0]

    @property
    def label(self) -> str:
        return public_address(self.address) if self.scheme else "standard input"

    @property
    def silence(self) -> str:
        return f"no video arrived for {self.timeout:g} s (--timeout)"

    @property
    def authorities(self) -> str:
        """The file of trusted certificates, which PyAV's wheels cannot find on every system."""
        return ssl.get_default_verify_paths().cafile or certifi.where()
