"""Separate background from foreground in video, and fit multi-view data. See docs/api.md."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from niidmsl_cli.api.runs import open_run
    from niidmsl_cli.api.subtract import subtract_background
    from niidmsl_cli.api.subtractor import Subtractor
    from niidmsl_cli.errors import NiidmslError
    from niidmsl_cli.matrices import fit_views

__all__ = ["NiidmslError", "Subtractor", "fit_views", "open_run", "subtract_background"]

# Imported on first use, so that the command line starts without the numeric libraries.
_HOMES = {
    "NiidmslError": "errors",
    "Subtractor": "api.subtractor",
    "fit_views": "matrices",
    "open_run": "api.runs",
    "subtract_background": "api.subtract",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
