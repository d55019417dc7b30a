"""The program with short parts, so that a few minutes of footage have many joins."""

import os

from niidmsl_cli.cli.main import main
lazy from niidmsl_cli.parts import plan

SHORT_PARTS = {"PART_SECONDS": 40.0, "PART_FRAMES": 200, "RUN_IN_SECONDS": 12.0}

if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as `main` does before NumPy is loaded
    vars(plan).update(SHORT_PARTS)
    main()
