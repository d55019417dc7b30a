"""The names of the files that a job writes."""

import glob
from collections.abc import Sequence

from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.pipeline.job import JOB_FILES, REPORT_FILE

_CAMERA_FILES = {
    "background": ("background.mp4", "background.png"),
    "foreground": ("foreground.mp4",),
    "residual": ("residual.mp4",),
    "masks": ("masks.mkv",),
    "mask-frames": ("masks/bin[0-9]*[0-9].png",),
    "components": ("components/frame[0-9]*component*.png",),
    "component-videos": ("components/*component[0-9]*.mp4",),
    "overlay": ("overlay.mp4",),
    "boxes": ("boxes.csv",),
    "clips": ("clips/event_[0-9]*.mp4",),
}


def file_patterns(outputs: Sequence[str], cameras: Sequence[Camera]) -> list[str]:
    """Globs, within the output folder, for everything that these outputs may write."""
    return [
        REPORT_FILE,
        *(JOB_FILES[output] for output in outputs if output in JOB_FILES),
        *(
            f"{glob.escape(camera.name)}/{pattern}"
            for camera in cameras
            for output in outputs
            for pattern in _CAMERA_FILES.get(output, ())
        ),
    ]
