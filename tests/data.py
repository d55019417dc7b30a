"""Where the footage is. The public data sets are not part of the repository."""

import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]
SAMPLES = REPOSITORY / "sample_videos"
DATA = Path(os.environ.get("NIIDMSL_DATA") or REPOSITORY.parent / "shared" / "data")

needs_data = pytest.mark.usefixtures("public_data")
