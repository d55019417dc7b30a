"""The libraries' own complaints, which repeat failures that we report in one line."""

import logging
import os
import warnings

_DISCARD = logging.NullHandler()


def silence_libraries() -> None:
    """For our own processes, before they import OpenCV. A host program keeps its settings."""
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    logging.getLogger("tifffile").addHandler(_DISCARD)
    warnings.filterwarnings("ignore", "Unverified HTTPS request")  # as --no-tls-verify asks
