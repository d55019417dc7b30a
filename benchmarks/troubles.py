"""Troubles from bug reports, on backdrops that no weights saw and in several encodings.

Each clip has two visits, and a trouble that begins between them. None of this is drawn by the code
that paints the training examples.
"""

import argparse
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.accuracy_objects import Outcome, measure, write_sheet
from benchmarks.accuracy_tables import markdown
from niidmsl_cli.imaging.spread import spread
from niidmsl_cli.media.opening import open_source
from niidmsl_cli.options.settings import Settings
from training.scenes import DATA, ROOT

WIDTH, HEIGHT, FRAMES = 360, 240, 420
VISITS, VISIT_FRAMES, ONSET = (30, 320), 70, 150
# Each backdrop's footage, and how its clips are encoded.
BACKDROPS = {
    "lawn": ("real/pets09.mp4", "libx264", {"crf": "23", "g": "50", "preset": "veryfast"}),
    "hall": ("real/visitors.mp4", "mpeg4", {"qmin": "4", "qmax": "4", "g": "12"}),
    "yard": ("clips/thermal_runner.avi", "libx264", {"crf": "30", "g": "250", "preset": "fast"}),
}

# Takes a frame and the number of frames since the onset. It may change the truth in place.
Trouble = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


def _lit(frame: np.ndarray, drawn: np.ndarray, blur: float, opacity: float) -> np.ndarray:
    cover = cv2.GaussianBlur(drawn, (0, 0), blur)[..., None] * np.float32(opacity / 255)
    return frame + cover * (245 - frame)


def night_vision(frame: np.ndarray, truth: np.ndarray, age: int) -> np.ndarray:
    grey = frame @ np.float32([0.6, 0.3, 0.1])
    return np.dstack([20 + 0.6 * 255 * (grey / 255) ** 0.7] * 3) if age >= 0 else frame


def colour_bars(frame: np.ndarray, truth: np.ndarray, age: int) -> np.ndarray:
    bars = 191 * np.float32(list(product((1, 0), repeat=3)))[None]
    return (
        cv2.resize(bars, (WIDTH, HEIGHT), None, 0, 0, cv2.INTER_NEAREST) if 0 <= age < 60 else frame
    )


def cut(frame: np.ndarray, truth: np.ndarray, age: int) -> np.ndarray:
    return frame[::-1, ::-1, ::-1] if 0 <= age < 90 else frame


def re_aimed(frame: np.ndarray, truth: np.ndarray, age: int) -> np.ndarray:
    shift = np.float32([[1, 0, -70], [0, 1, 20]])
    shift[:, 2] *= np.clip(age / 15, 0, 1)
    truth[:] = cv2.warpAffine(truth, shift, (WIDTH, HEIGHT), flags=cv2.INTER_NEAREST)
    return cv2.warpAffine(frame, shift, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)


def cobweb(frame: np.ndarray, truth: np.ndarray, age: int) -> np.ndarray:
    drawn, sway = np.zeros_like(truth), round(14 * np.sin(age / 4) + 6 * np.sin(age / 1.7))
    cv2.line(drawn, (WIDTH, 90 + sway), (250 + sway, 0), 255, 4)
    return _lit(frame, drawn, 2, 0.7 * (age >= 0))


def rain(frame: np.ndarray, truth: np.ndarray, age: int) -> np.ndarray:
    drawn, random = np.zeros_like(truth), np.random.default_rng(age + ONSET)
    for x, y in random.integers((WIDTH, HEIGHT), size=(60, 2)).tolist():
        cv2.line(drawn, (x, y), (x + 3, y + int(random.integers(10, 22))), 255)
    return _lit(frame, drawn, 0.6, 0.7 * (age >= 0))


def clock(frame: np.ndarray, truth: np.ndarray, age: int) -> np.ndarray:
    seconds = 3590 + (age + ONSET) // 25
    text = f"2026-03-14 {9 + seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    shown = frame.clip(0, 255).astype(np.uint8)
    for offset, ink in ((1, 0), (0, 255)):
        cv2.putText(shown, text, (8 + offset, 18 + offset), 0, 0.45, (ink,) * 3, 1, cv2.LINE_AA)
    return shown.astype(np.float32)


def moths(frame: np.ndarray, truth: np.ndarray, age: int) -> np.ndarray:
    drawn, random = np.zeros_like(truth), np.random.default_rng((age + ONSET) // 35)
    start, step = random.uniform(0, (WIDTH, HEIGHT)), random.choice([-1, 1], 2) * (32, 18)
    ends = [(start + step * (age % 35 - 13 + part)).astype(int) for part in (0, 0.7)]
    cv2.line(drawn, *ends, 255, 5)
    return _lit(frame, drawn, 1.8, 0.85 * (10 <= age % 35 < 16))


def smear(frame: np.ndarray, truth: np.ndarray, age: int) -> np.ndarray:
    row = 176 if age < 60 else 96
    return frame[np.minimum(np.arange(HEIGHT), row)] if 0 <= age < 130 and age % 80 < 25 else frame


def headlights(frame: np.ndarray, truth: np.ndarray, age: int) -> np.ndarray:
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    pool = np.exp(-np.square((columns - (age % 70 - 10) * 14) / 70) - np.square((rows - 170) / 50))
    return frame * (0.45 + 0.5 * pool[..., None] * (0 <= age < 140)).astype(np.float32)


def autofocus(frame: np.ndarray, truth: np.ndarray, age: int) -> np.ndarray:
    blur = 3 * np.sin(age * np.pi / 25) ** 2 * (0 <= age < 125)
    return cv2.GaussianBlur(frame, (0, 0), blur) if blur > 0.2 else frame


TROUBLES: tuple[Trouble, ...] = (
    *(night_vision, colour_bars, cut, re_aimed, cobweb, rain),
    *(clock, moths, smear, headlights, autofocus),
)


def _with_walker(frame: np.ndarray, number: int) -> np.ndarray:
    """Draws on the frame, and returns the truth."""
    figure = np.zeros((HEIGHT, WIDTH, 4), np.uint8)
    for first, coat in zip(VISITS, ((150, 40, 50), (40, 70, 130)), strict=True):
        if 0 <= (age := number - first) < VISIT_FRAMES:
            x, stride = round(-20 + (WIDTH + 40) * age / VISIT_FRAMES), round(12 * np.sin(age / 2))
            for foot in (-stride, stride):
                cv2.line(figure, (x, 165), (x + foot, 200), (35, 35, 45, 255), 8)
            cv2.ellipse(figure, (x, 142), (14, 28), 0, 0, 360, (*coat, 255), -1)
            cv2.circle(figure, (x, 108), 9, (215, 170, 140, 255), -1)
    np.copyto(frame, figure[..., :3], where=figure[..., 3:] > 0)
    return figure[..., 3].copy()


def _frames(backdrop: np.ndarray, trouble: Trouble) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    grain = np.random.default_rng(0).normal(0, 2, (HEIGHT + FRAMES, WIDTH, 3)).astype(np.float32)
    for number in range(FRAMES):
        frame = backdrop.copy()
        truth = _with_walker(frame, number)
        frame = trouble(frame, truth, number - ONSET) + grain[number * 37 % FRAMES :][:HEIGHT]
        yield frame.clip(0, 255).round().astype(np.uint8), truth


def write_clip(data: Path, backdrop: str, trouble: Trouble, path: Path) -> None:
    footage, codec, options = BACKDROPS[backdrop]
    with open_source(data / footage) as source:
        some = [frame.pixels() for frame in source.read(spread(min(len(source.numbers), 800), 15))]
    still = cv2.resize(np.median(some, axis=0), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    still = np.broadcast_to(np.atleast_3d(still), (HEIGHT, WIDTH, 3)).astype(np.float32, order="C")
    with av.open(path, "w") as video, av.open(path.with_stem(f"{path.stem}_truth"), "w") as masks:
        size = {"width": WIDTH, "height": HEIGHT}
        frames = video.add_stream(codec, 25, options, **size)
        truths = masks.add_stream("ffv1", 25, pix_fmt="gray", **size)
        for frame, truth in _frames(still, trouble):
            video.mux(frames.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
            masks.mux(truths.encode(av.VideoFrame.from_ndarray(truth, "gray")))
        video.mux(frames.encode())
        masks.mux(truths.encode())


def score(data: Path, folder: Path, settings: Settings, case: tuple[Trouble, str]) -> Outcome:
    cv2.setNumThreads(1)
    trouble, backdrop = case
    path = folder / f"{trouble.__name__}-{backdrop}.mkv"
    if not path.exists():
        write_clip(data, backdrop, trouble, path)
    return measure(path, settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--build", type=Path, default=ROOT / "build/troubles")
    parser.add_argument("--online", action="store_true")
    options = parser.parse_args()
    options.build.mkdir(parents=True, exist_ok=True)
    scoring = partial(
        score, options.data, options.build, Settings(online=options.online, threads=1)
    )
    rows = [["Trouble", *(f"{name}: F, events" for name in BACKDROPS)]]
    with ProcessPoolExecutor() as pool:
        results = pool.map(scoring, product(TROUBLES, BACKDROPS))
        for name in (trouble.__name__ for trouble in TROUBLES):
            outcomes = [next(results) for _ in BACKDROPS]
            write_sheet(outcomes, options.build / f"{name}.jpg")
            rows.append([name, *(f"{one.f_measure:.2f}, {one.events}" for one in outcomes)])
    print(markdown(rows))


if __name__ == "__main__":
    main()
