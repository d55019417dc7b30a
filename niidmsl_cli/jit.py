"""The one place that says how kernels are compiled and cached."""

import contextlib
import hashlib
import inspect
import logging
import os
import pickle
import stat
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, compiler, runtime, serialize

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger(__name__)

# Everything that lets loops vectorise, but not "no NaNs": NaN marks a missing entry.
FAST_MATH = ("nsz", "arcp", "contract", "afn", "reassoc")


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL.

    The cache notices edits to the kernel's file and to the files that it imports kernels from,
    but not to constants imported from elsewhere.
    """
    options: Any = {"fastmath": set(FAST_MATH), "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(nogil=True, **options)(function)
    dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


@cache
def _announce() -> None:
    log.info("Compiling kernels for this processor. They are cached for later runs.")


@cache
def _source_digest(module: str) -> bytes:
    """Covers this file, the module's, and those of the kernels and intrinsics that it imports."""
    modules = {__name__, module}
    for value in list(vars(sys.modules[module]).values()):
        if type(value).__module__.startswith("numba.") and hasattr(value, "__wrapped__"):
            modules.add(value.__wrapped__.__module__)
    sources = (Path(inspect.getfile(sys.modules[name])).read_bytes() for name in sorted(modules))
    return hashlib.sha256(b"".join(sources)).digest()


def _is_private(status: os.stat_result) -> bool:
    """Whether no other user can have written it. Windows keeps these folders per user."""
    return sys.platform == "win32" or (
        status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    )


def _user_folders() -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, "niidmsl")
    with contextlib.suppress(RuntimeError):  # no home folder
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "niidmsl")
    with contextlib.suppress(OSError):  # no temporary folder
        user = "" if sys.platform == "win32" else os.geteuid()
        yield Path(tempfile.gettempdir(), f"niidmsl-{user}")


@cache
def _private_folder() -> Path | None:
    """The first that is ours alone: a cached kernel is code that we run."""
    for folder in _user_folders():
        with contextlib.suppress(OSError):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            status = folder.lstat()
            if stat.S_ISDIR(status.st_mode) and _is_private(status) and os.access(folder, os.W_OK):
                return folder
    return None


class _KernelCache(caching.NullCache):
    """One file per kernel and signature, beside the source or else in a private folder.

    Numba's own cache needs a writable folder at import, fails on a full disk or a damaged file,
    shares an index between processes without a lock, and before a hit loads the whole compiler and
    SciPy, which takes longer than a short job.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._sources = _source_digest(function.__module__)
        self._beside_source = Path(inspect.getfile(function)).with_name("__pycache__")

    def _paths(self, signature: Any, codegen: Any) -> Iterator[Path]:
        key = f"{self._beside_source} {signature} {codegen.magic_tuple()}"
        key += f" {numba.__version__} {sys.version}"
        digest = hashlib.sha256(os.fsencode(key)).hexdigest()[:16]
        name = f"{self._function.__module__}.{self._function.__name__}-{digest}.kernel"
        if not os.environ.get("NUMBA_CACHE_DIR"):
            yield self._beside_source / name
        if folder := _private_folder():
            yield folder / name

    def _seal(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._sources + payload).digest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        for path in self._paths(sig, target_context.codegen()):
            with contextlib.suppress(OSError), path.open("rb") as file:
                trusted = path.parent == self._beside_source or _is_private(os.fstat(file.fileno()))
                seal, payload = file.read(hashlib.sha256().digest_size), file.read()
                if trusted and seal == self._seal(payload):
                    runtime.rtsys.initialize(target_context)
                    return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))
        _announce()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # holds addresses that are valid in this process only
            return
        payload = serialize.dumps(cres._reduce())
        for path in self._paths(sig, cres.codegen):
            draft = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
            try:
                path.parent.mkdir(exist_ok=True)
                draft.touch(0o644)
                draft.write_bytes(self._seal(payload) + payload)
                draft.replace(path)
                return
            except OSError:
                with contextlib.suppress(OSError):
                    draft.unlink()
