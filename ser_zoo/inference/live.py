"""Labels for audio that is still arriving."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ser_zoo.audio import Waveform
from ser_zoo.audio.decoding import unit_floats
from ser_zoo.audio.live_speech import LiveSpeech, Track
from ser_zoo.audio.reading import channels_of
from ser_zoo.audio.recording import Clock, check_finite, check_rate
from ser_zoo.audio.silero import SAMPLE_RATE
from ser_zoo.audio.source import Bytes
from ser_zoo.audio.speech import Stretch
from ser_zoo.errors import AudioError, require
from ser_zoo.inference.backend import Backend
from ser_zoo.inference.results import Segment, Windows, prediction_from
from ser_zoo.inference.windows import BACKGROUND_SECONDS, SPARE_SECONDS, needed_for, windows_of_stretch

NAME = "the stream"
FILE_SIGNATURES = (b"RIFF", b"fLaC", b"OggS", b"FORM", b"\x1aE\xdf\xa3", b"ID3\x03", b"ID3\x04")


class Stream:
    """One live, mono signal, as `Predictor.stream` starts it. Only one thread may use it at a time."""

    def __init__(self, backend: Backend, sample_rate: int) -> None:
        check_rate(sample_rate, NAME)
        self._backend, self._rate = backend, sample_rate
        self._tracks = {rate: Track(sample_rate, rate) for rate in (SAMPLE_RATE, backend.framing.sample_rate)}
        self._speech = LiveSpeech(self._tracks[SAMPLE_RATE], BACKGROUND_SECONDS)
        self._opening = self._odd_byte = b""
        self._is_closed = False

    def feed(self, chunk: Any, estimates: bool = True) -> list[Segment]:
        """Take the next samples, and return the segments that they bring up to date, if any.

        Args:
            chunk: Any number of samples: an array, or bytes of 16-bit little-endian integers.
            estimates: False leaves out the running estimates, which saves work and changes no final segment.
        """
        require(not self._is_closed, "this stream is closed; start another with `model.stream()`")
        samples = self._decoded(chunk) if isinstance(chunk, Bytes) else _mono(chunk)
        seconds = (samples[start : start + self._rate] for start in range(0, len(samples), self._rate))
        return [segment for second in seconds for segment in self._take(second, estimates)]

    def close(self) -> list[Segment]:
        """End the stream, and return the final segments of any speech that was still going on."""
        was_open, self._is_closed = not self._is_closed, True
        return list(self._take(np.zeros(0, np.float32), False, is_last=True)) if was_open else []

    def _decoded(self, chunk: Bytes) -> Waveform:
        content = self._odd_byte + bytes(chunk)
        self._opening = (self._opening + bytes(chunk[:8]))[:8]
        if self._opening.startswith(FILE_SIGNATURES) or self._opening[4:] == b"ftyp":
            raise AudioError(
                NAME, "this is an audio file; send bare 16-bit samples, as `ffmpeg -f s16le` writes"
            )
        self._odd_byte = content[len(content) // 2 * 2 :]
        return unit_floats(np.frombuffer(content, "<i2", len(content) // 2))

    def _take(self, samples: Waveform, estimates: bool, is_last: bool = False) -> Iterator[Segment]:
        for track in self._tracks.values():
            track.add(samples, is_last)
        end = min(track.end * SAMPLE_RATE // track.rate for track in self._tracks.values())
        spare = 0 if is_last else round(SPARE_SECONDS * SAMPLE_RATE) + 1
        for stretch, is_final in self._speech.found(max(0, end - spare), is_last):
            if is_final or estimates:
                yield replace(self._labelled(stretch), final=is_final)
        for track in self._tracks.values():
            track.forget_before(round(self._speech.needed_from * track.rate))

    def _labelled(self, stretch: Stretch) -> Segment:
        framing = self._backend.framing
        sound = self._tracks[framing.sample_rate].excerpt(*needed_for(stretch, framing.sample_rate))
        windows, places = zip(*windows_of_stretch(stretch, sound, framing, Clock()), strict=True)
        return prediction_from(Windows(places, self._backend.score(windows)), self._backend).segments[0]


def _mono(chunk: Any) -> Waveform:
    if not len(chunk):
        return np.zeros(0, np.float32)
    channels = channels_of(chunk)
    require(len(channels) == 1, "a stream is mono; start one for each channel")
    check_finite(channels, NAME)
    return np.ascontiguousarray(channels[0])
