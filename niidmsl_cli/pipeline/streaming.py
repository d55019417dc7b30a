"""Take every selected frame through decoding, the separator and the sinks."""

import logging
import math
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path

from niidmsl_cli.errors import InputError
from niidmsl_cli.events.answer import Answer
from niidmsl_cli.events.log import EventLog
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.index.writer import CameraWriter, IndexWriter
from niidmsl_cli.media.images.stills import write_image
from niidmsl_cli.options.output_files import OUTPUT_FILES
from niidmsl_cli.outputs.backdrops import Backdrops
from niidmsl_cli.outputs.report.highlights import Highlights
from niidmsl_cli.outputs.report.summary import CameraReport
from niidmsl_cli.pipeline.aligned import Instant, instants, sampled
from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.pipeline.sample_choice import sampled_until
from niidmsl_cli.pipeline.sinks import Sink, mask_sinks, object_sinks
from niidmsl_cli.runtime.progress import Progress
from niidmsl_cli.runtime.stages import Stage, StageTime, run_stages
from niidmsl_cli.scene import methods
from niidmsl_cli.scene.types import CameraModel, Separation, Separator
from niidmsl_cli.scoring import Scorer
from niidmsl_cli.tracking.recorder import Observation, Recorder
lazy from niidmsl_cli.scene.multiview.separators import AlignedSeparator

# Frames change threads in batches of about this many pixels, so that the cost of handing over
# vanishes and each stage's code stays in the cache. Live ones go one by one.
BATCH_PIXELS, MOST_BATCH_FRAMES = 4_200_000, 16
# Cameras run side by side, because one alone may not keep every thread busy. Memory sets a limit.
CAMERAS_PER_THREAD, PIXELS_PER_THREAD = 2, 4_200_000
# Aligned cameras are tried on this many instants, to see how far they confirm each other.
TRIAL_INSTANTS = 100

_Results = dict[int, Separation]  # of an instant, by camera

logger = logging.getLogger(__name__)


class CameraRun:
    """One camera's pass over its frames. Add to `sinks` or `object_sinks` to see its results."""

    def __init__(
        self,
        camera: Camera,
        model: CameraModel,
        folder: Path,
        index: IndexWriter,
        has_read_ahead: bool,
    ) -> None:
        self.camera = camera
        self._model: CameraModel | None = model
        self.factor = model.factor
        self.has_read_ahead = has_read_ahead
        self.sinks: dict[str, Sink[Separation]] = {}
        self.object_sinks: dict[str, Sink[Observation]] = {}
        self.run_in_sinks: dict[str, Sink[Observation]] = {}  # these also see a part's run-in
        self._recorder = Recorder(camera.format, camera.settings, model.factor)
        self._index = open_writer(index, camera)
        self._backdrops = Backdrops(model.factor, self._index.add_backdrop)
        self.events = EventLog(float(1 / camera.format.rate), camera.settings, camera.footage)
        self._sampled_until = sampled_until(camera) if has_read_ahead else -math.inf
        self.separator = self.new_separator()
        self._folder = folder / camera.name
        self.highlights: Highlights | None = None
        self.answer: Answer | None = None  # once the frames have ended
        if "report" in camera.settings.write:
            self.sinks["report"] = self.highlights = Highlights(
                camera.format, model.factor, camera.length
            )
        self._scorer = Scorer(camera.truth) if camera.truth else None
        self._scoring = threading.Lock()
        self._first_number: int | None = None
        self._last_number: int | None = None
        self._only_scored: set[int] = set()
        if len(camera.only_scored):
            self._only_scored = set(camera.source.numbers[camera.only_scored].tolist())

    @property
    def warnings(self) -> list[str]:
        missing = missing_objects(self.camera, self._recorder.tracks)
        return [*self.camera.warnings, *self.separator.warnings, *missing]

    def stages(self, stop: threading.Event, resources: ExitStack) -> list[Stage]:
        """Open the outputs and lay out the work. It ends early, but in order, on `stop`."""
        decoded = Stage("decode", resources.enter_context(closing(self._batches(stop))))
        shrunk = decoded.then("shrink", self._shrink, is_ordered=False)
        modelled = shrunk.then("background model", self._separate)
        self.follow(modelled.then("decision", _decide, is_ordered=False), resources)
        if self._only_scored:
            # A separator of their own, so that these frames cannot change the other masks.
            spare = self.new_separator()
            unselected = shrunk.then("background model", partial(_separate_all, spare))
            unselected.then("score", self.score_unselected)
        return decoded.chain()

    def follow(self, separated: Stage, resources: ExitStack) -> None:
        """Open the outputs, and hand them the separations of this stage."""
        observed = separated.then("events", self._observe, self._conclude)
        _attach(observed, self.run_in_sinks, (), resources)
        if self.camera.run_in:
            first = int(self.camera.source.numbers[self.camera.selected[self.camera.run_in]])
            separated = separated.then(
                "skip the run-in", lambda batch: [one for one in batch if one.frame.number >= first]
            )
            observed = observed.then(
                "skip the run-in", lambda batch: [one for one in batch if one.record.frame >= first]
            )
        _attach(separated, self.sinks, mask_sinks(self.camera, self._folder), resources)
        files = object_sinks(self.camera, self._folder, self.events)
        _attach(observed, self.object_sinks, files, resources)
        if self._scorer:
            separated.then("score", self._score)

    def is_selected(self, frame: Frame) -> bool:
        """The other frames are read only to be scored."""
        return frame.number not in self._only_scored

    def finish(self) -> None:
        if not (self.events.frames or self.camera.is_live or self.camera.studied is not None):
            raise InputError(f"{self.camera.footage.label}: no selected frame can be decoded")
        if failure := self._index.failure:
            self.camera.losses.append(failure)
        if "background" in self.camera.settings.write:
            write_image(self._folder / OUTPUT_FILES["background"].files[1], self.separator.still())

    def summary(self) -> CameraReport:
        camera = self.camera
        return CameraReport(
            camera.name,
            self.events.frames,
            camera.format,
            (self.answer or self.events).events,
            self.answer,
            self._scorer,
            self.highlights if self.events.frames else None,
            input_details(camera, self._first_number, self._last_number),
            camera.offset,
            camera.footage.clock,
            scenes=self.separator.stretches,
        )

    def new_separator(self) -> Separator:
        camera = self.camera
        assert self._model is not None
        return methods.open_separator(
            self._model, camera.format, camera.settings, camera.roi, self._sampled_until
        )

    def release_model(self) -> None:
        """Separators adapt copies of it, so it only takes up memory once they are all made."""
        self._model = None

    def _batches(self, stop: threading.Event) -> Generator[list[Frame]]:
        size = 1 if self.camera.is_live else _batch_size([self])
        with closing(self.camera.frames()) as frames:
            while not stop.is_set() and (batch := list(islice(frames, size))):
                yield batch

    def _shrink(self, frames: Sequence[Frame]) -> Sequence[Frame]:
        """Frames keep their pixels, so this takes that work off the stage that must keep order."""
        for frame in frames:
            frame.pixels(self.factor)
        return frames

    def _separate(self, frames: Sequence[Frame]) -> list[Separation]:
        return _separate_all(self.separator, list(filter(self.is_selected, frames)))

    def _observe(self, separations: Sequence[Separation]) -> list[Observation]:
        if self._first_number is None:
            self._first_number = separations[0].frame.number
        self._last_number = separations[-1].frame.number
        observations = [self._recorder.add(separation) for separation in separations]
        for observation in observations:
            self.events.add(observation.record)
            self._index.add(observation.record)
            self._backdrops.add(observation.separation)
        return observations

    def _conclude(self) -> None:
        changes = self._recorder.close()
        self.events.close(changes)
        self._backdrops.close()
        self._index.finish(changes)

    def _score(self, separations: Sequence[Separation]) -> None:
        assert self._scorer is not None
        for separation in separations:
            number = separation.frame.number
            if number in self._scorer.truth:
                with self._scoring:
                    counts = self._scorer.update(
                        number, separation.mask, separation.residual(), separation.probability()
                    )
                    if self.highlights:
                        self.highlights.add_scored(separation, counts)

    def score_unselected(self, separations: Sequence[Separation]) -> None:
        self._score([one for one in separations if not self.is_selected(one.frame)])


def open_writer(index: IndexWriter, camera: Camera) -> CameraWriter:
    described = camera.name, camera.footage, camera.format, camera.offset
    return CameraWriter(index, *described, camera.inputs, camera.layout.text)


def missing_objects(camera: Camera, found: int) -> list[str]:
    """A warning, if --objects asks for more than were found."""
    wanted = camera.settings.objects or 0
    warning = (
        f"{camera.name}: only {found} of the {wanted} objects were found; one that "
        "never moves is background, unless --background shows the scene without it"
    )
    return [warning] * (found < wanted)


def input_details(camera: Camera, first: int | None, last: int | None) -> dict[str, object]:
    return {
        "source": camera.footage.label,
        "frame_rate": float(camera.footage.format.rate),
        "first_frame": first,
        "last_frame": last,
        "step": camera.settings.step,
    }


def stream_cameras(
    runs: Sequence[CameraRun], threads: int, progress: Progress, stop: threading.Event
) -> dict[str, list[StageTime]]:
    """Run every camera to its end. Live ones end early, with their files finished, on `stop`."""
    live = [run.camera for run in runs if run.camera.is_live]
    total = None if live else sum(len(run.camera.selected) for run in runs)

    def tick() -> None:
        progress("Separating", sum(run.events.frames for run in runs), total)
        for camera in live if stop.is_set() else ():
            camera.footage.close()  # wakes the thread that waits for its next frame

    tick()
    largest = max(run.camera.format.width * run.camera.format.height for run in runs)
    per_thread = min(PIXELS_PER_THREAD / largest, CAMERAS_PER_THREAD)
    is_one_group = live or runs[0].camera.settings.aligned
    # The thread that takes frames from a live camera, or from a decoder's threads, mostly waits.
    waiting = len(live) or any(run.camera.footage.decoder_threads > 1 for run in runs)
    at_once = len(runs) if is_one_group else max(int(threads * per_thread), 1)
    chains: dict[str, list[StageTime]] = {}
    for first in range(0, len(runs), at_once):
        chains |= _run_together(runs[first : first + at_once], threads + waiting, tick, stop)
    return chains


def _run_together(
    runs: Sequence[CameraRun], threads: int, tick: Callable[[], None], stop: threading.Event
) -> dict[str, list[StageTime]]:
    with ExitStack() as resources:
        if runs[0].camera.settings.aligned:
            chains = {"aligned cameras": _aligned_stages(runs, tick, resources)}
        else:
            chains = {run.camera.name: run.stages(stop, resources) for run in runs}
        for run in runs:
            run.release_model()
        run_stages([stage for chain in chains.values() for stage in chain], threads, tick)
    for run in runs:
        run.finish()
    return {name: [stage.time() for stage in chain] for name, chain in chains.items()}


def log_stages(chains: dict[str, list[StageTime]], job_seconds: float) -> None:
    for name, chain in chains.items():
        spent = ", ".join(f"{stage.name} {stage.seconds:.2f} s" for stage in chain)
        logger.debug("%s, processor time: %s", name, spent)
        # The decoder, which comes first, has threads of its own.
        slowest = max((one for one in chain[1:] if one.is_ordered), key=lambda one: one.seconds)
        logger.debug(
            "%s: the largest stage that must run in frame order (%s) took %.0f%% of the job's "
            "processor time",
            name,
            slowest.name,
            100 * slowest.seconds / max(job_seconds, 1e-9),
        )


def _aligned_stages(
    runs: Sequence[CameraRun], tick: Callable[[], None], resources: ExitStack
) -> list[Stage]:
    """The cameras are read and separated in step, and then each has its own outputs."""
    frames = resources.enter_context(closing(instants([run.camera for run in runs])))
    size = _batch_size(runs)
    decoded = Stage("decode", iter(lambda: list(islice(frames, size)), []))

    def separate(separator: AlignedSeparator, batch: Sequence[Instant]) -> list[_Results]:
        return [separator.separate(instant) for instant in batch if instant]

    def select(batch: Sequence[Instant]) -> list[Instant]:
        return [{n: f for n, f in one.items() if runs[n].is_selected(f)} for one in batch]

    def pick(index: int, batch: Sequence[_Results]) -> list[Separation]:
        return [results[index] for results in batch if index in results]

    settings, trial = runs[0].camera.settings, _trial(runs, tick)
    separator = methods.align([run.separator for run in runs], settings, trial)
    separated = decoded.then("background model", lambda batch: separate(separator, select(batch)))
    for index, run in enumerate(runs):
        run.follow(separated.then("pick", partial(pick, index)), resources)
    if any(len(run.camera.only_scored) for run in runs):
        spare = methods.align([run.new_separator() for run in runs], settings, trial)
        unselected = decoded.then("background model", partial(separate, spare))
        for index, run in enumerate(runs):
            unselected.then("pick", partial(pick, index)).then("score", run.score_unselected)
    return decoded.chain()


def _trial(runs: Sequence[CameraRun], tick: Callable[[], None]) -> AlignedSeparator | None:
    if not runs[0].has_read_ahead:
        return None
    trial = methods.align([run.new_separator() for run in runs], runs[0].camera.settings)
    with closing(instants(sampled([run.camera for run in runs], TRIAL_INSTANTS))) as sample:
        for instant in sample:
            trial.separate(instant)
            tick()
    return trial


def _batch_size(runs: Sequence[CameraRun]) -> int:
    pixels = sum(one.width * one.height for run in runs for one in run.camera.format.sensors)
    return max(min(BATCH_PIXELS // pixels, MOST_BATCH_FRAMES), 1)


def _separate_all(separator: Separator, frames: Sequence[Frame]) -> list[Separation]:
    return [separator.separate(frame) for frame in frames]


def _decide(separations: Sequence[Separation]) -> Sequence[Separation]:
    """A separation decides its mask when it is first asked for it."""
    for separation in separations:
        _ = separation.runs
    return separations


def _attach(
    stage: Stage, given: dict[str, Sink], files: Iterable[tuple[str, Sink]], resources: ExitStack
) -> None:
    sinks = dict(given)
    for name, sink in files:
        resources.push(partial(_close_after_failure, sink))
        sinks[name] = sink
    for name, sink in sinks.items():
        stage.then(name, partial(_add_all, sink), sink.close)


def _add_all(sink: Sink, results: Sequence[object]) -> None:
    for result in results:
        sink.add(result)


def _close_after_failure(sink: Sink, failure: object, *details: object) -> None:
    if failure:
        with suppress(Exception):  # the first failure is the one to report
            sink.close()
