"""Outputs that hold one picture for each frame."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from niidmsl_cli.media.images.stills import writing
from niidmsl_cli.media.write.matroska import PngVideoWriter
from niidmsl_cli.media.write.video import VideoWriter
from niidmsl_cli.scene.types import Separation


class RenderedVideo:
    def __init__(
        self, writer: VideoWriter | PngVideoWriter, render: Callable[[Separation], Any]
    ) -> None:
        self._writer = writer
        self._render = render

    def add(self, separation: Separation) -> None:
        self._writer.write(self._render(separation), separation.frame.time)

    def close(self) -> None:
        self._writer.close()


def mask_name(number: int) -> str:
    return f"bin{number:06}.png"


class MaskFrames:
    def __init__(self, folder: Path, png: Callable[[Separation], bytes], is_watched: bool) -> None:
        folder.mkdir(exist_ok=True)
        self._folder, self._png = folder, png
        self._draft = folder / ".next" if is_watched else None

    def add(self, separation: Separation) -> None:
        path = self._folder / mask_name(separation.frame.number)
        with writing(target := self._draft or path):
            target.write_bytes(self._png(separation))
        if self._draft:  # whoever watches a live folder must never read half a file
            self._draft.replace(path)

    def close(self) -> None:
        if self._draft:
            self._draft.unlink(missing_ok=True)
