"""A clip's sound, taken from the files that its frames come from."""

import io
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np

from niidmsl_cli.errors import InputError
from niidmsl_cli.media.recording.recording import Excerpt
from niidmsl_cli.media.video.decoding import open_file
from niidmsl_cli.media.video.packets import stream_of

# What MP4 holds and browsers play. The rest, such as the G.711 of cameras, becomes AAC.
COPIED_SOUND_CODECS = frozenset({"aac", "mp3", "opus"})
ENCODED_RATE = 48_000
# Seconds. Sound is stored at most this far from the frames that it goes with.
INTERLEAVING = 2.0
# Seconds. Encoded sound that is further than this behind its time is padded with silence.
MOST_LAG = 0.03
SHORTEST_PACKET = 1e-3

Timed = tuple[float, av.Packet]


class SoundTrack:
    """Adds a track to `output` if any of the files has sound. `origin` is the clip's time 0."""

    def __init__(
        self, output: av.container.OutputContainer, excerpts: Sequence[Excerpt], origin: float
    ) -> None:
        self._output, self._origin = output, origin
        self._copy: av.AudioStream | None = None
        self._encoder: _Encoder | None = None
        self._latest = self._written = -np.inf  # When the last packet starts and ends.
        timed = [excerpt for excerpt in excerpts if excerpt.file.is_timed]
        kinds = {excerpt.file: kind for excerpt in timed if (kind := _kind_of_sound(excerpt))}
        self._packets = _timed_packets([one for one in timed if one.file in kinds])
        if not kinds:
            return
        file, (codec, *_) = next(iter(kinds.items()))
        if codec in COPIED_SOUND_CODECS and len(set(kinds.values())) == 1:
            with open_file(file.path, file.parts[0]) as container:
                if _fits_mp4(sound := container.streams.audio[0]):
                    self._copy = output.add_stream_from_template(sound, opaque=True)
        if self._copy is None:
            self._encoder = _Encoder(output, max(channels for _, channels, *_ in kinds.values()))

    def write_until(self, time: float) -> None:
        while self._written < time and (timed := next(self._packets, None)):
            self._write(*timed)

    def finish(self) -> None:
        self.write_until(np.inf)
        if self._encoder:
            self._encoder.finish()

    def close(self) -> None:
        self._packets.close()

    def _write(self, time: float, packet: av.Packet) -> None:
        length = _length(packet)
        # Files overlap, if only by an encoder's padding.
        if time + length / 2 <= self._written or time < self._latest + SHORTEST_PACKET:
            return
        self._latest, self._written = time, time + length
        if self._encoder:
            self._encoder.write(packet, time - self._origin)
        elif self._copy:
            rate = stream_of(packet).codec_context.sample_rate
            packet.stream, packet.time_base = self._copy, Fraction(1, rate)
            packet.pts = packet.dts = round((time - self._origin) * rate)
            packet.duration = round(length * rate)
            self._output.mux_one(packet)


class _Encoder:
    def __init__(self, output: av.container.OutputContainer, channels: int) -> None:
        self._output = output
        self._layout, self._channels = ("mono", 1) if channels == 1 else ("stereo", 2)
        self._track = output.add_stream("aac", ENCODED_RATE, layout=self._layout)
        self._resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}
        self._samples = 0

    def write(self, packet: av.Packet, time: float) -> None:
        for samples in self._decode(packet):
            lag = round(time * ENCODED_RATE) - self._samples
            if lag > MOST_LAG * ENCODED_RATE:
                for done in range(0, lag, ENCODED_RATE):
                    self._encode(np.zeros((self._channels, min(lag - done, ENCODED_RATE)), "f4"))
            is_early = lag < -MOST_LAG * ENCODED_RATE or not self._samples
            self._encode(samples[:, max(-lag, 0) :] if is_early else samples)
            time += samples.shape[1] / ENCODED_RATE

    def finish(self) -> None:
        self._output.mux(self._track.encode(None))

    def _decode(self, packet: av.Packet) -> Iterator[np.ndarray]:
        with suppress(av.FFmpegError):  # damaged sound leaves a silence
            for frame in packet.decode():
                assert isinstance(frame, av.AudioFrame)
                kind = frame.format.name, frame.layout.name, frame.sample_rate
                if kind not in self._resamplers:
                    self._resamplers[kind] = av.AudioResampler("fltp", self._layout, ENCODED_RATE)
                frame.pts = None
                yield from (one.to_ndarray() for one in self._resamplers[kind].resample(frame))

    def _encode(self, samples: np.ndarray) -> None:
        if samples.size:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", self._layout)
            frame.sample_rate, frame.pts = ENCODED_RATE, self._samples
            self._samples += frame.samples
            self._output.mux(self._track.encode(frame))


def _fits_mp4(sound: av.AudioStream) -> bool:
    """MP4 has limits of its own, such as no MP3 below 16 kHz, and its muxer knows them."""
    with suppress(av.FFmpegError, ValueError), av.open(io.BytesIO(), "w", "mp4") as trial:
        trial.add_stream_from_template(sound, opaque=True)
        trial.start_encoding()
        return True
    return False


def _kind_of_sound(excerpt: Excerpt) -> tuple[str, int, int, bytes | None] | None:
    with suppress(InputError), open_file(excerpt.file.path, excerpt.file.parts[0]) as container:
        for track in container.streams.audio[:1]:
            if (codec := track.codec_context) and codec.sample_rate and codec.channels:
                name = codec.codec.canonical_name if len(excerpt.file.parts) == 1 else "various"
                return name, codec.channels, codec.sample_rate, codec.extradata
    return None


def _timed_packets(excerpts: Sequence[Excerpt]) -> Generator[Timed]:
    if not excerpts:
        return
    # A file may hold a moment of sound that goes with its neighbour's frames.
    start, end = excerpts[0].times[0], excerpts[-1].times[-1] + excerpts[-1].file.period
    for excerpt in excerpts:
        with suppress(InputError):  # the reader of the frames reports a file that has gone
            for time, packet in _sound_near(excerpt):
                if time + _length(packet) > start and time < end:
                    yield time, packet


def _sound_near(excerpt: Excerpt) -> Iterator[Timed]:
    """Timed by the video's packets around it, since a file's own clock may jump."""
    frame_of_packet = excerpt.file.timeline.frame_of_packet
    margin = int(INTERLEAVING / excerpt.file.period) + 1
    first, last = excerpt.frames[0], excerpt.frames[-1]
    near = np.flatnonzero((frame_of_packet >= first - margin) & (frame_of_packet <= last + margin))
    shift, stamp = None, None
    waiting: list[Timed] = []
    for position, _, packet in excerpt.file.packets(int(near[0]), int(near[-1]) + 1, True):
        if packet is None or position < near[0]:
            continue
        ticks = packet.dts if packet.pts is None else packet.pts
        seconds = None if ticks is None else float(ticks * packet.time_base)
        if stream_of(packet).type == "audio":
            if (stamp := stamp if seconds is None else seconds) is not None:
                waiting.append((stamp, packet))
                stamp += _length(packet)
        elif seconds is not None and first <= frame_of_packet[position] <= last:
            shift = float(excerpt.file_times(frame_of_packet[position])) - seconds
        if shift is not None:
            yield from ((time + shift, sound) for time, sound in waiting)
            waiting.clear()


def _length(packet: av.Packet) -> float:
    return float((packet.duration or 0) * packet.time_base)
