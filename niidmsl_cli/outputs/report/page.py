"""report.html: one file that opens offline, of bounded size however long the footage is."""

from pathlib import Path

from niidmsl_cli.outputs.report.html import write_page
from niidmsl_cli.outputs.report.review import Review
from niidmsl_cli.outputs.report.summary import JobReport
from niidmsl_cli.outputs.text import plain
lazy from niidmsl_cli.outputs.report import plots
lazy from niidmsl_cli.outputs.report.fits import find_fits

# Cameras share these snapshots, so that a page of many stays light enough to open.
MOST_SNAPSHOTS = 128
MOST_WARNINGS = 50


def write_report_html(path: Path, job: JobReport) -> None:
    cameras = [one for one in job.cameras if one.frames]
    write_page(
        path,
        "report.html",
        job=job,
        cameras=cameras,
        review=Review(cameras),
        # A query has no frames or fit to show, and so need not load the code for them.
        plots=plots if job.model else None,
        fits=find_fits(cameras) if job.model else [],
        plain=plain,
        most_snapshots=MOST_SNAPSHOTS,
        most_warnings=MOST_WARNINGS,
    )
