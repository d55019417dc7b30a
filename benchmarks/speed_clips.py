"""Large and long clips for the speed benchmark, made from the real footage on first use."""

import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from niidmsl_cli.media.images.stills import read_image
from niidmsl_cli.media.opening import open_source

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared" / "data"
CLIPS = ROOT / "build" / "bench" / "clips"

FULL_HD, ULTRA_HD = (1920, 1080), (3840, 2160)
# CABAC, B-frames and a keyframe every 250 frames, as x264 makes them by default.
ENCODING = {"preset": "veryfast", "crf": "20"}
# As a recorder saves a camera: a fixed bit rate and a keyframe every 2 seconds.
RECORDER_ENCODING = {"preset": "veryfast", "b": "3M", "maxrate": "3M", "bufsize": "6M", "g": "50"}
GRAIN, NIGHT_LANE_FRAMES = 2.0, range(1081)
HIGHWAY_TRUTH = range(470, 1701)
DUSK_GAINS = np.array([0.22, 0.25, 0.38], np.float32)  # R, G, B left at the end of the day
DUSK_NOISE = 2.0
DUSK_TRUTH_FRAMES = 1200


def clip(name: str) -> Path:
    """A folder with `video.mp4` and, for some, `groundtruth/` numbered from 0."""
    folder = CLIPS / name
    if not folder.exists():
        print(f"building {folder}", file=sys.stderr)
        unfinished = CLIPS / f"{name}.part"
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        RECIPES[name](unfinished)
        unfinished.rename(folder)
    return folder


def video(name: str) -> Path:
    return clip(name) / "video.mp4"


def _encode(
    path: Path, images: Iterable[np.ndarray], size: tuple[int, int], encoding: dict = ENCODING
) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, encoding)
        stream.codec_context.width, stream.codec_context.height = size
        for image in images:
            enlarged = cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)
            planes = cv2.cvtColor(enlarged, cv2.COLOR_RGB2YUV_I420).view(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_numpy_buffer(planes, "yuv420p")))
        container.mux(stream.encode(None))


def _footage(path: Path, numbers: range) -> Iterator[np.ndarray]:
    with open_source(path) as source:
        for frame in source.read(np.flatnonzero(np.isin(source.numbers, numbers))):
            yield frame.pixels()


def _copy_truth(sequence: Path, number: int, target: Path, size: tuple[int, int]) -> None:
    labels = read_image(sequence / "groundtruth" / f"gt{number:06d}.png")[:, :, 0]
    target.parent.mkdir(exist_ok=True)
    cv2.imwrite(str(target), cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT))


def _enlarge(path: str, numbers: range, size: tuple[int, int], folder: Path) -> None:
    _encode(folder / "video.mp4", _footage(DATA / path, numbers), size)


def _enlarge_with_truth(path: str, numbers: range, folder: Path) -> None:
    _enlarge(path, numbers, FULL_HD, folder)
    first, last = map(int, (DATA / path / "temporalROI.txt").read_text().split())
    for position, number in enumerate(numbers):
        if first <= number <= last:
            target = folder / "groundtruth" / f"gt{position:06d}.png"
            _copy_truth(DATA / path, number, target, FULL_HD)


def _repeat(name: str, times: int, folder: Path) -> None:
    with av.open(str(folder / "video.mp4"), "w") as output:
        for turn in range(times):
            with av.open(str(video(name))) as original:
                track = original.streams.video[0]
                if turn == 0:
                    copy = output.add_stream_from_template(track)
                for packet in original.demux(track):
                    if packet.pts is not None and packet.dts is not None:
                        packet.pts += turn * (track.duration or 0)
                        packet.dts += turn * (track.duration or 0)
                        packet.stream = copy
                        output.mux(packet)


def _quiet(folder: Path) -> None:
    """`night_lane` three times over at 1080p, with a sensor's grain."""
    random, (width, height) = np.random.default_rng(0), FULL_HD
    grain = random.normal(0, GRAIN, (4 * height, width, 1)).round().astype(np.int8).repeat(3, 2)

    def frames() -> Iterator[np.ndarray]:
        for _ in range(3):
            for image in _footage(DATA / "clips" / "night_lane.mp4", NIGHT_LANE_FRAMES):
                top = random.integers(len(grain) - height)
                enlarged = cv2.resize(image, FULL_HD, interpolation=cv2.INTER_CUBIC)
                yield cv2.add(enlarged, grain[top : top + height], dtype=cv2.CV_8U)

    _encode(folder / "video.mp4", frames(), FULL_HD, RECORDER_ENCODING)


def _tour(folder: Path) -> None:
    """A 1080p camera that visits 14 views twice, more than the scenes that are remembered."""
    views = [(f"cdnet/{name}", range(700, 1000)) for name in ("highway", "office", "canoe")]
    views += [(f"clips/{path.name}", range(300)) for path in sorted(DATA.glob("clips/*.[am]*"))]
    views += [(f"multicam/sitting/cam{n}/video.avi", range(300)) for n in (1, 2, 3, 4)]
    images = (image for path, numbers in 2 * views for image in _footage(DATA / path, numbers))
    coloured = (image.repeat(3 // image.shape[2], axis=2) for image in images)
    _encode(folder / "video.mp4", coloured, FULL_HD, RECORDER_ENCODING)


def _dusk(count: int, folder: Path) -> None:
    """`highway` played back and forth while the light fades, turns blue and leaves one side."""
    sequence = DATA / "cdnet" / "highway"
    images = list(_footage(sequence, HIGHWAY_TRUTH))
    height, width, _ = images[0].shape
    turn = len(images) - 1
    order = turn - np.abs(np.arange(count) % (2 * turn) - turn)
    at_dusk = np.linspace(0.7, 1.3, width, dtype=np.float32)[:, None] * DUSK_GAINS
    random = np.random.default_rng(0)
    noise = random.normal(0, DUSK_NOISE, (64 * height, width, 3)).astype(np.float32)

    def frames() -> Iterator[np.ndarray]:
        for position, index in enumerate(order):
            top = random.integers(len(noise) - height)
            lit = images[index] * at_dusk ** (position / count) + noise[top : top + height]
            yield np.clip(lit + 0.5, 0, 255).astype(np.uint8)

    _encode(folder / "video.mp4", frames(), (width, height))
    for position in range(0, count, count // DUSK_TRUTH_FRAMES):
        target = folder / "groundtruth" / f"gt{position:06d}.png"
        _copy_truth(sequence, HIGHWAY_TRUTH[order[position]], target, (width, height))


RECIPES: dict[str, Callable[[Path], None]] = {
    "quiet-1080p": _quiet,
    "quiet-1080p-x10": partial(_repeat, "quiet-1080p", 10),
    "tour-1080p": _tour,
    "highway-1080p": partial(_enlarge_with_truth, "cdnet/highway", range(201, 1701)),
    "office-1080p": partial(_enlarge_with_truth, "cdnet/office", range(1, 2051)),
    "highway-4k": partial(_enlarge, "cdnet/highway", range(1101, 1701), ULTRA_HD),
    **{
        f"sitting{n}-1080p": partial(
            _enlarge, f"multicam/sitting/cam{n}/video.avi", range(400), FULL_HD
        )
        for n in (1, 2, 3, 4)
    },
    "dusk-short": partial(_dusk, 2_460),
    "dusk-long": partial(_dusk, 50_000),
}

if __name__ == "__main__":
    for requested in sys.argv[1:] or RECIPES:
        clip(requested)
