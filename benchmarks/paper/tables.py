"""Results as Markdown, with the paper's figure beside ours."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from niidmsl_cli.options.settings import NOISE_KINDS


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"### {title}", "", *lines, ""])


def comparison(
    title: str,
    ours: Mapping[str, Mapping[str, float]],
    published: Mapping[str, float],
    form: str,
    *,
    higher_wins: bool = False,
    mean: bool = False,
) -> str:
    """`ours` holds a figure by row and noise model. The best of a row, as printed, is bold."""
    figures = {
        name: [published.get(name, np.nan), *(row[kind] for kind in NOISE_KINDS)]
        for name, row in ours.items()
    }
    if mean:
        figures["Mean"] = list(np.mean(list(figures.values()), axis=0))
    rows = []
    for name, (paper, *row) in figures.items():
        best = format(max(row) if higher_wins else min(row), form)
        cells = [f"**{best}**" if format(one, form) == best else format(one, form) for one in row]
        rows.append([name, "-" if np.isnan(paper) else f"{paper:.3g}", *cells])
    return table(title, ["", "Paper", *NOISE_KINDS], rows)


def relative_errors(estimate: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """RRSE and RRAE."""
    error = estimate - truth
    return (
        float(np.linalg.norm(error) / np.linalg.norm(truth)),
        float(np.abs(error).sum() / np.abs(truth).sum()),
    )
