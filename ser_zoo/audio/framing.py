"""From a recording to the windows that a model hears."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from ser_zoo.audio.chunks import Span, Waveform, excerpts, within
from ser_zoo.audio.recording import SAMPLE_RATES, AnyRecording
from ser_zoo.audio.silence import audible, spans_of_sound
from ser_zoo.errors import require

TARGET_RMS = 0.1


@dataclass(frozen=True)
class Framing:
    """How a recording is cut up. A clip's probabilities are the mean over its windows.

    Args:
        sample_rate: Audio is resampled to this many Hz.
        seconds: The longest window.
        trim: Drop the silence at both ends and isolated clicks, and shorten long pauses.
        level: Remove each window's offset and scale it to one loudness.
        cut: Equal parts of about `seconds`, each of which keeps its centre; consecutive windows of exactly
            that length, without the remainder; or the words of the clip's text, by forced alignment.
    """

    version: ClassVar[int] = 1  # part of the cache key, like a front end's

    sample_rate: int = 16_000
    seconds: float = 3.0
    trim: bool = True
    level: bool = True
    cut: Literal["equal", "consecutive", "words"] = "equal"

    def __post_init__(self) -> None:
        require(self.sample_rate in SAMPLE_RATES, "framing.sample_rate must be from 4000 to 768000")
        require(0.1 <= self.seconds <= 60, "framing.seconds must be from 0.1 to 60")

    @property
    def samples(self) -> int:
        return round(self.seconds * self.sample_rate)

    def windows(self, recording: AnyRecording, text: str = "") -> list[Waveform]:
        """One or more windows of at most `samples` samples."""
        windows, powers = zip(*self.candidates(recording, text), strict=True)
        return [window for window, keep in zip(windows, self.heard(powers), strict=True) if keep]

    def candidates(self, recording: AnyRecording, text: str = "") -> Iterator[tuple[Waveform, float]]:
        """Each window in turn, with its power. Which of them count is known only at the end, from `heard`."""
        chunks = recording.passes(self.sample_rate)
        kept = spans_of_sound(chunks(), self.sample_rate) if self.trim else [(0, sum(map(len, chunks())))]

        def sound() -> Iterable[Waveform]:
            return (part for _, part in within(chunks(), kept))

        length = sum(stop - start for start, stop in kept)
        if self.cut == "words":
            from ser_zoo.audio.words import align

            spans = [word.span for word in align(sound(), self.sample_rate, text)]
        else:
            spans = self._spans(length)
        for window in excerpts(sound(), map(self._centre, spans)):
            yield normalise_level(window) if self.level else window, float(window.var())

    def heard(self, powers: Sequence[float]) -> NDArray[np.bool_]:
        """Pauses in a long recording must not be amplified and given a vote. Other cuts keep every window."""
        return audible(np.array(powers, np.float32), max(powers) if self.cut == "equal" else 0)

    def _spans(self, length: int) -> list[Span]:
        if self.cut == "consecutive":
            starts = range(0, max(1, length - self.samples + 1), self.samples)
            return [(start, min(length, start + self.samples)) for start in starts]
        count = max(1, round(length / self.samples))
        size, longer = divmod(length, count)
        return list(pairwise(part * size + min(part, longer) for part in range(count + 1)))

    def _centre(self, span: Span) -> Span:
        start = span[0] + max(0, (span[1] - span[0] - self.samples) // 2)
        return start, min(span[1], start + self.samples)


def normalise_level(waveform: Waveform) -> Waveform:
    centred = waveform - waveform.mean()
    return centred * np.float32(TARGET_RMS / max(float(centred.std()), 1e-12))
