"""A job from its inputs to its published folder."""

import functools
import importlib
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from niidmsl_cli.errors import InputError
from niidmsl_cli.masks.network.weights import weights_digest
from niidmsl_cli.options.output_files import OUTPUT_FILES
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.pipeline.aligned import check_aligned
from niidmsl_cli.pipeline.cameras import Camera, open_cameras
from niidmsl_cli.pipeline.job import (
    INDEX_FILE,
    JOB_FILES,
    Job,
    JobResult,
    default_out,
    file_patterns,
)
from niidmsl_cli.pipeline.job_log import JobLog
from niidmsl_cli.pipeline.matching import starting_models
from niidmsl_cli.pipeline.sample import read_samples
from niidmsl_cli.pipeline.staging import OutputFolder
from niidmsl_cli.runtime.interrupts import interrupts_held
from niidmsl_cli.runtime.progress import Progress, silent
from niidmsl_cli.runtime.resources import release_free_memory
from niidmsl_cli.scene import methods
from niidmsl_cli.scene.storage.archive import load_model, save_model
from niidmsl_cli.scene.types import CameraModel, Model
lazy from niidmsl_cli.events.answer import Answer
lazy from niidmsl_cli.events.selection import Selection
lazy from niidmsl_cli.index.reader import Index
lazy from niidmsl_cli.index.writer import IndexWriter
lazy from niidmsl_cli.labels.labeller import Labeller
lazy from niidmsl_cli.outputs.report.summary import CameraReport, JobReport, ModelReport
lazy from niidmsl_cli.outputs.tables import LiveEventTable
lazy from niidmsl_cli.pipeline.answering import (
    ask,
    write_camera_tables,
    write_camera_videos,
    write_job_files,
)
lazy from niidmsl_cli.pipeline.streaming import CameraRun, log_stages, stream_cameras

type Watch = Callable[[CameraRun], None]


@dataclass
class OpenJob:
    """A job whose inputs are open and checked, with the settings that those imply."""

    job: Job
    settings: Settings
    cameras: list[Camera]
    saved: Model | None
    network: str
    log: JobLog
    known_warnings: set[str]  # of the footage, before any of it was separated
    labeller: Labeller | None

    @property
    def out(self) -> Path:
        return self.job.out or default_out(self.cameras[0].name)

    def folder(
        self, resources: ExitStack, resumes: bool = False, keeps_work: bool = False
    ) -> OutputFolder:
        """Its results are published when `resources` closes without a failure."""
        overwrite, inputs = self.job.overwrite or resumes, self.job.input_paths()
        folder = OutputFolder(self.out, overwrite=overwrite, inputs=inputs, keeps_work=keeps_work)
        resources.enter_context(folder)
        folder.expect(file_patterns(self.settings, [camera.name for camera in self.cameras]))
        self.log.warn([warning for camera in self.cameras for warning in camera.warnings])
        return folder


def open_job(job: Job, resources: ExitStack) -> OpenJob:
    job_log, settings = JobLog(), job.settings
    with job_log.timed("open"):
        saved = load_model(job.model) if job.model else None
        settings = replace(settings, scale=settings.scale or (saved.scale if saved else 1))
        settings = replace(settings, aligned=settings.aligned and len(job.inputs) > 1)
        is_live = any(isinstance(given, str) for given in job.inputs)
        settings, notes = _with_what_a_synopsis_needs(settings, is_live)
        network = weights_digest(settings.weights)
        cameras = open_cameras(job, settings, resources)
        if settings.aligned:
            check_aligned(cameras)
        cameras[0].notes += notes
        labeller = None
        if settings.detector:
            labeller = Labeller(settings.detector, settings.threads)
            labeller.load()  # a model that cannot be had is refused before the work
    known = {warning for camera in cameras for warning in camera.footage.warnings}
    return OpenJob(job, settings, cameras, saved, network, job_log, known, labeller)


def _with_what_a_synopsis_needs(settings: Settings, is_live: bool) -> tuple[Settings, list[str]]:
    if "synopsis" not in settings.write:
        return settings, []
    if not is_live:
        return replace(settings, write=(*settings.write, "masks")), []
    others = tuple(name for name in settings.write if name != "synopsis")
    return replace(settings, write=others), ["a stream cannot be read again, so it has no synopsis"]


def answer_camera(
    opened: OpenJob, index: IndexWriter, number: int, folder: Path, progress: Progress
) -> Answer:
    """Put the job's questions to the records that it has stored, and write that camera's tables."""
    camera, settings = opened.cameras[number], opened.settings
    stored, labels = Index(index.path, index.is_live).cameras[number], {}
    if opened.labeller:
        labels = opened.labeller.labels(stored, stored.labels(), progress)
        index.add_labels(stored.number, labels)
    answer = Answer(stored, ask(stored, settings, camera.layout, labels, Selection()))
    outputs = set(settings.write) - ({"boxes"} if camera.is_live else set())
    write_camera_tables(folder / camera.name, answer, outputs)
    return answer


def write_videos(
    camera: Camera, answer: Answer, outputs: set[str], folder: Path, progress: Progress
) -> None:
    """Those of `outputs` that the job asks for."""
    place, wanted = folder / camera.name, outputs.intersection(camera.settings.write)
    masks = place / OUTPUT_FILES["masks"].place
    camera.losses += write_camera_videos(place, answer, wanted, camera.source, masks, progress)


def run_job(job: Job, progress: Progress = silent, watch: Watch | None = None) -> JobResult:
    """Do a job in one pass. A failure raises NiidmslError and leaves the output folder as it was.

    `watch` is shown each camera's run before it starts, and may add sinks to it.
    """
    with ExitStack() as resources:
        opened = open_job(job, resources)
        return run_pass(opened, opened.folder(resources), resources, progress, watch)


def run_pass(
    opened: OpenJob,
    folder: OutputFolder,
    resources: ExitStack,
    progress: Progress,
    watch: Watch | None,
) -> JobResult:
    settings, cameras, job_log = opened.settings, opened.cameras, opened.log
    is_live = any(camera.is_live for camera in cameras)
    reads_ahead = not (opened.saved or is_live or settings.online)
    if reads_ahead:
        models = list(learn(cameras, settings, progress, job_log))
        release_free_memory()
    else:
        models = starting_models(opened.saved, cameras)

    stop = threading.Event()
    if is_live:
        stop = resources.enter_context(interrupts_held())
        folder.write_in_place()
    with job_log.timed("stream"):
        index = IndexWriter(folder.path / INDEX_FILE, settings, is_live)
        resources.callback(index.close)
        runs = [
            CameraRun(camera, models.pop(0), folder.path, index, reads_ahead) for camera in cameras
        ]
        opened.saved = None
        if watch:
            for run in runs:
                watch(run)
        if is_live and "events" in settings.write:
            _write_events_as_they_end(folder.path, runs, resources)
        stages = stream_cameras(runs, settings.threads, progress, stop)
    log_stages(stages, job_log.processor_seconds)
    release_free_memory()
    with job_log.timed("query"):
        for number, run in enumerate(runs):
            try:
                run.answer = answer_camera(opened, index, number, folder.path, progress)
            except InputError, IndexError:
                if not index.failure:  # which a stream has warned of
                    raise
            if run.answer and run.camera.is_live:  # those that were told, and that have clips
                run.answer.events = run.answer.labelled(run.events.events)
            elif run.answer:
                write_videos(run.camera, run.answer, {"clips", "synopsis"}, folder.path, progress)
    job_log.warn([warning for run in runs for warning in run.warnings])
    adapted, reports = [run.separator.model() for run in runs], [run.summary() for run in runs]
    return conclude(opened, folder, adapted, reports, stop.is_set())


def conclude(
    opened: OpenJob,
    folder: OutputFolder,
    models: Sequence[CameraModel],
    reports: Sequence[CameraReport],
    interrupted: bool = False,
) -> JobResult:
    """Write the files that describe the whole job."""
    settings, cameras, job_log = opened.settings, opened.cameras, opened.log
    partial = any(camera.is_damaged for camera in cameras)
    status = "interrupted" if interrupted else "partial" if partial else "complete"
    formats = [camera.format for camera in cameras]
    model = Model(models, settings.scale or 1, [one.levels for one in formats], opened.network)
    summary = JobReport(
        "apply" if opened.job.model else {"channels": "rgb", "cameras": "bgsub"}[settings.views],
        settings.as_json(),
        job_log.timings,
        job_log.warnings,
        ModelReport.of_model(model, formats),
        reports,
        {"status": status, "network": model.network},
    )
    if "model" in settings.write:
        save_model(folder.path / JOB_FILES["model"], model)
    is_written = any(camera.is_live for camera in cameras) and not settings.detector
    outputs = set(settings.write) - ({"events"} if is_written else set())
    write_job_files(folder.path, outputs, summary, job_log)
    return JobResult(folder.out, summary.to_json(), partial, interrupted)


def learn(
    cameras: Sequence[Camera], settings: Settings, progress: Progress, job_log: JobLog
) -> Sequence[CameraModel]:
    def load_code() -> None:
        methods.warm_up(settings)
        importlib.import_module("niidmsl_cli.pipeline.streaming")

    with job_log.timed("sample"):
        samples = read_samples(cameras, settings, progress, meanwhile=load_code)
    with job_log.timed("fit"):
        return methods.learn(samples, settings, progress)


def _write_events_as_they_end(
    folder: Path, runs: Sequence[CameraRun], resources: ExitStack
) -> None:
    table = resources.enter_context(closing(LiveEventTable(folder / JOB_FILES["events"])))
    for run in runs:
        run.events.listeners.append(functools.partial(table.listen, run.camera.name))
