"""Read ground truth, and score masks against it as CDnet does."""

from niidmsl_cli.scoring.counts import METRICS, Counts
from niidmsl_cli.scoring.evaluation import evaluate
from niidmsl_cli.scoring.labels import paint_errors
from niidmsl_cli.scoring.scorer import Curve, Scorer
from niidmsl_cli.scoring.truth import Truth, open_truth

__all__ = [
    "METRICS",
    "Counts",
    "Curve",
    "Scorer",
    "Truth",
    "evaluate",
    "open_truth",
    "paint_errors",
]
