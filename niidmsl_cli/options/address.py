"""Stream addresses, and what may be shown of them."""

import os
import re

STANDARD_INPUT = "-"
URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://(.*)", re.DOTALL)
# Pasted from a file or a command, an address may still have its closing quote or bracket.
_END = r"[\s\"'`>)\]\u2019\u201d\u00bb,;]*$"
HOST_AND_PORT = re.compile(rf"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::[0-9]+)?(?=[/?#]|{_END})")
_SCHEME, _USUAL_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]+", r"(?i:https?|rt[sm]ps?)"
# A URL anywhere in a text, also with the wrong slashes or no colon. A Path makes one slash of two.
_MISTYPED = re.compile(
    rf"(?:^\s*(?={_SCHEME}:)|(?={_SCHEME}://|{_USUAL_SCHEME}(?::|;?//)))"
    rf"({_SCHEME})[:;]?[/\\]+(.*)",
    re.DOTALL,
)
# A login and a host, with no scheme or no slashes. `cam:1@2x.mp4` is a file.
_LOGIN = re.compile(rf"[^/\\]+:[^/\\]+@(?:[\w.-]+(?:/|:[0-9])|[0-9.]+{_END})")


def is_stream(address: str) -> bool:
    return address == STANDARD_INPUT or URL.match(address) is not None


def resembles_url(text: str) -> bool:
    """Whether this is a URL, even a mistyped one. As a path, it would be shown with its secrets."""
    return bool(_MISTYPED.search(text) or _LOGIN.match(text)) and not os.path.lexists(text)


def public_address(address: str) -> str:
    """A URL's scheme, host and port; any other text unchanged.

    Cameras take passwords before the host, in the path and in the query, so none of those is kept.
    """
    if not (URL.match(address) or resembles_url(address)):
        return address
    url = _MISTYPED.search(address)
    login, _, rest = (url[2] if url else address).rpartition("@")
    host = HOST_AND_PORT.match(rest)
    # After a slash, the @ may just as well be part of a password in the path or the query.
    is_unclear = "/" in login or "?" in login
    return (f"{url[1]}://" if url else "") + (host[0] if host and not is_unclear else "...")
