"""All that one camera's records say to a question, in one pass over them."""

from dataclasses import dataclass, field
from functools import cached_property

from niidmsl_cli.events.bins import Bins, round_length
from niidmsl_cli.events.counts import Subject, Tally, tallies
from niidmsl_cli.events.coverage import Coverage
from niidmsl_cli.events.heat import Heat
from niidmsl_cli.events.key_frames import key_frames
from niidmsl_cli.events.layout import Layout
from niidmsl_cli.events.lines import Crossing, Tripwire
from niidmsl_cli.events.log import EventLog
from niidmsl_cli.events.paths import Calibration, Trajectories
from niidmsl_cli.events.selection import Selection
from niidmsl_cli.events.types import Event
from niidmsl_cli.events.zones import Visit, ZoneWatch
from niidmsl_cli.index.blocks import Block
from niidmsl_cli.index.reader import IndexedCamera
from niidmsl_cli.options.settings import Settings


@dataclass(frozen=True, eq=False)
class Question:
    settings: Settings
    layout: Layout = field(default_factory=Layout)
    calibration: Calibration | None = None
    selection: Selection = field(default_factory=Selection)
    labels: dict[int, str] = field(default_factory=dict)  # by track; 0 stands for what has none


class Answer:
    def __init__(self, camera: IndexedCamera, question: Question) -> None:
        self.camera, self.question = camera, question
        settings, layout, selection = question.settings, question.layout, question.selection
        length = round_length(camera.seconds(selection.first, selection.last))
        self.bins = Bins(settings.bin or length, camera.clock)
        self.coverage = Coverage(self.bins, camera.period)
        self.heat = Heat(camera.format.width, camera.format.height)
        log, trajectories = (
            EventLog(camera.period, settings, camera),
            Trajectories(question.calibration),
        )
        wires = [Tripwire(line) for line in layout.lines]
        watches = [ZoneWatch(zone, self.bins, camera.period) for zone in layout.zones]
        for block in selection.blocks(camera):
            self.coverage.add(block.frames)
            _replay(block, log)
            steps = trajectories.add(block)
            for add in (self.heat.add, *(one.add for one in wires), *(one.add for one in watches)):
                add(steps)
        log.close(selection.last_changes(camera))
        self.events = self.labelled(log.events)
        self.paths = trajectories.close()
        self.crossings: list[Crossing] = sorted(one for wire in wires for one in wire.close())
        self.visits: list[Visit] = sorted(
            (one for watch in watches for one in watch.visits),
            key=lambda visit: (visit.start_time, visit.track),
        )

    @property
    def frames(self) -> int:
        return sum(shot.frames for shot in self.coverage.shots)

    @cached_property
    def tallies(self) -> dict[tuple[int, Subject], Tally]:
        return tallies(self.crossings, self.visits, self.bins, self.question.labels)

    def labelled(self, events: list[Event]) -> list[Event]:
        for event in events:
            event.label = self.question.labels.get(event.track or 0)
        return events


def _replay(block: Block, log: EventLog) -> None:
    chosen, times, reached = key_frames(block), block.frames.time, -1
    for position, record in zip(chosen.tolist(), block.records(chosen), strict=True):
        if position > reached + 1:
            log.skip(float(times[position - 1]))
        log.add(record)
        reached = position
