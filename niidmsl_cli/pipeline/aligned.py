"""Cameras that see the same pixels (--aligned): what they must share, and their frames in step."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.imaging.frame import Frame
from niidmsl_cli.media.selection import ABSENT, align_cameras
from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.pipeline.sample_choice import opening

Instant = dict[int, Frame]  # by the index of each camera that has a frame then


def check_aligned(cameras: Sequence[Camera]) -> None:
    first, reach = cameras[0].format, _reach(cameras)
    for camera in cameras:
        format = camera.format
        if (format.width, format.height) != (first.width, first.height):
            raise InputError(
                f"{camera.footage.label}: is {format.width}x{format.height} but {cameras[0].name} "
                f"is {first.width}x{first.height}; --aligned needs frames of the same pixels"
            )
        clock = camera.clock
        others = np.sort(np.concatenate([one.clock for one in cameras if one is not camera]))
        is_alone = others.searchsorted(clock - reach) == others.searchsorted(clock + reach)
        if alone := np.count_nonzero(is_alone):
            camera.notes.append(
                f"{camera.name}: {alone} of {len(clock)} frames have no other camera's beside "
                "them, and are decided alone (--offset and --fps align cameras)"
            )


def instants(cameras: Sequence[Camera]) -> Generator[Instant]:
    """Every frame once, in time order, with the other cameras' frames of that moment."""
    reach = _reach(cameras)
    with ExitStack() as opened:
        readers = [opened.enter_context(closing(camera.frames())) for camera in cameras]
        heads = [next(reader, None) for reader in readers]
        while waiting := {index: frame for index, frame in enumerate(heads) if frame}:
            times = {index: frame.time + cameras[index].offset for index, frame in waiting.items()}
            latest = min(times.values()) + reach
            instant = {index: waiting[index] for index in times if times[index] <= latest}
            yield instant
            for index in instant:
                heads[index] = next(readers[index], None)


def sampled(cameras: Sequence[Camera], count: int) -> list[Camera]:
    """The cameras with only so many instants selected, of those that their models learnt from."""
    openings = list(map(opening, cameras))
    clocks = [c.source.times[own] + c.offset for c, own in zip(cameras, openings, strict=True)]
    return [
        replace(camera, selected=studied[own[own != ABSENT]], only_scored=own[:0])
        for camera, studied, own in zip(
            cameras, openings, align_cameras(clocks, count), strict=True
        )
    ]


def _reach(cameras: Sequence[Camera]) -> float:
    """Frames are of one moment within half the fastest camera's period, and a rounding error."""
    return 0.51 / float(max(camera.footage.format.rate for camera in cameras))
