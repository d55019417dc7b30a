"""What a job tells its user: tables, noise maps, report.json and report.html.

The per-camera classes are sinks: call `add` with each frame's result in order, then `close`.
"""

from niidmsl_cli.report.activity import ActivityMap
from niidmsl_cli.report.components import ComponentMaps, ComponentVideos
from niidmsl_cli.report.highlights import Highlights
from niidmsl_cli.report.page import write_report_html
from niidmsl_cli.report.summary import (
    CameraReport,
    JobReport,
    ModelReport,
    write_events,
    write_report_json,
)
from niidmsl_cli.report.tables import BoxWriter, LiveEventTable, TrackWriter, event_message
from niidmsl_cli.report.text import write_csv, write_json, write_page

__all__ = [
    "ActivityMap",
    "BoxWriter",
    "CameraReport",
    "ComponentMaps",
    "ComponentVideos",
    "Highlights",
    "JobReport",
    "LiveEventTable",
    "ModelReport",
    "TrackWriter",
    "event_message",
    "write_csv",
    "write_events",
    "write_json",
    "write_page",
    "write_report_html",
    "write_report_json",
]
