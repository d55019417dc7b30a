"""The files written for one camera, each by a sink that is given its frames in order."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

import cv2

from niidmsl_cli.events.log import EventLog
from niidmsl_cli.imaging.format import Picture
from niidmsl_cli.media.write.mask_png import encode_mask
from niidmsl_cli.media.write.matroska import PngVideoWriter
from niidmsl_cli.media.write.video import VideoWriter
from niidmsl_cli.options.output_files import OUTPUT_FILES
from niidmsl_cli.outputs.clips import LiveClips
from niidmsl_cli.outputs.components import ComponentMaps, ComponentVideos
from niidmsl_cli.outputs.frames import MaskFrames, RenderedVideo
from niidmsl_cli.outputs.overlay import OverlayVideo
from niidmsl_cli.outputs.pictures import Backgrounds, Foregrounds
from niidmsl_cli.outputs.stacks import StackFiles
from niidmsl_cli.outputs.tables import BoxWriter
from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.scene.types import Separation
from niidmsl_cli.tracking.hindsight import Hindsight, Labelled
from niidmsl_cli.tracking.recorder import Observation

# Each view has half a dozen videos of components, so the views are shared between this many sinks.
COMPONENT_WRITERS = 3


class Sink[Result](Protocol):
    def add(self, result: Result, /) -> None: ...

    def close(self) -> None: ...


type Openers[Result] = dict[str, Callable[[Path], Sink[Result]]]


def mask_sinks(camera: Camera, folder: Path) -> Iterator[tuple[str, Sink[Separation]]]:
    """A sink for each output that is asked for and needs only the separations, with its name."""
    format, live = camera.format, camera.is_live

    def video(render: Callable[[Separation], Picture]) -> Callable[[Path], Sink[Separation]]:
        return lambda path: RenderedVideo(VideoWriter(path, format, live=live), render)

    def mask_png(result: Separation) -> bytes:
        return encode_mask(result.runs, format.shape)

    openers: Openers[Separation] = {
        "background": video(Backgrounds()),
        "foreground": lambda path: video(Foregrounds(format))(path),
        "residual": video(lambda result: format.picture(result.residual()[..., None])),
        "masks": lambda path: RenderedVideo(PngVideoWriter(path, format), mask_png),
        "probability": lambda path: RenderedVideo(
            PngVideoWriter(path, format),
            lambda result: cv2.imencode(".png", result.probability())[1].tobytes(),
        ),
        "mask-frames": lambda path: MaskFrames(path, mask_png, live),
        "components": lambda path: ComponentMaps(path, format, camera.length),
    }
    yield from _open(openers, camera, folder)
    if "component-videos" in camera.settings.write:
        path = folder / OUTPUT_FILES["component-videos"].place
        for part in range(COMPONENT_WRITERS):
            views = slice(part, None, COMPONENT_WRITERS)
            yield f"component-videos {part + 1}", ComponentVideos(path, format, views)


def object_sinks(
    camera: Camera, folder: Path, log: EventLog
) -> Iterator[tuple[str, Sink[Observation]]]:
    """The same for those that need objects. Only a stream's boxes and clips cannot wait."""
    openers: Openers[Observation] = {
        "stacks": lambda path: with_hindsight(
            StackFiles(folder, camera.format, camera.footage.is_timed, camera.length)
        ),
        "overlay": lambda path: with_hindsight(
            OverlayVideo(path, camera.format, live=camera.is_live)
        ),
    }
    if camera.is_live:
        openers["boxes"] = BoxWriter
        openers["clips"] = lambda path: LiveClips(
            path, camera.footage, log, camera.settings, camera.losses
        )
    return _open(openers, camera, folder)


def with_hindsight(sink: Sink[Labelled]) -> Sink[Observation]:
    return Hindsight(sink.add, sink.close)


def _open[Result](
    openers: Openers[Result], camera: Camera, folder: Path
) -> Iterator[tuple[str, Sink[Result]]]:
    for name in camera.settings.write:
        if name in openers:
            folder.mkdir(exist_ok=True)
            yield name, openers[name](folder / OUTPUT_FILES[name].place)
