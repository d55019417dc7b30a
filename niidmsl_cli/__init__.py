"""Separate background from foreground in video, and fit multi-view data. See docs/api.md."""

# Lazily, so that the command line starts without the numeric libraries.
lazy from niidmsl_cli.api.runs import open_run
lazy from niidmsl_cli.api.subtract import subtract_background
lazy from niidmsl_cli.api.subtractor import Subtractor
lazy from niidmsl_cli.errors import NiidmslError
lazy from niidmsl_cli.matrices import fit_views

__all__ = ["NiidmslError", "Subtractor", "fit_views", "open_run", "subtract_background"]
