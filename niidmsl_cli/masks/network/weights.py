"""The file that holds the network's weights."""

import hashlib
from pathlib import Path

from niidmsl_cli.errors import InputError

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.npz")


def read_weights(path: Path | None) -> bytes:
    """By default, those in the package."""
    try:
        return (path or SHIPPED_WEIGHTS).read_bytes()
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from error


def weights_digest(path: Path | None) -> str:
    """What tells results of different weights apart: the start of the file's SHA-256."""
    return hashlib.sha256(read_weights(path)).hexdigest()[:16]
