"""Stream addresses, and what may be shown of them."""

import re

STANDARD_INPUT = "-"
URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://(.*)", re.DOTALL)
HOST_AND_PORT = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::[0-9]+)?(?=[/?#]|$)")


def is_stream(address: str) -> bool:
    return address == STANDARD_INPUT or URL.match(address) is not None


def public_address(address: str) -> str:
    """A URL's scheme, host and port; any other text unchanged.

    Cameras take passwords before the host, in the path and in the query, so none of those is kept.
    """
    url = URL.match(address)
    if url is None:
        return address
    login, _, rest = url[2].rpartition("@")
    host = HOST_AND_PORT.match(rest)
    # After a slash, the @ may just as well be part of a password in the path or the query.
    is_unclear = "/" in login or "?" in login
    return f"{url[1]}://{host[0] if host and not is_unclear else '...'}"
