"""What makes two runs the same job, so that one may carry on from the other."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from niidmsl_cli.errors import OutputError, UsageError
from niidmsl_cli.imaging.format import EIGHT_BIT
from niidmsl_cli.options.settings import QUESTIONS, option_name
from niidmsl_cli.parts.plan import Part
from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.pipeline.run import OpenJob

IDENTITY_FILE = "job.json"
_REMEDY = "choose another folder with -o, or start again with --overwrite"
_WITHOUT_EFFECT = ("threads", "timeout", "reconnect", "tls_verify", *QUESTIONS)


def digest(*values: Any) -> str:
    """Of bytes, arrays, and values that their `repr` describes."""
    whole = hashlib.sha256()
    for value in values:
        value = value.tobytes() if isinstance(value, np.ndarray) else value
        whole.update(
            hashlib.sha256(value if type(value) is bytes else ascii(value).encode()).digest()
        )
    return whole.hexdigest()[:24]


def footage_digest(camera: Camera, frames: slice) -> str:
    """Of the numbers and times of these selected frames. Their files may move, or grow."""
    positions, source = camera.selected[frames], camera.source
    return digest(source.numbers[positions], source.times[positions].round(6))


class Identity:
    def __init__(self, opened: OpenJob, parts: Sequence[Part]) -> None:
        self._out, self._cameras = opened.out, opened.cameras
        given = opened.settings
        self._settings = {
            name: value for name, value in given.as_json().items() if name not in _WITHOUT_EFFECT
        }
        self._settings |= {
            "weights": opened.network,
            "roi": [_content(one) if isinstance(one, Path) else str(one) for one in given.roi],
            "background": list(map(_content, given.background)),
            "truth": [path.name for path in opened.job.truths],
        }
        self._version = version("niidmsl")
        self._starts = list(map(_first_picture, self._cameras))
        # The last part is done again when there is more, so its frames may yet change.
        self._settled = dict.fromkeys(range(len(self._cameras)), 0)
        self._settled |= {one.camera: one.own.start for part in parts for one in part.shares}

    @property
    def digest(self) -> str:
        return digest(self._version, self._settings, self._starts)

    def text(self) -> str:
        cameras = [
            {
                "start": self._starts[index],
                "frames": len(camera.selected),
                "settled": self._settled[index],
                "times": footage_digest(camera, slice(self._settled[index])),
            }
            for index, camera in enumerate(self._cameras)
        ]
        described = {"version": self._version, "settings": self._settings, "cameras": cameras}
        return json.dumps(described, indent=2)

    def check_continues(self, path: Path) -> None:
        """Refuse, unless this job has the same settings and footage as the file's, or more."""
        try:
            refusal = self._difference(json.loads(path.read_bytes()))
        except ValueError, LookupError, TypeError, AttributeError:
            raise OutputError(f"{path}: is damaged; {_REMEDY}") from None
        if refusal:
            raise UsageError(f"{self._out}: cannot resume, as {refusal}; {_REMEDY}")

    def _difference(self, earlier: dict[str, Any]) -> str | None:
        if earlier["version"] != self._version:
            return f"niidmsl {earlier['version']} made it and this is {self._version}"
        settings = earlier["settings"]
        if settings["views"] != self._settings["views"]:
            return "another command made it"
        if len(earlier["cameras"]) != len(self._cameras):
            return "it has another number of cameras"
        for name, value in self._settings.items():
            if (before := settings[name]) != value:
                if name in ("weights", "roi", "background"):
                    return f"it was made with another {option_name(name)}"
                return f"it has {option_name(name)} {_shown(before)} and not {_shown(value)}"
        for camera, start, known in zip(
            self._cameras, self._starts, earlier["cameras"], strict=True
        ):
            if (
                known["start"] != start
                or known["frames"] > len(camera.selected)
                or known["times"] != footage_digest(camera, slice(known["settled"]))
            ):
                return f"{camera.footage.label} no longer starts with the frames that it has"
        return None


def _first_picture(camera: Camera) -> str:
    with camera.source.unreported(), closing(camera.source.read(camera.selected)) as frames:
        first = next(frames, None)
    if not first:
        return ""
    # Later files may show that the footage has colour, or that its levels are wider.
    is_deep = any(sensor.levels != EIGHT_BIT for sensor in camera.format.sensors)
    return digest(*(one.pixels() if is_deep else one.picture().y for one in first.sensors))


def _content(path: Path) -> str:
    """A folder or a video is known by its sizes."""
    if path.is_dir():
        return digest(sorted((one.name, one.stat().st_size) for one in path.iterdir()))
    with path.open("rb") as file:
        return digest(path.stat().st_size, file.read(2**24))


def _shown(value: Any) -> str:
    return "unset" if value in (None, []) else json.dumps(value).strip('[]"').replace('", "', ",")
