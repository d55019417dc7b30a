"""Labels that were found before, in the user's cache, so that a second query takes seconds."""

import dbm.sqlite3
import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from niidmsl_cli.tracking.records import Crop


def cache_file() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "niidmsl/labels.sqlite")


class LabelMemory:
    """It holds only digests of pictures. If it cannot be used, they are looked at again."""

    def __init__(self, model: str) -> None:
        files = sorted(Path(model).glob("*")) if Path(model).is_dir() else []
        stamps = [(one.name, one.stat().st_size, one.stat().st_mtime_ns) for one in files]
        self._model = version("niidmsl"), model, stamps

    def recall(self, crops: Sequence[Crop]) -> str | None:
        with suppress(OSError, RuntimeError), dbm.sqlite3.open(cache_file(), "w") as known:
            return known.get(self._key(crops), b"").decode(errors="replace") or None
        return None

    def remember(self, crops: Sequence[Crop], label: str) -> None:
        with suppress(OSError, RuntimeError):
            cache_file().parent.mkdir(0o700, parents=True, exist_ok=True)
            with dbm.sqlite3.open(cache_file(), "c") as known:
                known[self._key(crops)] = label

    def _key(self, crops: Sequence[Crop]) -> bytes:
        pictures = [(tuple(one.box), one.jpeg) for one in crops]
        return hashlib.sha256(ascii((self._model, pictures)).encode()).digest()
