"""The program with short parts, so that a few minutes of footage have many joins."""

import importlib
import os

from niidmsl_cli.cli.main import main

SHORT_PARTS = {
    "niidmsl_cli.parts.plan:PART_SECONDS": 40.0,
    "niidmsl_cli.parts.plan:PART_FRAMES": 200,
    "niidmsl_cli.parts.plan:RUN_IN_SECONDS": 12.0,
    "niidmsl_cli.options.settings:USUAL_REST": 40.0,
}

if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as `main` does before NumPy is loaded
    for constant, value in SHORT_PARTS.items():
        module, name = constant.split(":")
        setattr(importlib.import_module(module), name, value)
    main()
