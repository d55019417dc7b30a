"""What FFmpeg overlooks in an HLS playlist (RFC 8216)."""

import math
import re
from contextlib import suppress
from datetime import datetime, timedelta

from niidmsl_cli.media.time.clock import seconds_between

_VARIANT = re.compile(r"^#EXT-X-STREAM-INF:.*\n(?:#.*\n|\s*\n)*.+\n?", re.MULTILINE)
_ALTERNATIVE = re.compile(r"^#EXT-X-MEDIA:.*\n?", re.MULTILINE)
_ATTRIBUTE = re.compile(r'([A-Z0-9-]+)=("[^"]*"|[^,\s]*)')
# Seconds by which a segment's stated time may differ from the sum of the lengths before it.
MOST_DISAGREEMENT = 2.0


def with_one_rendition(playlist: str, with_sound: bool) -> str:
    """A master playlist cut down to its largest video, since FFmpeg downloads all it is shown."""
    if not (variants := _VARIANT.findall(playlist)):
        return playlist
    best = max(variants, key=_quality)
    wanted = {"TYPE": "AUDIO", "GROUP-ID": _attributes(best).get("AUDIO")}.items()
    sounds = [one for one in _ALTERNATIVE.findall(playlist) if wanted <= _attributes(one).items()]
    sounds.sort(key=lambda one: _attributes(one).get("DEFAULT") != "YES")
    heading = _ALTERNATIVE.sub("", _VARIANT.sub("", playlist))
    return "\n".join([heading, *(sounds[:1] if with_sound else ()), best])


def stated_start(playlist: str) -> str | None:
    """When the first segment was recorded, unless later segments show that time has jumped."""
    starts, elapsed, length = [], 0.0, 0.0
    with suppress(ValueError, OverflowError):
        for line in playlist.splitlines():
            tag, _, value = line.strip().partition(":")
            if tag == "#EXT-X-PROGRAM-DATE-TIME":
                starts.append(datetime.fromisoformat(value) - timedelta(seconds=elapsed))
            elif tag == "#EXTINF":
                length = float(value.partition(",")[0])
            elif tag and not tag.startswith("#"):
                elapsed += length
        disagreements = (abs(seconds_between(starts[0], start)) for start in starts)
        if max(disagreements, default=math.inf) < MOST_DISAGREEMENT:
            return starts[0].isoformat()
    return None


def _attributes(line: str) -> dict[str, str]:
    return dict(_ATTRIBUTE.findall(line.partition("\n")[0]))


def _quality(variant: str) -> list[int]:
    """Its pixels, then its bits a second."""
    stated = (_attributes(variant).get(key, "") for key in ("RESOLUTION", "BANDWIDTH"))
    return [math.prod(map(int, re.findall("[0-9]+", text) or ["0"])) for text in stated]
