"""Scores per video, per category and overall, as JSON, CSV and HTML."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any
from urllib.parse import quote

from niidmsl_cli.batch.task import Outcome, Task
from niidmsl_cli.outputs.report.html import write_page
from niidmsl_cli.outputs.text import write_csv, write_json
from niidmsl_cli.scoring import METRICS

FORMAT_VERSION = 1
SUMMARY_FILES = ("summary.json", "summary.csv", "summary.html")
_AVERAGED = (*METRICS, "best_threshold_f_measure")
_COLUMNS = (
    *("level", "category", "job", "camera", "status", "frames", "events", "seconds", "videos"),
    *_AVERAGED,
    *("tp", "fp", "fn", "tn", "message"),
)


def summarise(results: Sequence[tuple[Task, Outcome]]) -> dict[str, Any]:
    """The content of summary.json. Each scored camera counts as one video."""
    scores: dict[str, list[Any]] = defaultdict(list)
    for task, outcome in results:
        scores[task.category] += [camera["scores"] for camera in outcome.cameras]
    scores_by_category = {name: list(filter(None, found)) for name, found in scores.items()}
    categories = {name: _means(found) for name, found in scores_by_category.items() if found}
    overall = _means([video for found in scores_by_category.values() for video in found])
    statuses = Counter(outcome.status for _, outcome in results)
    return {
        "format_version": FORMAT_VERSION,
        "counts": {
            **{status: statuses[status] for status in ("done", "partial", "failed")},
            "skipped": sum(outcome.skipped for _, outcome in results),
        },
        "mean_of_videos": overall,
        "mean_of_categories": _means(list(categories.values())) | {"videos": overall["videos"]},
        "categories": categories,
        "jobs": [_job(task, outcome) for task, outcome in results],
    }


def write_summaries(folder: Path, summary: dict[str, Any], with_pages: Iterable[str]) -> None:
    """`with_pages` names the jobs that have a report.html to link to."""
    as_json, as_csv, as_html = (folder / name for name in SUMMARY_FILES)
    write_json(as_json, summary)
    rows = [*_video_rows(summary), *_mean_rows(summary)]
    write_csv(as_csv, _COLUMNS, ([row.get(column) for column in _COLUMNS] for row in rows))
    pages = {name: f"{quote(os.fsencode(name))}/report.html" for name in with_pages}
    write_page(as_html, "summary.html", package=__package__, pages=pages, **summary)


def _job(task: Task, outcome: Outcome) -> dict[str, Any]:
    return {
        "name": str(task.name),
        "category": task.category,
        "inputs": [
            list(map(str, given)) if isinstance(given, tuple) else str(given)
            for given in task.job.inputs
        ],
        "truths": [str(path) for path in task.job.truths],
        **asdict(outcome),
    }


def _means(scores: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Each figure's mean where it is defined, which F is not on empty truth."""
    means: dict[str, Any] = {"videos": len(scores)}
    for name in _AVERAGED:
        defined = [each[name] for each in scores if each[name] is not None]
        means[name] = fmean(defined) if defined else None
    return means


def _video_rows(summary: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for job in summary["jobs"]:
        row = {
            "level": "video",
            "job": job["name"],
            "message": job["error"] or "; ".join(job["warnings"]),
            **{key: job[key] for key in ("category", "status", "seconds")},
        }
        for camera in job["cameras"] or [{}]:
            yield (camera.get("scores") or {}) | camera | row | {"camera": camera.get("name")}


def _mean_rows(summary: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for name, means in summary["categories"].items():
        yield {"level": "category", "category": name, **means}
    if summary["categories"]:
        for level in ("mean_of_videos", "mean_of_categories"):
            yield {"level": level, **summary[level]}
