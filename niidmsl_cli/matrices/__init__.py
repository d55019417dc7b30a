"""`niidmsl fit` and `fit_views`: the model on any matrices, apart from video."""

from niidmsl_cli.matrices.fitting import ViewsFit, fit_views, run_fit

__all__ = ["ViewsFit", "fit_views", "run_fit"]
