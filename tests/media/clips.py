"""Tiny footage of every kind, written with the libraries directly and never with our writers."""

from fractions import Fraction
from itertools import islice

import av
import cv2
import numpy as np
import tifffile

from niidmsl_cli.media.opening import open_source


def scene(count=24, width=64, height=48, grey=False, seed=0):
    """uint8 (count, height, width, 3): a smooth noisy background that a bright block crosses."""
    random = np.random.default_rng(seed)
    coarse = random.uniform(40, 160, (4, 5, 1 if grey else 3))
    background = np.atleast_3d(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_LINEAR))
    frames = background + random.normal(0, 1.5, (count, *background.shape))
    frames[block_masks(count, width, height) > 0] = 230
    return np.broadcast_to(frames.round().astype(np.uint8), (count, height, width, 3)).copy()


def block_masks(count=24, width=64, height=48):
    masks = np.zeros((count, height, width), np.uint8)
    side = max(height // 4, 1)
    for mask, left in zip(masks, np.linspace(0, width - side, count).astype(int), strict=True):
        mask[side : 2 * side, left : left + side] = 255
    return masks


def write_video(
    path, frames, codec="ffv1", pix_fmt="bgr0", *, rate=25, times=None, options=None,
    container=None, muxer=None, given_as="rgb24", prepare=None, **encoder_settings,
):  # fmt: skip
    """`prepare(container, stream)` runs before the first frame."""
    with av.open(f"file:{path}", "w", container, container_options=muxer or {}) as output:
        stream = output.add_stream(codec, rate, options or {})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = pix_fmt
        stream.codec_context.thread_count = 1
        time_base = Fraction(1, 1000) if times is not None else 1 / Fraction(rate)
        stream.codec_context.time_base = time_base
        for name, value in encoder_settings.items():
            setattr(stream.codec_context, name, value)
        if prepare:
            prepare(output, stream)
        for index, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), given_as)
            if "colorspace" in encoder_settings:
                frame = frame.reformat(
                    format=pix_fmt,
                    dst_colorspace="itu709" if encoder_settings["colorspace"] == 1 else "itu601",
                    dst_color_range=encoder_settings["color_range"],
                )
            frame.pts = index if times is None else round(times[index] * 1000)
            frame.time_base = time_base
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path


def write_h264(path, frames, x264="keyint=8:bframes=2:b-adapt=0:scenecut=0", **settings):
    options = {"crf": "12", "preset": "veryfast", "x264-params": x264}
    return write_video(path, frames, "libx264", "yuv420p", options=options, **settings)


def remux(path, target, count=None):
    """The first packets in another container; an MP4 gets its index first, to survive a cut."""
    options = {"movflags": "faststart"} if target.suffix == ".mp4" else {}
    with av.open(path) as old, av.open(target, "w", options=options) as new:
        track = new.add_stream_from_template(old.streams.video[0])
        for packet in islice(old.demux(video=0), count):
            if packet.size:
                packet.stream = track
                new.mux(packet)
    return target


def packet_spans(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def write_folder(folder, frames, pattern="in{:06d}.png", numbers=None):
    folder.mkdir(parents=True, exist_ok=True)
    for number, image in zip(numbers or range(len(frames)), frames, strict=True):
        path = folder / pattern.format(number)
        if image.ndim == 3:
            image = image[:, :, [2, 1, 0, 3][: image.shape[2]]]
        path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())
    return folder


def write_stack(path, frames, **options):
    options.setdefault("photometric", "rgb" if frames.ndim == 4 else "minisblack")
    tifffile.imwrite(path, frames, **options)
    return path


def read_all(path, **options):
    """The source, and the pixels of all its frames."""
    with open_source(path, **options) as source:
        return source, np.array([f.pixels() for f in source.read(range(len(source.numbers)))])


def ffmpeg_frames(path, pix_fmt="rgb24"):
    """Times and images as FFmpeg itself shows them."""
    with av.open(f"file:{path}") as container:
        frames = list(container.decode(video=0))
    return [f.time for f in frames], np.array([f.to_ndarray(format=pix_fmt) for f in frames])


def error(found, expected):
    """Mean absolute difference."""
    assert found.shape == expected.shape
    return np.abs(found.astype(float) - expected).mean()
