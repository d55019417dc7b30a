"""The one place that says how kernels are compiled.

When one is missing from the cache, all are compiled, on several processes. A kernel's annotations
say for which types, so its arrays are those of `arrays.py`.
"""

import contextlib
import importlib
import inspect
import itertools
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, cast, get_args, get_origin

import numba
import numpy as np
from numba import types
from numba.core import codegen, extending

from niidmsl_cli.kernels import cache
from niidmsl_cli.runtime.resources import available_cores

log = logging.getLogger(__name__)

# Everything that lets loops vectorise, but not "no NaNs": NaN marks a missing entry.
FAST_MATH = ("nsz", "arcp", "contract", "afn", "reassoc")
_OPTIONS: Any = {"fastmath": set(FAST_MATH), "error_model": "numpy", "no_cfunc_wrapper": True}
# Each process spends a second on starting, and the largest kernel takes two.
MOST_PROCESSES = 4

# Callers leave out an intrinsic's first parameter, which Numba's annotations do not say.
intrinsic: Any = extending.intrinsic

_kernels: list[Any] = []
_has_missed = threading.Event()


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function that Python calls. It releases the GIL, and is cached."""
    dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = cache.cache_for(function, _on_miss)
    _kernels.append(dispatcher)
    return cast(Function, dispatcher)


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function that only kernels call."""
    return extending.register_jitable(**_OPTIONS)(function)


def has_wide_vectors() -> bool:
    """Whether kernels are compiled for 512-bit registers."""
    features = vars(numba.config)["CPU_FEATURES"]
    return "+avx512bw" in (codegen.get_host_cpu_features() if features is None else features)


def all_kernels() -> list[Any]:
    """The solver's come first, because they take longest to compile."""
    for module in sorted(cache.modules_with(b"\n@kernel"), reverse=True):
        importlib.import_module(module)
    return sorted(_kernels, key=lambda one: one.py_func.__module__, reverse=True)


def signatures(dispatcher: Any) -> Iterator[tuple[Any, ...]]:
    parameters = inspect.signature(dispatcher.py_func).parameters.values()
    return itertools.product(*(_numba_types(one.annotation) for one in parameters))


def compile_share() -> None:
    """Compile the kernels that no other process has begun."""
    _has_missed.set()
    for dispatcher in all_kernels():
        if cache.claim(f"{dispatcher.py_func.__module__}.{dispatcher.__name__}"):
            for signature in signatures(dispatcher):
                dispatcher.compile(signature)


def _numba_types(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return [
            types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", is_read_only)
            for dtype, dimensions, is_read_only in get_args(annotation)[1:]
        ]
    if issubclass(annotation, tuple):
        fields = itertools.product(*map(_numba_types, annotation.__annotations__.values()))
        return [types.BaseTuple.from_types(one, annotation) for one in fields]
    return [numba.from_dtype(np.dtype(annotation))]


def _on_miss() -> None:
    if _has_missed.is_set():
        return
    _has_missed.set()
    log.info("Compiling kernels for this processor. They are cached for later runs.")
    if cache.claim("all"):
        with _helpers(min(available_cores(), MOST_PROCESSES) - 1):
            compile_share()


@contextlib.contextmanager
def _helpers(count: int) -> Iterator[None]:
    """Whatever a helper fails to compile is compiled here, when it is first called."""
    program = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as j; j.compile_share()"
    command = [sys.executable, "-P", "-c", program, *map(str, sys.path)]
    helpers = []
    try:
        with contextlib.suppress(OSError), Path(os.devnull).open("r+b") as nowhere:
            for _ in range(count if sys.executable and not hasattr(sys, "frozen") else 0):
                streams: Any = dict.fromkeys(("stdin", "stdout", "stderr"), nowhere)
                helpers.append(subprocess.Popen(command, **streams))
        yield
        for helper in helpers:
            helper.wait()
    finally:
        for helper in helpers:
            helper.kill()
            helper.wait()
