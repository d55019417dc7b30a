"""Draw the synopsis, and list when each track plays in it."""

import math
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from niidmsl_cli.events.answer import Answer
from niidmsl_cli.media.time.clock import iso
from niidmsl_cli.media.write.video import VideoWriter
from niidmsl_cli.outputs.backdrops import read_backdrop
from niidmsl_cli.outputs.replay import Replay
from niidmsl_cli.outputs.synopsis.cutouts import Cutout, Cutouts
from niidmsl_cli.outputs.synopsis.schedule import schedule
from niidmsl_cli.outputs.synopsis.tubes import BOX, CORNER, Tube, find_tubes
from niidmsl_cli.outputs.text import clock, write_csv
from niidmsl_cli.runtime.progress import Progress

LEAST_SIDE, MOST_SIDE = 480, 1280  # small frames are enlarged, so that the times can be read
LEAST_RATE, MOST_RATE = 5, 15
SEE_THROUGH = 0.4  # where one object covers another
ROWS_PER_FONT_SCALE, LEAST_FONT_SCALE = 1400, 0.38
DAY = 86400
COLUMNS = "track", "label", "start_time", "start_clock", "synopsis_start", "synopsis_end"


def write_synopsis(
    video: Path, table: Path, answer: Answer, replay: Replay, progress: Progress
) -> None:
    camera = answer.camera
    step = max(math.ceil(1 / camera.period / MOST_RATE - 0.01), 1)
    rate = max(1 / camera.period / step, LEAST_RATE)
    side = max(camera.format.shape)
    scale = min(max(side, LEAST_SIDE), MOST_SIDE) / side
    height, width = (max(round(scale * one), 2) for one in camera.format.shape)
    format = replace(
        replay.source.format,
        width=width,
        height=height,
        rate=Fraction(rate).limit_denominator(1001),
    )
    caption = Caption(answer, height)

    def extent(tube: Tube) -> np.ndarray:
        corner, size = scale * tube.rows[:, CORNER], scale * tube.rows[:, BOX][:, 2:]
        spare = np.maximum(caption.size[0] - size[:, :1], 0) * [0.5, 0]
        edges = corner - spare - [0, caption.size[1]], corner + size + spare
        return np.hstack(edges) / [width, height, width, height]

    tubes = find_tubes(answer, rate, step)
    reels = schedule(tubes, rate, answer.coverage.seconds.total(), extent)
    with tempfile.TemporaryFile(dir=video.parent) as file, VideoWriter(video, format) as writer:
        cutouts = Cutouts(file, scale)
        cutouts.cut(tubes, replay, progress)
        if not reels:
            writer.write(format.picture(read_backdrop(camera, 1, (width, height))), 0)
        length = max((one.end for one in tubes), default=0)
        for scene, together in reels:
            ground = read_backdrop(camera, scene, (width, height))
            for frame in range(
                min(one.start for one in together), max(one.end for one in together)
            ):
                progress("Drawing the synopsis", frame, length)
                playing = (one for one in together if one.start <= frame < one.end)
                shown = list(filter(None, (cutouts.of(one, frame - one.start) for one in playing)))
                writer.write(format.picture(_drawn(ground, shown, caption.draw)), frame / rate)
    rows = (
        (
            *(path.track, answer.question.labels.get(path.track)),
            *(round(path.start.time, 3), iso(camera.clock.at(path.start.time))),
            *(round(frame / rate, 3) for frame in (tube.start, tube.end)),
        )
        for tube in tubes
        for path in [tube.path]
    )
    write_csv(table, COLUMNS, rows)


class Caption:
    """An object's time, above it."""

    def __init__(self, answer: Answer, height: int) -> None:
        shots, self._clock = answer.coverage.shots, answer.camera.clock
        has_days = bool(shots) and shots[-1].end.time - shots[0].start.time > DAY
        self._form = "%m-%d %H:%M:%S" if has_days else "%H:%M:%S"
        self._font = cv2.FONT_HERSHEY_SIMPLEX, max(height / ROWS_PER_FONT_SCALE, LEAST_FONT_SCALE)
        self.size = self._size(self._text(0))

    def draw(self, picture: np.ndarray, cutout: Cutout) -> None:
        across, down = self._size(text := self._text(cutout.time))
        left = cutout.x + (cutout.pixels.shape[1] - across) // 2
        left, top = max(min(left, picture.shape[1] - across), 0), max(cutout.y - down, 0)
        picture[top : top + down, left : left + across] //= 4
        cv2.putText(
            picture, text, (left + 2, top + down - 3), *self._font, (255,) * 3, 1, cv2.LINE_AA
        )

    def _text(self, time: float) -> str:
        known = self._clock.at(time)
        return known.strftime(self._form) if known else clock(time)[:-4]

    def _size(self, text: str) -> tuple[int, int]:
        (across, down), _ = cv2.getTextSize(text, *self._font, 1)
        return across + 4, down + 4


def _drawn(
    ground: np.ndarray, cutouts: Sequence[Cutout], caption: Callable[[np.ndarray, Cutout], None]
) -> np.ndarray:
    """What stands lower in the picture is nearer, so it is drawn later."""
    picture, covered = ground.copy(), np.zeros(ground.shape[:2], np.float32)
    for x, y, pixels, opacity, _ in sorted(cutouts, key=lambda one: one.y + len(one.pixels)):
        window = np.s_[max(y, 0) : max(y + len(pixels), 0), max(x, 0) : max(x + pixels.shape[1], 0)]
        height, width = covered[window].shape
        if height and width:
            own = np.s_[max(-y, 0) :, max(-x, 0) :], np.s_[:height, :width]
            pixels, opacity = (one[own[0]][own[1]] for one in (pixels, opacity))
            share = opacity * (1 - SEE_THROUGH * covered[window])
            picture[window] = cv2.blendLinear(pixels, picture[window], share, 1 - share)
            covered[window] = np.maximum(covered[window], opacity)
    for cutout in cutouts:
        caption(picture, cutout)
    return picture
