"""Each output that `--write` can name, and the files that it makes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Output:
    files: tuple[str, ...]  # names or globs, within a camera's folder unless `is_of_job`
    is_default: bool = False
    is_of_job: bool = False
    is_from_records: bool = False  # so a query can make it

    @property
    def place(self) -> str:
        """The first file, or the folder that holds the files."""
        return self.files[0].partition("/")[0]


OUTPUT_FILES = {
    "report": Output(("report.html",), is_default=True, is_of_job=True, is_from_records=True),
    "events": Output(("events.csv",), is_default=True, is_of_job=True, is_from_records=True),
    "background": Output(("background.mp4", "background.png"), is_default=True),
    "foreground": Output(("foreground.mp4",), is_default=True),
    "masks": Output(("masks.mkv",), is_default=True),
    "components": Output(("components/frame[0-9]*component*.png",), is_default=True),
    "model": Output(("model.npz",), is_of_job=True),
    "mask-frames": Output(("masks/bin[0-9]*[0-9].png",)),
    "component-videos": Output(("components/*component[0-9]*.mp4",)),
    "probability": Output(("probability.mkv",)),
    "residual": Output(("residual.mp4",)),
    "overlay": Output(("overlay.mp4",), is_from_records=True),
    "boxes": Output(("boxes.csv",), is_from_records=True),
    "tracks": Output(("tracks.csv", "tracks.png", "tracks_scene*.png"), is_from_records=True),
    "mot": Output(("mot.txt",), is_from_records=True),
    "stacks": Output(("background.tif", "difference.tif", "labels.tif")),
    "clips": Output(("clips/event_[0-9]*.mp4",), is_from_records=True),
    "synopsis": Output(("synopsis.mp4", "synopsis.csv"), is_from_records=True),
}
# Zones and lines bring these, whatever `--write` names.
CROSSINGS_FILE, VISITS_FILE, COUNTS_FILE = ZONE_FILES = "crossings.csv", "visits.csv", "counts.csv"
