"""The one place that says how kernels are compiled and cached."""

import contextlib
import hashlib
import inspect
import logging
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, codegen, extending, runtime

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger(__name__)

# Everything that lets loops vectorise, but not "no NaNs": NaN marks a missing entry.
FAST_MATH = ("nsz", "arcp", "contract", "afn", "reassoc")
_PACKAGE = Path(__file__).parent
_INSTALLED_ROOT = _PACKAGE / "__pycache__"
_SECONDS_TO_LOCK = 10


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache until any of our sources changes."""
    options: Any = {"fastmath": set(FAST_MATH), "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(nogil=True, **options)(function)
    dispatcher._cache = _KernelCache(function) if _cache_folder() else _NoCache()
    return cast(Function, dispatcher)


def subroutine(function: Function) -> Function:
    """For a function that only kernels call."""
    options: Any = {"fastmath": set(FAST_MATH), "error_model": "numpy", "no_cfunc_wrapper": True}
    options["no_cpython_wrapper"] = True
    return cast(Function, numba.njit(**options)(function))


# Callers leave out an intrinsic's first parameter, which Numba's annotations do not say.
intrinsic: Any = extending.intrinsic


def has_wide_vectors() -> bool:
    """Whether kernels are compiled for 512-bit registers."""
    features = vars(numba.config)["CPU_FEATURES"]
    return "+avx512bw" in (codegen.get_host_cpu_features() if features is None else features)


@cache
def _announce() -> None:
    log.info("Compiling kernels for this processor. They are cached for later runs.")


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
    sources = (path.read_bytes() for path in sorted(_PACKAGE.rglob("[!.]*.py")))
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
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator":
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

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # The public method first loads the whole compiler and SciPy, which adds 0.26 s to a
            # job. Cached code needs only the runtime.
            runtime.rtsys.initialize(target_context)
            if compiled := self._load_overload(sig, target_context):
                return compiled
        except Exception:  # unpickling a damaged file can raise anything
            with contextlib.suppress(OSError):
                for path in Path(self.cache_path).glob(f"{self._impl.filename_base}.*"):
                    path.unlink()
        _announce()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        from filelock import FileLock

        # Without the lock, two processes can give two signatures the same file.
        lock = FileLock(Path(self.cache_path, "lock"), _SECONDS_TO_LOCK)
        with contextlib.suppress(OSError, NotImplementedError), lock:
            super().save_overload(sig, data)


class _NoCache(caching.NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _announce()
