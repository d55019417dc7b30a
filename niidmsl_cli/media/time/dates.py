"""The date and time that a file's name or its tags state."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_TIME = (
    r"(?P<hour>\d\d|\d(?=[-_.:h]))"
    r"(?:(?P<mark>[-_.:]?)(?P<minute>\d\d)(?P=mark)(?P<second>\d\d)"
    r"|h(?P<lettered_minute>\d\d)m(?P<lettered_second>\d\d)s?"
    # Four bare digits are as often a counter, so a time without seconds needs its mark.
    r"|[-.:h](?P<last_minute>\d\d)(?![-_.:]\d\d(?!\d)))"
    r"(?:[.,](?P<fraction>\d{1,6})|(?<=\d{6})(?P<milliseconds>\d{3}))?(?!\d)"
    r"(?:[ _\u202f]?(?P<half>[AP]M)(?![a-z]))?"
    r"(?P<zone>(?:Z|[ _]?UTC)(?![a-z+-])|[+-](?:0\d|1[0-4]):?(?:00|30|45)(?!\d))?"
)
_JOINT = r"(?P<joint>[-_ T.]?|_-_| - |[ _]at[ _]|--|__)"
_YEAR_FIRST = rf"{_YEAR}[-_.]?(?P<month>\d\d)[-_.]?(?P<day>\d\d)"
_FORMS = [
    (re.compile(rf"(?<!\d){date}{_JOINT}{_TIME}", re.IGNORECASE), orders)
    for date, orders in (
        (_YEAR_FIRST, {"year first": ("year", "month", "day")}),
        (
            rf"(?P<a>\d\d)[-_.]?(?P<b>\d\d)[-_.]?{_YEAR}",
            {"day first": ("year", "b", "a"), "month first": ("year", "a", "b")},
        ),
        (
            r"(?P<a>\d\d)(?P<dash>[-.]?)(?P<b>\d\d)(?P=dash)(?P<c>\d\d)(?=[-_ T])",
            {"year first": "abc", "day first": "cba", "month first": "cab"},
        ),
    )
]
_DATE_FOLDER = re.compile(_YEAR_FIRST)
_UNIX_TIME = re.compile(r"(?<![^\W_])(1[3-9]\d{8}|20\d{8})(?:\.?(\d{3}))?(?![^\W_])")
# A dated folder may hold folders for channels and hours.
FOLDERS_SEARCHED = 4
# In order of trust. Apple's has the camera's own time zone.
TAGS = ("com.apple.quicktime.creationdate", "creation_time", "date_recorded", "date")
# A clock that was never set counts from 1904, 1970 or 1980.
EARLIEST_YEAR = 1990
# Two digits below this are likelier the start of a counter than a year.
EARLIEST_SHORT_YEAR = 10


class Stated(NamedTuple):
    clock: datetime
    resolution: float  # Seconds. The true time may be later by up to this much.


class Name(NamedTuple):
    """A stem, split around its date and time."""

    readings: dict[str, Stated]  # By the order of the date's fields; several if it is ambiguous.
    rest: str


def read_name(path: Path) -> Name:
    """The first time in a name, as a later one is the end. The date may be a folder's."""
    stem = path.stem
    if name := _read_text(stem):
        return name
    if match := _UNIX_TIME.search(stem):
        clock = datetime.fromtimestamp(float(f"{match[1]}.{match[2] or 0}"), UTC)
        if clock < datetime.now(UTC) + timedelta(days=1):  # or it is some other number
            stated = Stated(clock, 0.001 if match[2] else 1)
            return Name({"year first": stated}, stem.replace(match[0], ""))
    folders = (folder.name for folder in path.absolute().parents[:FOLDERS_SEARCHED])
    date = next(filter(_DATE_FOLDER.fullmatch, folders), None)
    return (date and _read_text(f"{date}_{stem}")) or Name({}, stem)


def read_tags(tags: Mapping[str, str]) -> Stated | None:
    lowered = {key.lower(): value.strip() for key, value in tags.items()}
    for text in (lowered.get(key, "") for key in TAGS):
        with suppress(ValueError):
            clock = datetime.fromisoformat(text)
            if ":" in text and EARLIEST_YEAR <= clock.year < 2100:
                return Stated(clock, 0.001 if clock.microsecond else 1)
    return None


def _read_text(text: str) -> Name | None:
    for form, orders in _FORMS:
        for match in form.finditer(text):
            dates = {order: [int(match[key]) for key in keys] for order, keys in orders.items()}
            if readings := dict(_valid_readings(match, dates)):
                return Name(readings, text[: match.start()] + form.sub("", text[match.end() :]))
    return None


def _valid_readings(
    match: re.Match[str], dates: dict[str, list[int]]
) -> Iterator[tuple[str, Stated]]:
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].upper() == "PM")
    minute = match["minute"] or match["lettered_minute"] or match["last_minute"]
    second = match["second"] or match["lettered_second"]
    fraction = match["fraction"] or match["milliseconds"] or ""
    zone = (match["zone"] or "").upper()
    if zone.startswith("-") and match["joint"].upper() != "T":  # a counter, or the end time
        zone = ""
    zone = "Z" if zone.endswith("UTC") else zone
    resolution = 10.0 ** -len(fraction) if second else 60.0
    for order, (year, month, day) in dates.items():
        if year >= EARLIEST_SHORT_YEAR:
            date = f"{year if year > 99 else 2000 + year}-{month:02}-{day:02}"
            with suppress(ValueError):
                text = f"{date}T{hour:02}:{minute}:{second or '00'}.{fraction or 0}{zone}"
                yield order, Stated(datetime.fromisoformat(text), resolution)
