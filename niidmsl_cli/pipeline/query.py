"""A query from a finished run to a published folder of its own."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from niidmsl_cli.errors import InputError, OutputError
from niidmsl_cli.events.answer import Answer
from niidmsl_cli.index.reader import IndexedCamera
from niidmsl_cli.media.selection import TIME_TOLERANCE
from niidmsl_cli.media.source import Source
from niidmsl_cli.options.output_files import OUTPUT_FILES
from niidmsl_cli.options.settings import Settings, check_per_camera
from niidmsl_cli.outputs.report.summary import CameraReport, JobReport
from niidmsl_cli.pipeline.answering import (
    FROM_FOOTAGE,
    write_camera_tables,
    write_camera_videos,
    write_job_files,
)
from niidmsl_cli.pipeline.inquiry import Inquiry
from niidmsl_cli.pipeline.job import INDEX_FILE, JobResult, file_patterns
from niidmsl_cli.pipeline.job_log import JobLog
from niidmsl_cli.pipeline.staging import OutputFolder
from niidmsl_cli.runtime.progress import Progress
from niidmsl_cli.scene.types import Stretch
lazy from niidmsl_cli.pipeline.cameras import open_footage

type Paths = tuple[Path, ...]


def run_query(
    run: Path,
    out: Path | None,
    given: Mapping[str, Any],
    footage: Sequence[Paths],
    overwrite: bool,
    progress: Progress,
) -> JobResult:
    """`footage` says where each camera's is now, if it has moved."""
    log, real = JobLog(), Path(os.path.realpath(run))
    with ExitStack() as resources:
        with log.timed("open"):
            inquiry = Inquiry(run, given)
            settings, cameras, warnings = inquiry.settings, inquiry.cameras, inquiry.warnings
            check_per_camera("--footage", footage, len(cameras), may_be_shared=False)
            out = out or Path(f"{real.name}_query")
            if Path(os.path.realpath(out)) == real:
                raise OutputError(f"{out} is the run itself; choose another folder with -o")
            sources = {
                camera: _reopen(camera, footage[n] if footage else None, settings, resources)
                for n, camera in enumerate(cameras)
                if set(FROM_FOOTAGE) & set(settings.write)
            }
            inputs = [run / INDEX_FILE, *given.get("zones", ())]
            folder = resources.enter_context(OutputFolder(out, overwrite=overwrite, inputs=inputs))
            folder.expect(file_patterns(settings, [camera.name for camera in cameras]))
            log.warn(warnings)
        reports, losses = [], []
        with log.timed("query"):
            for camera in cameras:
                answer, place = (
                    Answer(camera, inquiry.question(camera, progress)),
                    folder.path / camera.name,
                )
                write_camera_tables(place, answer, settings.write)
                if source := sources.get(camera):
                    masks = run / camera.name / OUTPUT_FILES["masks"].place
                    lost = write_camera_videos(
                        place, answer, settings.write, source, masks, progress
                    )
                    losses += [f"{source.label}: {loss}" for loss in lost]
                    warnings += _without_masks(masks, settings)
                reports.append(_described(answer))
        log.warn(warnings + losses)
        details = {"status": "partial" if losses else "complete", "run": str(run)}
        summary = JobReport(
            "query", settings.as_json(), log.timings, log.warnings, None, reports, details
        )
        write_job_files(folder.path, settings.write, summary, log)
    return JobResult(out, summary.to_json(), bool(losses))


def _reopen(
    camera: IndexedCamera, moved: Paths | None, settings: Settings, resources: ExitStack
) -> Source:
    wanted = ", ".join(name for name in FROM_FOOTAGE if name in settings.write)
    if not (paths := moved or camera.inputs):
        raise InputError(
            f"{camera.name}: --write {wanted} needs the footage, and the run was of a stream or "
            "an array; give a file of it with --footage"
        )
    if gone := next((path for path in paths if not path.exists()), None):
        cause = "no such file or folder" if moved else "the footage has moved"
        raise InputError(f"{gone}: {cause}; give its place with --footage, or leave out {wanted}")
    given = paths[0] if len(paths) == 1 else paths
    source = resources.enter_context(open_footage(given, settings, camera.number - 1))
    assert isinstance(source, Source)
    numbers, times = camera.moments()
    positions = source.numbers.searchsorted(numbers).clip(max=len(source.numbers) - 1)
    clocks = {one.clock.start for one in (source, camera)} - {None}
    if not (
        source.format.shape == camera.format.shape
        and np.array_equal(source.numbers[positions], numbers)
        and np.allclose(source.times[positions], times, 0, TIME_TOLERANCE)
        and (len(clocks) < 2 or not camera.inputs)
    ):
        raise InputError(
            f"{source.label}: is no longer the footage of this run, as its frames or times differ; "
            f"give that with --footage, or leave out {wanted}"
        )
    return source


def _without_masks(masks: Path, settings: Settings) -> list[str]:
    is_missed = not masks.is_file() and {"overlay", "synopsis"} & set(settings.write)
    return [f"{masks} is missing, so videos show boxes in place of outlines"] if is_missed else []


def _described(answer: Answer) -> CameraReport:
    camera, stretches = answer.camera, list[Stretch]()
    for shot in answer.coverage.shots:
        is_same = stretches and stretches[-1].scene == shot.scene
        first = stretches.pop().first_frame if is_same else shot.start.frame
        stretches.append(Stretch(first, shot.end.frame, shot.scene))
    ends = (stretches[0].first_frame, stretches[-1].last_frame) if stretches else (None, None)
    return CameraReport(
        camera.name,
        answer.frames,
        camera.format,
        answer.events,
        answer,
        details={"source": camera.source, "first_frame": ends[0], "last_frame": ends[1]},
        offset=camera.offset,
        clock=camera.clock,
        scenes=stretches,
    )
