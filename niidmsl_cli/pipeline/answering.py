"""From a camera's index to its answer and its files, for a first run and a query alike."""

from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from niidmsl_cli.events.answer import Answer, Question
from niidmsl_cli.events.layout import Layout
from niidmsl_cli.events.paths import Calibration
from niidmsl_cli.events.selection import Selection
from niidmsl_cli.index.reader import IndexedCamera
from niidmsl_cli.media.source import Source
from niidmsl_cli.options import output_files
from niidmsl_cli.options.output_files import OUTPUT_FILES
from niidmsl_cli.options.settings import Settings, for_camera
from niidmsl_cli.outputs import answer_tables
from niidmsl_cli.outputs.answer_tables import write_tables
from niidmsl_cli.outputs.report.summary import JobReport, write_events, write_report_json
from niidmsl_cli.outputs.tables import box_rows, write_boxes, write_mot
from niidmsl_cli.outputs.track_pictures import write_track_pictures
from niidmsl_cli.pipeline.job import JOB_FILES, REPORT_FILE
from niidmsl_cli.pipeline.job_log import JobLog
from niidmsl_cli.runtime.progress import Progress
lazy from niidmsl_cli.media.write.joining import Span
lazy from niidmsl_cli.outputs.clips import cut_clips
lazy from niidmsl_cli.outputs.overlay import draw_overlay
lazy from niidmsl_cli.outputs.replay import Replay
lazy from niidmsl_cli.outputs.report.page import write_report_html
lazy from niidmsl_cli.outputs.synopsis.video import write_synopsis

FROM_FOOTAGE = ("clips", "overlay", "synopsis")


def ask(
    camera: IndexedCamera,
    settings: Settings,
    layout: Layout,
    labels: dict[int, str],
    selection: Selection,
) -> Question:
    labels = labels | {0: "unknown"} if settings.detector else {}
    hidden = frozenset(track for track, label in labels.items() if label not in settings.label)
    format, calibration = camera.format, None
    if size := for_camera(settings.pixel_size, camera.number - 1):
        across = size.value / format.scale
        calibration = Calibration(across, across / format.pixel_aspect, size.unit)
    elif format.pixel_size:
        calibration = Calibration(*format.pixel_size, "um")
    return Question(settings, layout, calibration, replace(selection, hidden=hidden), labels)


def write_camera_tables(folder: Path, answer: Answer, outputs: Collection[str]) -> None:
    """Those of `outputs` that need no footage."""
    if "tracks" in outputs:
        table, picture, _ = OUTPUT_FILES["tracks"].files
        write_tables(folder / table, [answer_tables.tracks(answer)])
        write_track_pictures(folder / picture, answer)
    if "boxes" in outputs:
        write_boxes(folder / OUTPUT_FILES["boxes"].place, answer)
    if "mot" in outputs:
        write_mot(folder / OUTPUT_FILES["mot"].place, answer)


def write_camera_videos(
    folder: Path,
    answer: Answer,
    outputs: Collection[str],
    source: Source,
    masks: Path,
    progress: Progress,
) -> list[str]:
    """Those that do. The `masks` need not exist. Returns what could not be written."""
    camera, losses = answer.camera, list[str]()
    if "clips" in outputs:
        place = folder / OUTPUT_FILES["clips"].place
        losses = cut_clips(place, source, answer.events, answer.question.settings, progress)
    if "overlay" in outputs or "synopsis" in outputs:
        folder.mkdir(exist_ok=True)
        span = Span(masks, 0, camera.frames) if masks.is_file() else None
        replay = Replay(source, camera.moments()[0], span)
    if "overlay" in outputs:
        selection = answer.question.selection
        with closing(box_rows(camera, selection)) as rows:
            boxes = ((frame, track, *box) for frame, _, _, *box, _, _, _, track in rows)
            numbers = replay.numbers[selection.span(replay.numbers)]
            format = replace(source.format, rate=camera.format.rate.limit_denominator(1_000_000))
            path = folder / OUTPUT_FILES["overlay"].place
            draw_overlay(path, format, replay, numbers, boxes, progress)
    if "synopsis" in outputs:
        video, table = (folder / name for name in OUTPUT_FILES["synopsis"].files)
        write_synopsis(video, table, answer, replay, progress)
    return losses


def write_job_files(
    folder: Path, outputs: Collection[str], summary: JobReport, log: JobLog
) -> None:
    with log.timed("report"):
        if "events" in outputs:
            write_events(folder / JOB_FILES["events"], summary.cameras)
        _write_zone_tables(folder, [one.answer for one in summary.cameras if one.answer])
        if "report" in outputs:
            write_report_html(folder / JOB_FILES["report"], summary)
    write_report_json(folder / REPORT_FILE, summary)


def _write_zone_tables(folder: Path, answers: Sequence[Answer]) -> None:
    layouts = [answer.question.layout for answer in answers]
    for name, table, is_wanted in (
        (output_files.CROSSINGS_FILE, answer_tables.crossings, any(one.lines for one in layouts)),
        (output_files.VISITS_FILE, answer_tables.visits, any(one.zones for one in layouts)),
        (output_files.COUNTS_FILE, answer_tables.counts, any(layouts)),
    ):
        if is_wanted:
            write_tables(folder / name, list(map(table, answers)))
