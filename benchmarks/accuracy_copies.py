"""Altered copies of sequences, with their truth: defaults that overfit score worse on them."""

import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from niidmsl_cli.imaging.format import BT601, Format
from niidmsl_cli.media.images.stills import write_image
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.scoring import open_truth
from niidmsl_cli.scoring.labels import CDNET_UNKNOWN


@dataclass(frozen=True)
class Alteration:
    mirrored: bool = False
    backwards: bool = False
    scale: float = 1.0
    size: tuple[int, int] | None = None  # instead of a scale
    crf: int | None = None  # H.264 in 4:2:0 at this quality; None is lossless

    def size_of(self, format: Format) -> tuple[int, int]:
        unit = 2 if self.crf else 1
        sides = (format.width, format.height)
        width, height = (round(side * self.scale / unit) * unit for side in sides)
        return self.size or (width, height)

    def applied(self, image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        method = cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_CUBIC
        return cv2.resize(
            cv2.flip(image, 1) if self.mirrored else image, size, interpolation=method
        )


COPIES = {
    "flipped": Alteration(mirrored=True),
    "reversed": Alteration(backwards=True),
    "rescaled": Alteration(scale=0.7),
    "recompressed": Alteration(crf=26),
    "1080p": Alteration(size=(1920, 1080), crf=18),
}


def make_copy(sequence: Path, kind: str, cache: Path) -> Path:
    """A sequence folder with one video and `groundtruth/`, made unless it is in the cache."""
    folder = cache / kind / sequence.parent.name / sequence.name
    if not folder.exists():
        print(f"Making {folder}", file=sys.stderr)
        draft = folder.with_name(f".{folder.name}")
        shutil.rmtree(draft, ignore_errors=True)
        (draft / "groundtruth").mkdir(parents=True)
        _write_copy(sequence, COPIES[kind], draft)
        draft.rename(folder)
    return folder


def _write_copy(sequence: Path, change: Alteration, folder: Path) -> None:
    with open_source(sequence) as source:
        format, numbers = source.format, source.numbers.tolist()
        size = change.size_of(format)
        frames = source.read(range(len(numbers)))
        pictures: Iterable[np.ndarray] = (format.display(frame.pixels()) for frame in frames)
        if change.backwards:
            pictures = reversed(list(pictures))
        altered = (change.applied(picture, size) for picture in pictures)
        _encode(folder / f"{sequence.name}.mp4", altered, format, size, change.crf)
    with open_truth(sequence, numbers, format.width, format.height) as truth:
        for position, number in enumerate(numbers[::-1] if change.backwards else numbers):
            if number in truth:
                foreground, scored = (
                    change.applied(mask * np.uint8(255), size) for mask in truth.labels(number)
                )
                labels = np.where(foreground > scored // 2, np.uint8(255), np.uint8(0))
                labels[scored < 128] = CDNET_UNKNOWN
                write_image(folder / "groundtruth" / f"gt{position:06}.png", labels)


def _encode(
    path: Path,
    pictures: Iterable[np.ndarray],
    format: Format,
    size: tuple[int, int],
    crf: int | None,
) -> None:
    codec, pixels = ("libx264", "yuv420p") if crf else ("libx264rgb", "rgb24")
    options = {"crf": str(crf), "preset": "veryfast"} if crf else {"qp": "0", "preset": "ultrafast"}
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream(codec, format.rate, options)
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.width, stream.codec_context.height = size
        stream.codec_context.pix_fmt = pixels
        # The encoder's output depends on its threads, and untagged colours are guessed from size.
        stream.codec_context.thread_count = 1
        if crf:
            stream.codec_context.colorspace = BT601
        for picture in pictures:
            rgb = picture if picture.ndim == 3 else np.dstack([picture] * 3)
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
            container.mux(stream.encode(frame.reformat(format=pixels, dst_colorspace="itu601")))
        container.mux(stream.encode())
