"""Markdown tables from the summaries of `niidmsl batch`."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

Summary = Mapping[str, Any]
Column = Mapping[str, float]  # by sequence

# F of each peer with its default parameters: OpenCV 5.1 (MOG2, KNN, GSOC) and BGSLibrary 3.3.1.
PEERS = Path(__file__).with_name("accuracy_peers.csv")


def f_measures(summary: Summary) -> dict[str, float]:
    """A failed job scores 0, or failing on a hard sequence would raise the mean."""
    scores = {job["name"]: _scores(job) for job in summary["jobs"]}
    found = {name: each["f_measure"] if each else 0.0 for name, each in scores.items()}
    return {name: f_measure for name, f_measure in found.items() if f_measure is not None}


def sequence_table(summary: Summary, others: Mapping[str, Column]) -> str:
    ours = f_measures(summary)
    jobs = {job["name"]: job for job in summary["jobs"]}
    scored = {name: scores for name in ours if (scores := _scores(jobs[name]))}
    with PEERS.open(newline="", encoding="utf-8") as file:
        peers = {row.pop("sequence"): row for row in csv.DictReader(file)}
    best = {name: max(map(float, peers[name].values())) for name in ours if name in peers}
    columns: list[tuple[str, Column, str]] = [
        ("F", ours, ".3f"),
        *((title, column, ".3f") for title, column in others.items()),
        ("Precision", {name: each["precision"] or 0 for name, each in scored.items()}, ".2f"),
        ("Recall", {name: each["recall"] for name, each in scored.items()}, ".2f"),
        *(
            (peer, {name: float(peers[name][peer]) for name in best}, ".2f")
            for peer in next(iter(peers.values()))
        ),
        ("Best peer", best, ".2f"),
        ("Lead", {name: ours[name] - best[name] for name in best}, "+.2f"),
        ("Seconds", {name: jobs[name]["seconds"] for name in scored}, ".1f"),
    ]
    lines = {name: [name] for name in ours}
    for category in dict.fromkeys(jobs[name]["category"] for name in ours):
        lines[f"Mean of {category}"] = [name for name in ours if jobs[name]["category"] == category]
    lines[f"Mean of {len(ours)}"] = list(ours)
    rows = [
        [title, *(_mean(column, names, style) for _, column, style in columns)]
        for title, names in lines.items()
    ]
    table = markdown([["Sequence", *(title for title, _, _ in columns)], *rows])
    return table + "".join(f"\n{note}\n" for note in _notes(summary))


def camera_table(joint: Summary, separate: Summary) -> str:
    together, alone = (
        {camera["name"]: camera["scores"]["f_measure"] for camera in _cameras(summary)}
        for summary in (joint, separate)
    )
    lines = {name: [name] for name in alone} | {"Mean": list(alone)}
    rows = [
        [title, _mean(together, names, ".3f"), _mean(alone, names, ".3f")]
        for title, names in lines.items()
    ]
    return markdown([["Camera", "Joint F", "Separate F"], *rows])


def _cameras(summary: Summary) -> Iterable[Mapping[str, Any]]:
    return (camera for job in summary["jobs"] for camera in job["cameras"])


def _scores(job: Mapping[str, Any]) -> Mapping[str, Any] | None:
    return job["cameras"][0]["scores"] if job["cameras"] else None


def _notes(summary: Summary) -> Iterable[str]:
    for job in summary["jobs"]:
        scores = _scores(job)
        if scores is None:
            yield f"{job['name']} counts as 0: {job['error'] or 'it has no truth'}"
        elif scores["f_measure"] is None:
            yield f"{job['name']} has empty truth; {scores['pwc']:.2f}% of its pixels are wrong."


def _mean(column: Column, names: list[str], style: str) -> str:
    """Blank unless the column covers every name: a mean of fewer would not be comparable."""
    is_covered = names and all(name in column for name in names)
    return format(fmean(column[name] for name in names), style) if is_covered else ""


def markdown(rows: list[list[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    rule = ["-" * first, *("-" * (width - 1) + ":" for width in widths)]
    cells = (
        [title.ljust(first), *map(str.rjust, figures, widths, strict=False)]
        for title, *figures in (rows[0], rule, *rows[1:])
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)
