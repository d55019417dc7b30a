"""A job from its inputs to its published folder."""

import functools
import importlib
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from niidmsl_cli.masks.network.weights import weights_digest
from niidmsl_cli.options.settings import Settings
from niidmsl_cli.pipeline.aligned import check_aligned
from niidmsl_cli.pipeline.cameras import Camera, open_cameras
from niidmsl_cli.pipeline.job import (
    INDEX_FILE,
    JOB_FILES,
    REPORT_FILE,
    Job,
    JobResult,
    default_out,
    file_patterns,
)
from niidmsl_cli.pipeline.matching import starting_models
from niidmsl_cli.pipeline.sample import read_samples
from niidmsl_cli.pipeline.staging import OutputFolder
from niidmsl_cli.runtime.interrupts import interrupts_held
from niidmsl_cli.runtime.progress import Progress, silent
from niidmsl_cli.runtime.resources import release_free_memory
from niidmsl_cli.scene import methods
from niidmsl_cli.scene.storage.archive import load_model, save_model
from niidmsl_cli.scene.types import CameraModel, Model
lazy from niidmsl_cli.index.writer import IndexWriter
lazy from niidmsl_cli.outputs.report.page import write_report_html
lazy from niidmsl_cli.outputs.report.summary import (
    JobReport,
    ModelReport,
    write_events,
    write_report_json,
)
lazy from niidmsl_cli.outputs.tables import LiveEventTable
lazy from niidmsl_cli.pipeline.streaming import CameraRun, log_stages, stream_cameras

logger = logging.getLogger(__name__)


def run_job(
    job: Job, progress: Progress = silent, watch: Callable[[CameraRun], None] = lambda run: None
) -> JobResult:
    """Do a job. A failure raises NiidmslError and leaves the output folder as it was.

    `watch` is shown each camera's run before it starts, and may add sinks to it.
    """
    job_log = _JobLog()
    settings = job.settings
    with ExitStack() as resources:
        with job_log.timed("open"):
            saved = load_model(job.model) if job.model else None
            settings = replace(settings, scale=settings.scale or (saved.scale if saved else 1))
            settings = replace(settings, aligned=settings.aligned and len(job.inputs) > 1)
            network = weights_digest(settings.weights)
            cameras = open_cameras(job, settings, resources)
            if settings.aligned:
                check_aligned(cameras)
            folder = OutputFolder(
                job.out or default_out(cameras[0].name),
                overwrite=job.overwrite,
                inputs=job.input_paths(),
            )
            names = [camera.name for camera in cameras]
            resources.enter_context(folder).expect(file_patterns(settings.write, names))
        job_log.warn([warning for camera in cameras for warning in camera.warnings])
        is_live = any(camera.is_live for camera in cameras)
        reads_ahead = not (saved or is_live or settings.online)
        if reads_ahead:
            models = list(_learn(cameras, settings, progress, job_log))
            release_free_memory()
        else:
            models = starting_models(saved, cameras)

        stop = threading.Event()
        if is_live:
            stop = resources.enter_context(interrupts_held())
            folder.write_in_place()
        with job_log.timed("stream"):
            index = IndexWriter(folder.path / INDEX_FILE, settings, is_live)
            resources.callback(index.close)
            runs = [
                CameraRun(camera, models.pop(0), folder.path, index, reads_ahead)
                for camera in cameras
            ]
            del saved
            for run in runs:
                watch(run)
            if is_live and "events" in settings.write:
                _write_events_as_they_end(folder.path, runs, resources)
            stages = stream_cameras(runs, settings.threads, progress, stop)
        log_stages(stages, job_log.processor_seconds)
        job_log.warn([warning for run in runs for warning in run.warnings])

        interrupted = stop.is_set()
        partial = any(camera.is_damaged for camera in cameras)
        status = "interrupted" if interrupted else "partial" if partial else "complete"
        levels = [camera.format.levels for camera in cameras]
        release_free_memory()
        model = Model([run.separator.model() for run in runs], settings.scale or 1, levels, network)
        summary = _summarise(job, settings, model, runs, status, job_log)
        outputs = set(settings.write) - ({"events"} if is_live else set())
        _write_job_files(folder.path, outputs, model, summary, job_log)
    return JobResult(folder.out, summary.to_json(), partial, interrupted)


class _JobLog:
    """A job's timings and warnings. Each warning is logged once, as soon as it is known."""

    def __init__(self) -> None:
        self.timings: dict[str, float] = {}
        self.warnings: list[str] = []
        self._logged: set[str] = set()
        self._started, self._used = time.perf_counter(), time.process_time()

    @property
    def processor_seconds(self) -> float:
        return time.process_time() - self._used

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        started, used = time.perf_counter(), time.process_time()
        yield
        now = time.perf_counter()
        self.timings.pop("total", None)
        self.timings |= {stage: round(now - started, 3), "total": round(now - self._started, 3)}
        used = time.process_time() - used
        logger.debug("%s: %.2f s, using %.2f s of processor time", stage, now - started, used)

    def warn(self, warnings: Sequence[str]) -> None:
        """The last call gives the report's list, since counts in earlier ones may have grown."""
        self.warnings = list(dict.fromkeys(warnings))
        for warning in self.warnings:
            if warning not in self._logged:
                self._logged.add(warning)
                logger.warning("%s", warning)


def _learn(
    cameras: Sequence[Camera], settings: Settings, progress: Progress, job_log: _JobLog
) -> Sequence[CameraModel]:
    def load_code() -> None:
        methods.warm_up(settings)
        importlib.import_module("niidmsl_cli.pipeline.streaming")

    with job_log.timed("sample"):
        samples = read_samples(cameras, settings, progress, meanwhile=load_code)
    with job_log.timed("fit"):
        return methods.learn(samples, settings, progress)


def _summarise(
    job: Job,
    settings: Settings,
    model: Model,
    runs: Sequence[CameraRun],
    status: str,
    job_log: _JobLog,
) -> JobReport:
    return JobReport(
        "apply" if job.model else {"channels": "rgb", "cameras": "bgsub"}[settings.views],
        settings.as_json(),
        job_log.timings,
        job_log.warnings,
        ModelReport.of_model(model, [run.camera.format for run in runs]),
        [run.summary() for run in runs],
        {"status": status, "network": model.network},
    )


def _write_events_as_they_end(
    folder: Path, runs: Sequence[CameraRun], resources: ExitStack
) -> None:
    table = resources.enter_context(closing(LiveEventTable(folder / JOB_FILES["events"])))
    for run in runs:
        run.events.listeners.append(functools.partial(table.listen, run.camera.name))


def _write_job_files(
    folder: Path, outputs: set[str], model: Model, summary: JobReport, job_log: _JobLog
) -> None:
    writers: dict[str, Callable[[Path], None]] = {
        "events": lambda path: write_events(path, summary.cameras),
        "model": lambda path: save_model(path, model),
        "report": lambda path: write_report_html(path, summary),
    }
    with job_log.timed("report"):
        for output, write in writers.items():
            if output in outputs:
                write(folder / JOB_FILES[output])
    write_report_json(folder / REPORT_FILE, summary)
