"""A long job from its plan to its published folder."""

import logging
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from niidmsl_cli.batch.run import share_cores
from niidmsl_cli.batch.workers import cluster
from niidmsl_cli.errors import InputError
from niidmsl_cli.index.writer import IndexWriter
from niidmsl_cli.parts.crew import CARRY_ON, Crew, Workers
from niidmsl_cli.parts.identity import Identity
from niidmsl_cli.parts.joining import JoinedCamera
from niidmsl_cli.parts.means import Means
from niidmsl_cli.parts.plan import Part
from niidmsl_cli.parts.separating import Separating
from niidmsl_cli.parts.shelf import Keeper, Shelf
from niidmsl_cli.pipeline.job import INDEX_FILE, JobResult
from niidmsl_cli.pipeline.run import OpenJob, answer_camera, conclude
from niidmsl_cli.runtime.interrupts import interrupts_unwrapped
from niidmsl_cli.runtime.progress import Progress
from niidmsl_cli.runtime.resources import available_cores

logger = logging.getLogger(__name__)


def run_parts(
    opened: OpenJob,
    parts: Sequence[Part],
    identity: Identity,
    means: Means,
    resources: ExitStack,
    progress: Progress,
) -> JobResult:
    """With `means.resume`, the folder has an earlier run that this one is known to continue."""
    resumes, threads = means.resume, means.threads
    if means.scheduler:
        client = resources.enter_context(cluster.connect(means.scheduler))
        workers = Workers(0, threads or 1, client)
    else:
        workers = Workers(*share_cores(available_cores(), len(parts), means.jobs or 1, threads))
    folder = opened.folder(resources, resumes, keeps_work=True)
    shelf, log = Shelf(opened.out), opened.log
    shelf.begin(identity.text(), resumes)
    resources.callback(shelf.leave)
    crew = Crew(opened, identity.digest, workers, resumes, progress)
    with _saying_how_to_go_on(), interrupts_unwrapped():
        with log.timed("stream"):
            pieces = crew.get("Separating", list(map(Separating, parts)))
        with log.timed("join"), _distrusting(opened):
            keeper = Keeper(folder.path, identity.text())
            with closing(IndexWriter(folder.path / INDEX_FILE, opened.settings)) as index:
                joined = []
                for number, camera in enumerate(opened.cameras):
                    own = [
                        (share, piece)
                        for part, piece in zip(parts, pieces, strict=True)
                        for share in part.shares
                        if share.camera == number
                    ]
                    joined.append(JoinedCamera(camera, own, folder.path, keeper))
                    joined[-1].replay(index, shelf, progress)
                    answer = answer_camera(opened, index, number, folder.path, progress)
                    joined[-1].join(answer, crew, progress)
            log.warn([warning for one in joined for warning in one.warnings])
        with _distrusting(opened):
            models, reports = [one.model() for one in joined], [one.summary() for one in joined]
            result = conclude(opened, folder, models, reports)
        keeper.close()
    return result


@contextmanager
def _saying_how_to_go_on() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        logger.info("The same command with %s.", CARRY_ON)
        raise


@contextmanager
def _distrusting(opened: OpenJob) -> Iterator[None]:
    """Parts that pass their checksums may still hold nonsense, if someone has put it there."""
    try:
        yield
    except (ValueError, LookupError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{opened.out}: its parts cannot be joined ({type(error).__name__}: {error}); "
            "start again with --overwrite"
        ) from error
