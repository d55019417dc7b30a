"""Where compiled kernels are kept, and how they are loaded."""

import contextlib
import hashlib
import inspect
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, runtime
lazy from filelock import FileLock

_PACKAGE = Path(__file__).parents[1]
_INSTALLED_ROOT = _PACKAGE / "__pycache__"
_SECONDS_TO_LOCK = 10


def cache_for(function: Callable[..., Any], on_miss: Callable[[], None]) -> Any:
    """It holds until any of our sources changes. `on_miss` may fill it."""
    result = _KernelCache(function) if _cache_folder() else _NoCache()
    result.on_miss = on_miss
    return result


def claim(task: str) -> bool:
    """Whether this is the first of the processes that share the cache to ask for a task."""
    if folder := _cache_folder():
        with contextlib.suppress(OSError):
            (folder / f"{task}.claim").touch(exist_ok=False)
            return True
    return False


def modules_with(text: bytes) -> Iterator[str]:
    for path in _sources():
        if text in path.read_bytes():
            yield ".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts)


def _sources() -> list[Path]:
    return sorted(_PACKAGE.rglob("[!.]*.py"))


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def _is_private(folder: Path) -> bool:
    """Whether no other user can have written to it. Windows keeps these folders per user."""
    status = folder.lstat()
    return sys.platform == "win32" or (
        status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    )


def _cache_roots() -> Iterator[Path]:
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    yield Path(chosen, "niidmsl") if chosen else _INSTALLED_ROOT
    with contextlib.suppress(RuntimeError):  # no home folder
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "niidmsl")
    with contextlib.suppress(OSError):  # no temporary folder
        user = "" if sys.platform == "win32" else os.geteuid()
        yield Path(tempfile.gettempdir(), f"niidmsl-{user}")


@cache
def _cache_folder() -> Path | None:
    """A folder for exactly these sources, since Numba watches only a kernel's own file.

    It lies in the first root that is ours alone: a cached kernel is code that we run.
    """
    install = _digest([bytes(_PACKAGE), os.fsencode(sys.prefix)])
    sources = (path.read_bytes() for path in _sources())
    version = _digest([numba.__version__.encode(), *sources])
    installed = _INSTALLED_ROOT / f"{install}-{version}"
    for root in _cache_roots():
        with contextlib.suppress(OSError):
            root.mkdir(0o755 if root == _INSTALLED_ROOT else 0o700, parents=True, exist_ok=True)
            if (root == _INSTALLED_ROOT or _is_private(root)) and os.access(root, os.W_OK):
                folder = root / installed.name
                if not folder.exists():
                    for outdated in set(root.glob(f"{install}-*")) - {folder}:
                        shutil.rmtree(outdated, ignore_errors=True)
                    folder.mkdir(exist_ok=True)
                    for file in installed.glob("*.nb[ic]"):  # compiled into a read-only image
                        shutil.copyfile(file, folder / file.name)
                return folder
    return installed if os.path.isdir(installed) else None  # noqa: PTH112


class _Locator:
    """Tells Numba where a kernel is cached."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._py_file = inspect.getfile(function)

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> _Locator:
        return cls(function)

    def get_cache_path(self) -> str:
        return str(_cache_folder())

    def ensure_cache_path(self) -> None:
        Path(self.get_cache_path()).mkdir(exist_ok=True)

    def get_source_stamp(self) -> str:
        return _digest([Path(self._py_file).read_bytes()])

    def get_disambiguator(self) -> str:
        place = f"{self._function.__module__}:{self._function.__code__.co_firstlineno}"
        return _digest([place.encode()])


class _LocatedResults(caching.CompileResultCacheImpl):
    _locator_classes: Any = (_Locator,)


class _KernelCache(caching.FunctionCache):
    """Numba's cache, made to survive damaged files, a full disk and processes that race."""

    _impl_class: Any = _LocatedResults
    on_miss: Callable[[], None]

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if not (compiled := self._load(sig, target_context)):
            self.on_miss()
        return compiled or self._load(sig, target_context)

    def _load(self, sig: Any, target_context: Any) -> Any:
        try:
            # The public method first loads the whole compiler and SciPy, which adds 0.26 s to a
            # job. Cached code needs only the runtime.
            runtime.rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with contextlib.suppress(OSError):
                for path in Path(self.cache_path).glob(f"{self._impl.filename_base}.*"):
                    path.unlink()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        # Without the lock, two processes can give two signatures the same file.
        lock = FileLock(Path(self.cache_path, "lock"), _SECONDS_TO_LOCK)
        with contextlib.suppress(OSError, NotImplementedError), lock:
            super().save_overload(sig, data)


class _NoCache(caching.NullCache):
    on_miss: Callable[[], None]

    def load_overload(self, sig: Any, target_context: Any) -> None:
        self.on_miss()
