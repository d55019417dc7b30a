"""The date and time that a file's name or its tags state."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

from niidmsl_cli.options.values import TIME_CODES

# A dated folder may hold folders for channels and hours.
_FOLDERS = r"(?:[^/]+/){0,3}?(?:(?P<hour>[0-2]\d)/)?"
# Layouts are regular expressions with strptime's codes in them, and they end in the file's name.
# A code that comes again is not read, since that is the time of the end.
RECORDERS = {
    "Frigate": r"/%Y-%m-%d/%H/[^/]+/%M\.%S(?=\.mp4$)(?P<utc>)",
    "Dahua": rf"/%Y-%m-%d/{_FOLDERS}%H\.%M\.%S-%H\.%M\.%S(?P<flags>(?:\[[^]/]*\])+)",
    "UniFi Protect": r" - %m-%d-%Y, %H\.%M\.%S%p",
    "UniFi Protect downloader": r" - %Y-%m-%d - %H\.%M\.%S%z",
    "MediaMTX": r"%Y-%m-%d_%H-%M-%S-(?=\d{6})%f(?:_?%z)?",
}
_DATE = r"%Y[-_.]?(?=\d\d)%m[-_.]?(?=\d\d)%d"
_JOINT = r"(?:(?P<iso>T)|[-_ .]?|_-_| - |, |[ _]at[ _]|--|__)"
# Without a T or a colon, -0100 is as often a counter or the end as it is a zone.
_ENDING = r"(?:[-_ \u202f]?%p)?(?:(?(iso)|(?!-\d{4}))[ _]?%z)?(?![a-z])"
_TIME = (
    r"%H(?P<mark>[-_.:h]?)(?=\d\d)%M(?:(?P=mark)|m)(?=\d\d)%Ss?"
    rf"(?:(?:[.,]|(?<=\d{{6}})(?=\d{{3}}(?!\d)))%f)?(?!\d){_ENDING}"
)
_SUFFIX = r"(?=\.\w+$)"
UNMISTAKABLE = (
    _DATE + _JOINT + _TIME,
    r"{day_and_month}[-_.]?%Y" + _JOINT + _TIME,
    rf"{_DATE}{_JOINT}(?=\d\d)%H[-:h](?=\d\d)%M{_ENDING}{_SUFFIX}",
    r"(?<![^\W_])%s(?:\.?(?=\d{3}(?!\d))%f)?(?![^\W_])",
    rf"/{_DATE}/{_FOLDERS}(?P<iso>T)?(?=\d\d?[-_.:h]){_TIME}",
    rf"/%Y%m%d/{_FOLDERS}(?=\d{{6}}\.)%H%M%S{_SUFFIX}",
)
DATE = re.compile(r"(?<!\d)(?:19|20)\d\d([-_./]?)[01]\d\1[0-3]\d|\d\d?([-.])\d\d?\2(?:19|20)\d\d")
_LIKE_A_TIME = re.compile(r"\d{6}[-_T]\d{6}|\d\d([-.])\d\d\1\d\d")
_DATED_FOLDERS = re.compile(rf"(?<=/)(?:{DATE.pattern})(?:/[0-2]\d)?(?=/)")
# In order of trust. Apple's has the camera's own time zone.
TAGS = ("com.apple.quicktime.creationdate", "creation_time", "date_recorded", "date")
# A clock that was never set counts from 1904, 1970 or 1980.
EARLIEST_YEAR = 1990


class Stated(NamedTuple):
    clock: datetime
    resolution: float  # Seconds. The true time may be later by up to this much.


class Name(NamedTuple):
    stated: Stated
    series: str  # The whole path, with * for its dates and times.
    is_certain: bool  # Whether a recorder's layout or the user's pattern says that it is the start.


def read_name(path: Path, pattern: str | None = None, is_month_first: bool = False) -> Name | None:
    """By the user's `pattern` if there is one. `is_month_first` decides dates like 03-04-2026."""
    text = full_name(path)
    own = pattern and re.escape(pattern).replace(r"\*", "[^/]*?")
    certain = [own] if own else list(RECORDERS.values())
    for layout in certain if own else (*certain, *UNMISTAKABLE):
        form = _compiled(layout, is_month_first)
        for match in form.finditer(text):
            with suppress(ValueError):
                series = _DATED_FOLDERS.sub(_stars, form.sub(_without_time, text))
                return Name(_stated(match.groupdict()), series, layout in certain)
    return None


def full_name(path: Path) -> str:
    """With all its folders. Links are not followed, since their own names may have the times."""
    return Path(os.path.normpath(path.absolute())).as_posix()


def seems_dated(path: Path) -> bool:
    """Whether a name has something like a date or a time, or is a number in a dated folder."""
    parts = path.absolute().parts[-4 if path.name[0].isdigit() else -1 :]
    return bool(DATE.search("/".join(parts)) or _LIKE_A_TIME.search(path.name))


def read_tags(tags: Mapping[str, str]) -> Stated | None:
    lowered = {key.lower(): value.strip() for key, value in tags.items()}
    for text in (lowered.get(key, "") for key in TAGS):
        with suppress(ValueError):
            clock = datetime.fromisoformat(text)
            if ":" in text and EARLIEST_YEAR <= clock.year < 2100:
                return Stated(clock, 0.001 if clock.microsecond else 1)
    return None


@cache
def _compiled(layout: str, is_month_first: bool) -> re.Pattern[str]:
    seen = set()

    def group(code: re.Match[str]) -> str:
        name = f"again{code.start()}" if code[1] in seen else code[1]
        seen.add(name)
        return "%" if code[1] == "%" else f"(?P<{name}>{TIME_CODES[code[1]]})"

    order = "%m[-_.]?%d" if is_month_first else "%d[-_.]?%m"
    fields = re.sub("%(.)", group, layout.replace("{day_and_month}", order))
    apart = r"(?!(?<=\d)\d)"  # A match neither starts nor ends within a number.
    return re.compile(f"{apart}{fields}{apart}(?=[^/]*$)")


def _stated(found: Mapping[str, str | None]) -> Stated:
    fields = {code: text for code, text in found.items() if text and code in TIME_CODES}
    fraction, half = fields.get("f", ""), fields.pop("p", "").lower()
    resolution = 10.0 ** -len(fraction) if fields.keys() & {"S", "s"} else 60.0
    if "s" in fields:
        clock = datetime.fromtimestamp(float(f"{fields['s']}.{fraction}"), UTC)
        if clock > datetime.now(UTC) + timedelta(days=1):
            raise ValueError("some other number")
        return Stated(clock, resolution)
    hour = int(fields.pop("I", "") or fields["H"])
    fields["H"] = str(hour % 12 + 12 * (half[0] == "p") if half and hour <= 12 else hour)
    if "utc" in found or fields.get("z") == "UTC":
        fields["z"] = "Z"
    codes = " ".join(f"%{code}" for code in fields)
    return Stated(datetime.strptime(" ".join(fields.values()), codes), resolution)


def _without_time(match: re.Match[str]) -> str:
    letters = list(match.string)
    for name in match.groupdict():
        start, end = match.span(name)
        letters[start:end] = "\0" * (end - start)
    return re.sub(r"\0(?:[^/]*\0)?", "*", "".join(letters[match.start() : match.end()]))


def _stars(folders: re.Match[str]) -> str:
    return re.sub("[^/]+", "*", folders[0])
