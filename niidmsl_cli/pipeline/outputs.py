"""The files written for one camera, each by a sink that is given its frames in order."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np

from niidmsl_cli import media, report
from niidmsl_cli.media import Format, Picture
from niidmsl_cli.media.format import NO_COLOUR
from niidmsl_cli.media.resample import shrink
from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.scene.types import CameraModel, Separation


class Sink(Protocol):
    def add(self, separation: Separation) -> None: ...

    def close(self) -> None: ...


def open_sinks(camera: Camera, model: CameraModel, folder: Path) -> Iterator[tuple[str, Sink]]:
    """A sink for each of the camera's outputs that is asked for, with that output's name."""
    format, settings, live = camera.format, camera.settings, camera.is_live

    def video(name: str, render: Callable[[Separation], Picture]) -> Sink:
        return _Video(media.VideoWriter(folder / name, format, live=live), render)

    openers: dict[str, Callable[[], Sink]] = {
        "background": lambda: video("background.mp4", lambda result: result.background()),
        "foreground": lambda: video("foreground.mp4", lambda result: _cut_out(result, format)),
        "residual": lambda: video(
            "residual.mp4", lambda result: format.picture(result.residual()[..., None])
        ),
        "masks": lambda: _Video(
            media.MaskVideoWriter(folder / "masks.mkv", format),
            lambda result: result.mask,
        ),
        "mask-frames": lambda: _MaskFrames(folder / "masks", live),
        "components": lambda: report.ComponentMaps(
            folder / "components", format, model, camera.length
        ),
        "component-videos": lambda: report.ComponentVideos(folder / "components", format, model),
        "overlay": lambda: report.OverlayVideo(folder / "overlay.mp4", format, live=live),
        "boxes": lambda: report.BoxWriter(folder / "boxes.csv", format, settings),
        "clips": lambda: report.EventClips(folder / "clips", format, settings),
    }
    for output in settings.write:
        if output in openers:
            folder.mkdir(exist_ok=True)
            yield output, openers[output]()


class _Video:
    def __init__(
        self, writer: media.VideoWriter | media.MaskVideoWriter, render: Callable[[Separation], Any]
    ) -> None:
        self._writer = writer
        self._render = render

    def add(self, separation: Separation) -> None:
        self._writer.write(self._render(separation), separation.frame.time)

    def close(self) -> None:
        self._writer.close()


class _MaskFrames:
    def __init__(self, folder: Path, is_watched: bool) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._draft = folder / ".next" if is_watched else None

    def add(self, separation: Separation) -> None:
        path = self._folder / f"bin{separation.frame.number:06}.png"
        media.write_mask(self._draft or path, separation.mask)
        if self._draft:  # whoever watches a live folder must never read half a file
            self._draft.replace(path)

    def close(self) -> None:
        if self._draft:
            self._draft.unlink(missing_ok=True)


def _cut_out(separation: Separation, format: Format) -> Picture:
    """The frame where the mask is on, and black elsewhere."""
    frame, mask = separation.frame.picture(), separation.mask
    chroma_mask = shrink(mask, 2)
    planes = (
        (frame.y, mask, format.black),
        (frame.u, chroma_mask, NO_COLOUR),
        (frame.v, chroma_mask, NO_COLOUR),
    )
    return Picture(
        *(
            cv2.copyTo(plane, where, np.full(plane.shape, blank, np.uint8))
            for plane, where, blank in planes
        )
    )
