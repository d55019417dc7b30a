"""A recorder whose frames show their own numbers and whose sound tells the time."""

from datetime import datetime, timedelta
from fractions import Fraction

import av
import cv2
import numpy as np

RATE = 10
MIDNIGHT_NEARS = datetime(2026, 3, 14, 23, 59, 48)
BITS = 12
X264 = {"crf": "20", "preset": "veryfast", "x264-params": "keyint=10:bframes=2:scenecut=0"}


def numbered(first, count, size=(96, 48)):
    """Bars that spell each frame's number, above noise that makes every packet different."""
    frames = []
    for number in range(first, first + count):
        frame = np.full((48, 96, 3), (160, 90, 60), np.uint8)
        frame[:24] = 30 + 190 * np.repeat(number >> np.arange(BITS) & 1, 8)[:, None]
        frame[40:] = np.random.default_rng(number).integers(60, 200, (8, 96, 1))
        frames.append(cv2.resize(frame, size, interpolation=cv2.INTER_NEAREST))
    return frames


def still_view(view, count, seed=0, noise=2.0):
    """A textured scene in which nothing moves."""
    ground = cv2.resize(np.random.default_rng(view).uniform(40, 200, (12, 24, 3)), (96, 48))
    frames = np.random.default_rng(seed).normal(ground, noise, (count, *ground.shape))
    return list(frames.astype(np.uint8))


def number_of(pixels):
    bars = cv2.resize(pixels, (96, 48))[12, 4::8, 0] > 128
    return int(bars @ (1 << np.arange(BITS)))


def pitch(seconds):
    """A tone that steps up every second, ten times over."""
    return 400 + 200 * (np.floor(seconds) % 10)


def record(
    path, frames, *, since=0.0, sound="aac", codec="libx264", rate=RATE, tags=None, prepare=None,
    x264="", sample_rate=None,
):  # fmt: skip
    """`since` is the first frame's time in the whole recording, for the sound."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w") as output:
        output.metadata.update(tags or {})
        options = X264 | {"x264-params": f"{X264['x264-params']}:{x264}".rstrip(":")}
        video = output.add_stream(codec, rate, options if codec == "libx264" else {})
        video.codec_context.height, video.codec_context.width = frames[0].shape[:2]
        video.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        video.codec_context.thread_count = 1
        sample_rate = sample_rate or {"aac": 16_000, "libopus": 48_000}.get(sound, 8000)
        audio = sound and output.add_stream(sound, sample_rate, layout="mono")
        if prepare:
            prepare(video)
        step = sample_rate // rate
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = index, Fraction(1, rate)
            output.mux(video.encode(frame))
            if audio:
                seconds = since + (index * step + np.arange(step)) / sample_rate
                wave = 12_000 * np.sin(2 * np.pi * pitch(seconds) * seconds)
                samples = av.AudioFrame.from_ndarray(wave.astype(np.int16)[None], "s16", "mono")
                samples.sample_rate, samples.pts = sample_rate, index * step
                output.mux(audio.encode(samples))
        for stream in filter(None, (video, audio)):
            output.mux(stream.encode(None))
    return path


def remux(whole, path, first, end):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(whole) as old, av.open(f"file:{path}", "w") as new:
        track = new.add_stream_from_template(old.streams.video[0])
        for packet in list(old.demux(video=0))[first:end]:
            packet.stream = track
            new.mux(packet)


def name_at(seconds, form="cam_%Y%m%d_%H%M%S.mp4"):
    return (MIDNIGHT_NEARS + timedelta(seconds=seconds)).strftime(form)


def record_spans(folder, *spans, form="cam_%Y%m%d_%H%M%S.mp4", **options):
    """A file for each (start, end) in seconds, named after its start."""
    return [
        record(
            folder / name_at(start, form),
            numbered(round(start * RATE), round((end - start) * RATE)),
            since=start,
            **options,
        )
        for start, end in spans
    ]


def shown(source):
    """The numbers that the source's frames show."""
    return [number_of(frame.pixels()) for frame in source.read(range(len(source.numbers)))]


def played(path):
    """The time and number of each frame that a player shows."""
    with av.open(f"file:{path}") as container:
        frames = list(container.decode(video=0))
    return [one.time for one in frames], [
        number_of(one.to_ndarray(format="rgb24")) for one in frames
    ]


def heard(path, times):
    """The pitch in the tenth of a second around each of these times; 0 for silence."""
    with av.open(f"file:{path}") as container:
        frames = list(container.decode(audio=0))
    rate = frames[0].sample_rate
    wave = np.zeros(round((max(*times, frames[-1].time) + 1) * rate))
    for frame in frames:
        at, samples = round(frame.time * rate), frame.to_ndarray()[0]
        wave[max(at, 0) : max(at + len(samples), 0)] = samples[max(-at, 0) :]
    spectra = (np.abs(np.fft.rfft(wave[round((t - 0.05) * rate) :][: rate // 10])) for t in times)
    return [10 * int(spectrum.argmax()) * (spectrum.max() > 5) for spectrum in spectra]


def packet_data(path, kind="video"):
    with av.open(f"file:{path}") as container:
        return [bytes(packet) for packet in container.demux(**{kind: 0}) if packet.size]
