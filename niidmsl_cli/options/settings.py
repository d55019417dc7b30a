"""Every setting, its default and its valid range."""

import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, fields, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, SupportsFloat, cast

from niidmsl_cli.errors import UsageError
from niidmsl_cli.options import values
from niidmsl_cli.options.address import public_address
from niidmsl_cli.options.output_files import OUTPUT_FILES
from niidmsl_cli.options.values import GivenPosition, Timecode, TimeOfDay
from niidmsl_cli.runtime.resources import available_cores

MAX_RANK = 100
MAX_CAMERAS = 64
MAX_OBJECTS = 1000
MAX_THREADS = 1024
# The authors' code runs 10 to 20 iterations on video; more do not improve the masks.
PAPER_ITERATIONS = 20
# In seconds. Footage slower than a frame a second is a time-lapse, timed as if played at 25.
USUAL_REST, TIME_LAPSE_RATE = 300.0, 25

NOISE_KINDS = ("hdp", "shared", "independent", "gaussian", "laplace", "cauchy")
OUTPUTS = tuple(OUTPUT_FILES)
DEFAULT_OUTPUTS = tuple(name for name in OUTPUTS if OUTPUT_FILES[name].is_default)
OUTPUT_GROUPS = {"default": DEFAULT_OUTPUTS, "all": OUTPUTS, "none": ()}
QUERY_OUTPUTS = tuple(name for name in OUTPUTS if OUTPUT_FILES[name].is_from_records)
LABELS = ("person", "vehicle", "animal", "unknown")
USUAL_CLASSIFIER = "facebook/detr-resnet-50"
# These are put to a run's records, so they change none of them.
QUESTIONS = ("zones", "bin", "pixel_size", "classify", "classifier", "label")
QUERY_SETTINGS = (
    *("write", "start", "end", "roi", *QUESTIONS),
    *("min_area", "min_duration", "merge_gap", "before", "after", "threads"),
)
_PATH_SETTINGS = ("roi", "background", "zones")


def _model_name(value: Any) -> str:
    values.path(value)
    return str(value)


def _plane(value: Any) -> int | str:
    try:
        return "max" if value == "max" else values.whole(1)(value)
    except ValueError:
        raise ValueError("expected a plane's number, from 1, or max") from None


def _setting(default: Any, parse: Callable[[Any], Any]) -> Any:
    return field(default=default, metadata={"parse": parse})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a job is done. Fields are named after the options; times are in seconds.

    A per-camera tuple holds nothing, one value for all cameras, or one value for each.
    """

    views: str = _setting("channels", values.choice(("channels", "cameras")))
    write: tuple[str, ...] = _setting(DEFAULT_OUTPUTS, values.names(OUTPUT_GROUPS))

    start: GivenPosition | None = _setting(None, values.optional(values.position))  # noqa: RUF009
    end: GivenPosition | None = _setting(None, values.optional(values.position))  # noqa: RUF009
    step: int = _setting(1, values.whole(1))
    first_frame: int = _setting(0, values.whole(0))
    scale: float | None = _setting(None, values.optional(values.number(0.01, 1)))
    plane: int | str | None = _setting(None, values.optional(_plane))
    timeout: float = _setting(10.0, values.positive_seconds)
    reconnect: float | None = _setting(None, values.optional(values.seconds))
    tls_verify: bool = _setting(True, values.flag)

    fps: tuple[float, ...] = _setting((), values.several(values.number(0.00001, 10_000)))
    offset: tuple[float, ...] = _setting((), values.several(values.signed_seconds))
    start_clock: tuple[datetime, ...] = _setting((), values.several(values.date_and_time))
    time_pattern: tuple[str | None, ...] = _setting(
        (), values.several(values.optional(values.time_pattern))
    )
    roi: tuple[Path | values.Rectangle, ...] = _setting((), values.regions)
    background: tuple[Path, ...] = _setting((), values.several(values.path))

    rank: int | None = _setting(None, values.optional(values.whole(1, MAX_RANK)))
    fit_frames: int | None = _setting(None, values.optional(values.whole(2)))
    sensitivity: float = _setting(1.0, values.number(0.01, 100))
    weights: Path | None = _setting(None, values.optional(values.path))  # noqa: RUF009
    absorb_after: float | None = _setting(None, values.optional(values.positive_seconds))
    online: bool = _setting(False, values.flag)
    aligned: bool = _setting(False, values.flag)
    paper: bool = _setting(False, values.flag)
    noise: str = _setting("hdp", values.choice(NOISE_KINDS))
    iterations: int | None = _setting(None, values.optional(values.whole(1, 100_000)))
    seed: int = _setting(0, values.whole(0, 2**63 - 1))

    objects: int | None = _setting(None, values.optional(values.whole(1, MAX_OBJECTS)))
    min_area: int | None = _setting(None, values.optional(values.whole(1)))
    min_duration: float = _setting(0.1, values.seconds)
    merge_gap: float = _setting(1.0, values.seconds)
    before: float = _setting(2.0, values.seconds)
    after: float = _setting(2.0, values.seconds)

    zones: tuple[Path, ...] = _setting((), values.several(values.path))
    bin: float | None = _setting(None, values.optional(values.positive_seconds))
    pixel_size: tuple[values.Length, ...] = _setting((), values.several(values.length))
    classify: bool = _setting(False, values.flag)
    classifier: str | None = _setting(None, values.optional(_model_name))
    label: tuple[str, ...] = _setting(LABELS, values.names({"all": LABELS}))

    threads: int = _setting(available_cores(), values.whole(1, MAX_THREADS))

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = parse_setting(setting.name, getattr(self, setting.name))
            object.__setattr__(self, setting.name, value)
        if self.paper and self.rank is None:
            raise UsageError("--paper needs a number for --rank, such as --rank 3")
        if self.paper and self.background:
            raise UsageError("--paper learns from the footage alone; leave out --background")
        if self.paper and self.online:
            raise UsageError("--paper fits all the frames at once; leave out --online")
        if self.paper and self.aligned:
            raise UsageError("--paper decides each camera's mask alone; leave out --aligned")
        if self.label != LABELS and not self.detector:
            raise UsageError("--label needs tracks that have labels; add --classify")
        start, end = cast(Any, (self.start, self.end))
        # Times of day may cross midnight, so only the footage can tell about those.
        is_comparable = type(start) is type(end) and type(start) in (int, timedelta)
        if is_comparable and start > end:
            raise UsageError("--start comes after --end")

    @property
    def detector(self) -> str | None:
        """The model that labels the tracks, if they are to have labels."""
        return self.classifier or (USUAL_CLASSIFIER if self.classify else None)

    def from_anywhere(self) -> Settings:
        """With absolute paths, for a worker that has a working directory of its own."""
        paths = {name: [one.absolute() for one in getattr(self, name)] for name in _PATH_SETTINGS}
        changes: dict[str, Any] = {**paths, "weights": self.weights and self.weights.absolute()}
        if self.classifier and Path(self.classifier).is_dir():
            changes["classifier"] = Path(self.classifier).absolute()
        return self.updated(changes)

    def without_questions(self) -> Settings:
        return replace(self, **{name: getattr(Settings, name) for name in QUESTIONS})

    def usual_rest(self, rate: SupportsFloat) -> float:
        """The default of `absorb_after`, for selected frames that come at this rate."""
        source_rate = float(rate) * self.step
        return USUAL_REST * (TIME_LAPSE_RATE / source_rate if source_rate < 1 else 1)

    def updated(self, changes: Mapping[str, Any]) -> Settings:
        """A copy with `changes`, whose keys and values may be spelt as on the command line."""
        return replace(self, **parse_settings(changes))

    def as_json(self) -> dict[str, Any]:
        """Plain values that `updated` turns back into these settings."""
        return {setting.name: _plain(getattr(self, setting.name)) for setting in fields(self)}


_PARSERS = {setting.name: setting.metadata["parse"] for setting in fields(Settings)}
SETTING_NAMES = tuple(_PARSERS)


def for_camera[Value](given: Sequence[Value], index: int) -> Value | None:
    return given[index % len(given)] if given else None


def check_per_camera(option: str, given: Sized, count: int, may_be_shared: bool) -> None:
    if len(given) not in (0, count) and not (may_be_shared and len(given) == 1):
        raise UsageError(
            f"give {option} once per camera, in the cameras' order: "
            f"got {len(given)} for {count} camera{'s' * (count > 1)}"
        )


def option_name(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def parse_setting(name: str, value: Any) -> Any:
    try:
        return _PARSERS[name](value)
    except ValueError as error:
        raise UsageError(f"{option_name(name)} {_shown(value)}: {error}") from None


def parse_settings(
    table: Mapping[str, Any], source: Path | None = None, other_keys: Iterable[str] = ()
) -> dict[str, Any]:
    """Check a table of settings, and return it under the field names.

    `source` is the file that the table came from: messages name it, and relative paths
    start from its folder. `other_keys` are those that the caller has already taken out.
    """
    prefix = f"{source}: " if source else ""
    parsed = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in _PARSERS:
            spellings = [known.replace("_", "-") if "-" in key else known for known in _PARSERS]
            hint = values.did_you_mean(key, [*spellings, *other_keys])
            raise UsageError(f"{prefix}unknown setting '{key}'; {hint}")
        try:
            parsed[name] = parse_setting(name, value)
        except UsageError as error:
            raise UsageError(f"{prefix}{error}") from None
        if source and name in _PATH_SETTINGS:
            parsed[name] = tuple(
                source.parent / one if isinstance(one, Path) else one for one in parsed[name]
            )
        if source and isinstance(parsed[name], Path):
            parsed[name] = source.parent / parsed[name]
        if source and name == "classifier" and (folder := source.parent / str(value)).is_dir():
            parsed[name] = str(folder)
    return parsed


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{path}: not valid UTF-8 TOML: {error}") from None


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(_shown, value))
    return "(an array)" if getattr(value, "ndim", 0) else public_address(str(value)) or "''"


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Timecode | TimeOfDay):
        return str(value)
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    return str(value) if isinstance(value, Path | values.Rectangle | values.Length) else value
