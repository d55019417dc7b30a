"""What a job tells its user: events, boxes, noise maps, report.json and report.html.

The per-camera classes are sinks: call `add` with each separation in order, then `close`.
"""

from niidmsl_cli.report.components import ComponentMaps, ComponentVideos
from niidmsl_cli.report.events import Event, EventClips, EventLog
from niidmsl_cli.report.highlights import Highlights
from niidmsl_cli.report.objects import BoxWriter, OverlayVideo
from niidmsl_cli.report.page import write_report_html
from niidmsl_cli.report.summary import (
    CameraReport,
    JobReport,
    ModelReport,
    write_events,
    write_report_json,
)
from niidmsl_cli.report.text import write_csv, write_json, write_page

__all__ = [
    "BoxWriter",
    "CameraReport",
    "ComponentMaps",
    "ComponentVideos",
    "Event",
    "EventClips",
    "EventLog",
    "Highlights",
    "JobReport",
    "ModelReport",
    "OverlayVideo",
    "write_csv",
    "write_events",
    "write_json",
    "write_page",
    "write_report_html",
    "write_report_json",
]
