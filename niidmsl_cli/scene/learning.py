"""The default method: sketch each camera, then fit jointly and find the objects, in turn."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from niidmsl_cli.progress import Progress
from niidmsl_cli.scene.study import Study
from niidmsl_cli.scene.subspace import fit_jointly
from niidmsl_cli.scene.types import CameraSample, Scene
from niidmsl_cli.settings import Settings

ROUNDS = 2


def learn(samples: Sequence[CameraSample], settings: Settings, progress: Progress) -> Scene:
    progress("Fitting", 0, ROUNDS + 1)
    with ThreadPoolExecutor(min(settings.threads, len(samples))) as pool:
        each = pool.map if len(samples) > 1 else map
        studies = list(each(lambda sample: Study(sample, settings.seed), samples))
        for done in range(ROUNDS):
            progress("Fitting", done + 1, ROUNDS + 1)
            if done:
                list(each(Study.find_objects, studies))
            fit, courses = fit_jointly([study.observations() for study in studies], settings)
            list(each(Study.solve, studies, courses))
        models = list(each(Study.model, studies))
    progress("Fitting", ROUNDS + 1, ROUNDS + 1)
    warnings = [warning for study in studies for warning in study.warnings]
    return Scene(models, fit.rank, fit.iterations, fit.bounds, warnings)
