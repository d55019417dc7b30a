"""The files written for one camera, each by a sink that is given its frames in order."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol, TypeVar

import cv2
import numpy as np

from niidmsl_cli import events, media, report
from niidmsl_cli.media import Picture
from niidmsl_cli.media.mask_png import encode_mask
from niidmsl_cli.media.stills import writing
from niidmsl_cli.output_files import OUTPUT_FILES
from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.pipeline.pictures import Backgrounds, Foregrounds
from niidmsl_cli.pipeline.stacks import StackFiles
from niidmsl_cli.scene.types import Separation

# Each view has half a dozen videos of components, so the views are shared between this many sinks.
COMPONENT_WRITERS = 3

Result = TypeVar("Result", contravariant=True)


class Sink(Protocol[Result]):
    def add(self, result: Result, /) -> None: ...

    def close(self) -> None: ...


Openers = dict[str, Callable[[Path], Sink[Result]]]


def mask_sinks(camera: Camera, folder: Path) -> Iterator[tuple[str, Sink[Separation]]]:
    """A sink for each output that is asked for and needs only the separations, with its name."""
    format, live = camera.format, camera.is_live

    def video(render: Callable[[Separation], Picture]) -> Callable[[Path], Sink[Separation]]:
        return lambda path: _Video(media.VideoWriter(path, format, live=live), render)

    def mask_png(result: Separation) -> bytes:
        return encode_mask(result.runs, format.shape)

    openers: Openers[Separation] = {
        "background": video(Backgrounds()),
        "foreground": lambda path: video(Foregrounds(format))(path),
        "residual": video(lambda result: format.picture(result.residual()[..., None])),
        "masks": lambda path: _Video(media.PngVideoWriter(path, format), mask_png),
        "probability": lambda path: _Video(
            media.PngVideoWriter(path, format),
            lambda result: cv2.imencode(".png", result.probability())[1].tobytes(),
        ),
        "mask-frames": lambda path: _MaskFrames(path, mask_png, live),
        "components": lambda path: report.ComponentMaps(path, format, camera.length),
        "overlay": lambda path: events.OverlayVideo(path, format, live=live),
    }
    yield from _open(openers, camera, folder)
    if "component-videos" in camera.settings.write:
        path = folder / OUTPUT_FILES["component-videos"].place
        for part in range(COMPONENT_WRITERS):
            views = slice(part, None, COMPONENT_WRITERS)
            yield f"component-videos {part + 1}", report.ComponentVideos(path, format, views)


def object_sinks(
    camera: Camera, folder: Path, log: events.EventLog, still: Callable[[], np.ndarray]
) -> Iterator[tuple[str, Sink[events.Observation]]]:
    """The same for the outputs that need objects or events. `still` gives the background."""
    picture = folder / OUTPUT_FILES["tracks"].files[1]
    openers: Openers[events.Observation] = {
        "boxes": report.BoxWriter,
        "tracks": lambda path: report.TrackWriter(path, picture, camera.format, still),
        "stacks": lambda path: StackFiles(folder, camera),
        "clips": lambda path: events.event_clips(path, camera.footage, log, camera.settings),
    }
    return _open(openers, camera, folder)


def _open(
    openers: Openers[Result], camera: Camera, folder: Path
) -> Iterator[tuple[str, Sink[Result]]]:
    for name in camera.settings.write:
        if name in openers:
            folder.mkdir(exist_ok=True)
            yield name, openers[name](folder / OUTPUT_FILES[name].place)


class _Video:
    def __init__(
        self, writer: media.VideoWriter | media.PngVideoWriter, render: Callable[[Separation], Any]
    ) -> None:
        self._writer = writer
        self._render = render

    def add(self, separation: Separation) -> None:
        self._writer.write(self._render(separation), separation.frame.time)

    def close(self) -> None:
        self._writer.close()


class _MaskFrames:
    def __init__(self, folder: Path, png: Callable[[Separation], bytes], is_watched: bool) -> None:
        folder.mkdir(exist_ok=True)
        self._folder, self._png = folder, png
        self._draft = folder / ".next" if is_watched else None

    def add(self, separation: Separation) -> None:
        path = self._folder / f"bin{separation.frame.number:06}.png"
        with writing(target := self._draft or path):
            target.write_bytes(self._png(separation))
        if self._draft:  # whoever watches a live folder must never read half a file
            self._draft.replace(path)

    def close(self) -> None:
        if self._draft:
            self._draft.unlink(missing_ok=True)
