"""Parsers for setting values, whether they come as text, from TOML or from Python.

Each accepts its own result unchanged, and raises ValueError with what it expected.
"""

import difflib
import math
import numbers
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from os import PathLike
from pathlib import Path
from typing import Any

from niidmsl_cli.options.address import public_address, resembles_url

_SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600}
_WITH_UNIT = re.compile(r"(\d+\.?\d*|\.\d+)\s*(ms|s|min|m|h)")
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:\.\d*)?)")
_MAX_SECONDS = 1e10
_NUMBER_LIST = re.compile(r"[-+\d.\s]*(,[-+\d.\s]*)+")
_ONE_OR_TWO_DIGITS = r"\d\d|(?<!\d)\d(?!\d)"
# The codes of strptime that a time pattern may have, and the text that each stands for.
TIME_CODES = {
    "Y": r"(?:19|20)\d\d",
    "y": r"\d\d",
    "b": r"[A-Za-z]{3}",
    "j": r"\d{3}",
    **dict.fromkeys("mdHIMS", _ONE_OR_TWO_DIGITS),
    "f": r"\d{1,6}",
    "p": r"[AaPp]\.?[Mm](?:\.(?!\w+$))?(?![A-Za-z])",
    "z": r"(?:Z|UTC)(?![A-Za-z+-])|[+-](?:0\d|1[0-4]):?(?:00|30|45)(?!\d)",
    "s": r"1[3-9]\d{8}|20\d{8}",
}
_NEEDED_CODES = ("Yy", "mbj", "dj", "M")  # One of each.
LENGTH_UNITS = ("nm", "um", "mm", "cm", "m", "km", "in", "ft")
_LENGTH = re.compile(rf"([\d.e/+-]+)\s*({'|'.join(LENGTH_UNITS)})")


@dataclass(frozen=True)
class Rectangle:
    """In the pixels of the input."""

    x: int
    y: int
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.x},{self.y},{self.width},{self.height}"

    def absolute(self) -> Rectangle:
        """Unlike a region in a file, it does not depend on the working directory."""
        return self


@dataclass(frozen=True)
class Length:
    value: float
    unit: str

    def __str__(self) -> str:
        return f"{self.value}{self.unit}"


class Timecode(timedelta):
    """HH:MM:SS: a time from the first frame, or a time of day if the footage fits only that."""

    def as_time(self) -> time:
        return (datetime.min + self).time()

    def __str__(self) -> str:
        return self.as_time().isoformat()


@dataclass(frozen=True)
class TimeOfDay:
    time: time

    def __str__(self) -> str:
        return f"T{self.time.isoformat()}"


GivenPosition = int | timedelta | datetime | TimeOfDay


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown `word`."""
    known = list(known)
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(known)}"


def whole(least: int, most: int = 10**12) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        is_digits = isinstance(value, str) and re.fullmatch(r"\s*[+-]?\d+\s*", value)
        is_integer = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        if not (is_digits or is_integer) or int(value) < least:
            raise ValueError(f"expected a whole number, {least} or more")
        if int(value) > most:
            raise ValueError(f"the limit is {most:,}")
        return int(value)

    return parse


def number(least: float, most: float) -> Callable[[Any], float]:
    """A number in a closed range; text may be a ratio such as 30000/1001."""

    def parse(value: Any) -> float:
        result = _to_float(value)
        if not least <= result <= most:
            raise ValueError(f"expected a number from {least:g} to {most:g}")
        return result

    return parse


def signed_seconds(value: Any) -> float:
    result = _to_seconds(value)
    if not abs(result) <= _MAX_SECONDS:
        raise ValueError("expected a time such as 12.5s, 5m or 00:01:30")
    return result


def seconds(value: Any) -> float:
    result = signed_seconds(value)
    if result < 0:
        raise ValueError("the time cannot be negative")
    return result


def positive_seconds(value: Any) -> float:
    result = seconds(value)
    if result == 0:
        raise ValueError("the time must be above 0")
    return result


def length(value: Any) -> Length:
    """The number may be a ratio, such as 40/620cm for 40 cm across 620 pixels."""
    text = str(value).strip().casefold().replace("\N{GREEK SMALL LETTER MU}", "u")
    if not ((match := _LENGTH.fullmatch(text)) and 1e-9 <= _to_float(match[1]) <= 1e9):
        raise ValueError(f"expected a length such as 0.4mm, in {', '.join(LENGTH_UNITS)}")
    return Length(_to_float(match[1]), match[2])


def date_and_time(value: Any) -> datetime:
    text = str(value).strip().upper()
    with suppress(ValueError):
        clock = datetime.fromisoformat(text)
        if re.match(r"[-\d]+[T _]\d", text) and 1000 <= clock.year <= 9000:
            return clock
    raise ValueError("expected a date and time such as 2026-03-14T23:59:48")


def time_pattern(value: Any) -> str:
    codes = set(re.findall("%(.?)", value)) - {"%"} if isinstance(value, str) else set()
    if unknown := codes - TIME_CODES.keys():
        raise ValueError(f"%{min(unknown)} is not one of %{' %'.join(TIME_CODES)}")
    has_hour = "H" in codes or {"I", "p"} <= codes
    if "s" not in codes and not (has_hour and all(map(codes.intersection, _NEEDED_CODES))):
        raise ValueError("expected a date, an hour and a minute, such as %Y-%m-%d/%H%M%S")
    return value


def position(value: Any) -> GivenPosition:
    """A bare number is a frame number; a time needs a unit or colons, and a time of day a T."""
    text = str(value).strip().upper()
    try:
        if not math.isnan(_to_float(value)):
            return whole(0)(value)
        if text.startswith("T"):
            return TimeOfDay(time.fromisoformat(re.sub(r"^T(?=\d:)", "0", text)))
        if math.isnan(_to_seconds(value)):
            return date_and_time(value)
        span = seconds(value)
    except ValueError:
        raise ValueError(
            "expected a frame number, a time such as 12.5s or 00:01:30, "
            "or a time of day such as T23:59:50 or 2026-03-14T23:59:50"
        ) from None
    is_timecode = type(value) is not timedelta and text.count(":") == 2 and span < 24 * 3600
    return (Timecode if is_timecode else timedelta)(seconds=span)


def flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("expected true or false")
    return value


def path(value: Any) -> Path:
    if not isinstance(value, str | PathLike) or value == "" or "\0" in str(value):
        raise ValueError("expected a path")
    if resembles_url(str(value)):
        raise ValueError(f"expected a file or folder, not a URL ({public_address(str(value))})")
    return Path(value)


def regions(value: Any) -> tuple[Path | Rectangle, ...]:
    """One region or a list of them. Each is a file, or X,Y,WIDTH,HEIGHT as text or numbers."""
    return several(_region)([value] if _is_numbers(value) else value)


def _region(value: Any) -> Path | Rectangle:
    if isinstance(value, Rectangle):
        return value
    if isinstance(value, str) and _NUMBER_LIST.fullmatch(value):
        value = value.split(",")
    elif not _is_numbers(value):
        return path(value)
    try:
        x, y, width, height = value
        return Rectangle(whole(0)(x), whole(0)(y), whole(1)(width), whole(1)(height))
    except ValueError:
        raise ValueError(
            "expected X,Y,WIDTH,HEIGHT in whole pixels, such as 0,80,320,160"
        ) from None


def _is_numbers(value: Any) -> bool:
    return _is_list(value) and len(value) > 0 and isinstance(value[0], numbers.Real)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", None) == 1


def choice(known: Collection[str]) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if not isinstance(value, str) or value not in known:
            shown = public_address(str(value))
            raise ValueError(f"'{shown}' is not known; {did_you_mean(shown, known)}")
        return value

    return parse


def names(groups: Mapping[str, Sequence[str]]) -> Callable[[Any], tuple[str, ...]]:
    """Comma-separated members of the group `all`, in its order, or the names of groups."""
    members = groups["all"]
    known = choice([*members, *groups])

    def parse(value: Any) -> tuple[str, ...]:
        listed = [name.strip() for item in several(str)(value) for name in item.split(",")]
        chosen = {member for name in listed for member in groups.get(known(name), [name])}
        return tuple(member for member in members if member in chosen)

    return parse


def optional[Value](parse: Callable[[Any], Value]) -> Callable[[Any], Value | None]:
    """None, spelt `auto` in text, leaves the choice to the program."""
    return lambda value: None if value is None or value == "auto" else parse(value)


def several[Value](parse: Callable[[Any], Value]) -> Callable[[Any], tuple[Value, ...]]:
    """One value or a list of them."""

    def parse_each(value: Any) -> tuple[Value, ...]:
        return tuple(map(parse, value if _is_list(value) else [value]))

    return parse_each


def _to_float(value: Any) -> float:
    """NaN for anything that is not a number, so that every range check fails."""
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
        return math.nan
    numerator, slash, denominator = str(value).partition("/")
    try:
        return float(numerator) / (float(denominator) if slash else 1)
    except ValueError, ZeroDivisionError:
        return math.nan


def _to_seconds(value: Any) -> float:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if not isinstance(value, str | time):  # TOML reads an unquoted 00:01:30 as a time of day
        return _to_float(value)
    text = str(value).strip()
    sign, unsigned = (-1, text[1:]) if text.startswith("-") else (1, text.removeprefix("+"))
    if match := _WITH_UNIT.fullmatch(unsigned):
        return sign * float(match[1]) * _SECONDS_PER_UNIT[match[2]]
    if match := _CLOCK.fullmatch(unsigned):
        return sign * (3600 * float(match[1] or 0) + 60 * float(match[2]) + float(match[3]))
    return _to_float(text)
