"""What a part says of one camera, beside its records and videos."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import cv2
import numpy as np

from niidmsl_cli.outputs.text import write_json
from niidmsl_cli.scene.recognition import THUMBNAIL_SIZE, Thumbnail
from niidmsl_cli.scene.types import Separation

NOTES_FILE, SCENES_FILE, STILL_FILE = "notes.json", "scenes.npz", "still.png"


@dataclass
class Notes:
    """It is a sink for the part's own frames."""

    frames: int = 0
    start_time: float = 0.0
    end_time: float = 0.0
    busiest_frame: int = 0
    busiest_share: float = -1.0
    stretches: list[tuple[int, int, int | None]] = field(default_factory=list)
    damaged: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, separation: Separation) -> None:
        frame, mask = separation.frame, separation.coarse_mask
        self.start_time, self.end_time = self.start_time if self.frames else frame.time, frame.time
        self.frames += 1
        if (share := cv2.countNonZero(mask) / mask.size) > self.busiest_share:
            self.busiest_frame, self.busiest_share = frame.number, share

    def close(self) -> None:
        pass

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Notes:
        return cls(**json.loads(path.read_bytes()))


class ScenePictures:
    """A sink that keeps a small picture of each scene, by which other parts recognise it."""

    def __init__(self, path: Path) -> None:
        self._path, self._pictures = path, dict[str, np.ndarray]()

    def add(self, separation: Separation) -> None:
        if separation.scene and (name := str(separation.scene)) not in self._pictures:
            ground = separation.coarse_background()
            self._pictures[name] = cv2.resize(ground, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)

    def close(self) -> None:
        np.savez(self._path, allow_pickle=False, **self._pictures)


def read_scenes(path: Path) -> dict[int, Thumbnail]:
    with np.load(path, allow_pickle=False) as pictures:
        return {
            int(name): Thumbnail(
                picture.reshape(*THUMBNAIL_SIZE[::-1], 3).transpose(2, 0, 1).astype(np.float32, "C")
            )
            for name, picture in pictures.items()
        }
