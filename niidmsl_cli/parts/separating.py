"""The work on one part: learn from the footage before it, run in, and separate its frames."""

import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from niidmsl_cli.errors import InputError
from niidmsl_cli.index.writer import IndexWriter
from niidmsl_cli.media.images.stills import write_image
from niidmsl_cli.parts.glimpses import save_glimpses
from niidmsl_cli.parts.identity import digest, footage_digest
from niidmsl_cli.parts.notes import NOTES_FILE, SCENES_FILE, STILL_FILE, Notes, ScenePictures
from niidmsl_cli.parts.plan import Part, Share
from niidmsl_cli.parts.stitching.keepsakes import KEEPSAKES_FILE, Keepsakes
from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.pipeline.job import INDEX_FILE, JOB_FILES
from niidmsl_cli.pipeline.job_log import JobLog
from niidmsl_cli.pipeline.run import OpenJob, learn
from niidmsl_cli.pipeline.sample import past_only_model
from niidmsl_cli.pipeline.streaming import CameraRun, log_stages, stream_cameras
from niidmsl_cli.runtime.progress import Progress
from niidmsl_cli.runtime.resources import release_free_memory
from niidmsl_cli.scene.engine.timeline import UNUSABLE
from niidmsl_cli.scene.storage.archive import save_model
from niidmsl_cli.scene.types import CameraModel, Model

# These need the whole job's numbers of tracks or events, so they are made later.
_LATER = {
    "events",
    "model",
    "boxes",
    "tracks",
    "mot",
    "clips",
    "synopsis",
    "overlay",
    "mask-frames",
}
_FROM_MASKS = {"overlay", "mask-frames"}


@dataclass(frozen=True)
class Separating:
    part: Part

    @property
    def frames(self) -> int:
        return self.part.frames

    def key(self, cameras: Sequence[Camera]) -> str:
        described = []
        for share in self.part.shares:
            camera = cameras[share.camera]
            sensors = [(one.shape, one.channels, one.levels) for one in camera.format.sensors]
            described += [camera.name, camera.offset, sensors, footage_digest(camera, share.reach)]
        return digest(self.part, described)

    def do(self, opened: OpenJob, folder: Path, progress: Progress) -> None:
        shares, wanted = self.part.shares, set(opened.settings.write)
        written = (wanted - _LATER) | ({"masks"} if wanted & _FROM_MASKS else set())
        settings, log = replace(opened.settings.without_questions(), write=tuple(written)), JobLog()
        cameras = [replace(one.of(opened.cameras[one.camera]), settings=settings) for one in shares]
        models = _starting_models(cameras, progress, log)
        release_free_memory()
        notes = [Notes() for _ in shares]
        with log.timed("stream"), closing(IndexWriter(folder / INDEX_FILE, settings)) as index:
            runs = [
                CameraRun(camera, models.pop(0), folder, index, _reads_ahead(camera))
                for camera in cameras
            ]
            for run, own in zip(runs, notes, strict=True):
                (place := folder / run.camera.name).mkdir()
                run.sinks |= {"notes": own, "scenes": ScenePictures(place / SCENES_FILE)}
                run.run_in_sinks["places"] = Keepsakes(place / KEEPSAKES_FILE, run.factor)
            stages = stream_cameras(runs, settings.threads, progress, threading.Event())
        log_stages(stages, log.processor_seconds)
        for share, run, own in zip(shares, runs, notes, strict=True):
            self._leave(share, run, own, folder / run.camera.name, opened)

    def _leave(
        self, share: Share, run: CameraRun, notes: Notes, folder: Path, opened: OpenJob
    ) -> None:
        camera, separator = run.camera, run.separator
        first, last = camera.source.numbers[camera.selected[[camera.run_in, -1]]].tolist()
        notes.damaged, troubles = camera.source.troubles(first, last)
        notes.stretches = [
            (max(one.first_frame, first), one.last_frame, one.scene)
            for one in separator.stretches
            if one.last_frame >= first
        ]
        # The whole job names its unusable frames in one warning.
        notes.warnings = [
            *(one for one in troubles if one not in opened.known_warnings),
            *(one for one in separator.warnings if UNUSABLE not in one),
        ]
        notes.save(folder / NOTES_FILE)
        for path in list(folder.rglob("*")):
            is_other_frame = path.match("frame*.png") and not path.match(
                f"frame{notes.busiest_frame:06}_*"
            )
            is_empty = not notes.frames and path.suffix in (".mp4", ".mkv")
            if is_other_frame or is_empty or path.name == "background.png":
                path.unlink()
        if run.highlights and notes.frames:
            save_glimpses(folder, run.highlights, self.part.number)
        if share.is_last:
            write_image(folder / STILL_FILE, separator.still())
            model = Model([separator.model()], camera.settings.scale or 1, [camera.format.levels])
            save_model(folder / JOB_FILES["model"], model)


def _reads_ahead(camera: Camera) -> bool:
    return camera.studied is not None and len(camera.studied) > 1


def _starting_models(
    cameras: Sequence[Camera], progress: Progress, log: JobLog
) -> list[CameraModel]:
    """A camera starts from nothing if it has no past to learn from, or none that can be read."""
    learnt: dict[str, CameraModel] = {}
    if studious := list(filter(_reads_ahead, cameras)):
        with suppress(InputError):
            models = learn(studious, cameras[0].settings, progress, log)
            learnt = {camera.name: one for camera, one in zip(studious, models, strict=True)}
    return [learnt.get(camera.name) or past_only_model(camera) for camera in cameras]
