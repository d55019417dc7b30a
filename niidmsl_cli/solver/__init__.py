"""The NIID-MSL model: arrays in, arrays out. docs/model.md gives the equations."""

from niidmsl_cli.solver.inference import Fit, fit
from niidmsl_cli.solver.mixture import Mixture
from niidmsl_cli.solver.projection import project

__all__ = ["Fit", "Mixture", "fit", "project"]
