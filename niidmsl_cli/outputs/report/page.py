"""report.html: one file that opens offline, of bounded size however long the footage is."""

from pathlib import Path

from niidmsl_cli.outputs.report import plots
from niidmsl_cli.outputs.report.html import write_page
from niidmsl_cli.outputs.report.review import Review
from niidmsl_cli.outputs.report.summary import JobReport, ModelReport
from niidmsl_cli.outputs.text import plain

# Cameras share these snapshots, so that a page of many stays light enough to open.
MOST_SNAPSHOTS = 128
MOST_WARNINGS = 50


def write_report_html(path: Path, job: JobReport) -> None:
    cameras = [one for one in job.cameras if one.highlights and one.highlights.exhibit]
    write_page(
        path,
        "report.html",
        job=job,
        cameras=cameras,
        review=Review(cameras),
        plots=plots,
        plain=plain,
        shared=_shared_components(job.model),
        most_snapshots=MOST_SNAPSHOTS,
        most_warnings=MOST_WARNINGS,
    )


def _shared_components(model: ModelReport) -> list[int]:
    """The shared components that some view uses, narrowest first."""
    variances = {
        int(shared): variance
        for mixture in model.noise.values()
        for shared, variance in zip(mixture.shared, mixture.variances, strict=True)
    }
    return sorted(variances, key=variances.__getitem__)
