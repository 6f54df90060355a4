"""From a recording to the windows that a model hears."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from ser_zoo.audio.chunks import Span, Waveform, excerpts, within
from ser_zoo.audio.recording import SAMPLE_RATES, AnyRecording
from ser_zoo.audio.silence import audible, spans_of_sound
from ser_zoo.errors import require

TARGET_RMS = 0.1
FindWords = Callable[[Iterable[Waveform]], list[Span]]


@dataclass(frozen=True)
class Framing:
    """How a recording is cut up. A clip's probabilities are the mean over its windows.

    Args:
        sample_rate: Audio is resampled to this many Hz.
        seconds: The longest window.
        trim: Drop the silence at both ends and isolated clicks, and shorten long pauses.
        level: Remove each window's offset and scale it to one loudness.
        cut: For training: equal parts of about `seconds`, each of which keeps its centre; consecutive
            windows of exactly that length, without the remainder; or the words of the clip's text.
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

    def windows(self, recording: AnyRecording, find_words: FindWords | None = None) -> list[Waveform]:
        """The windows to train on: one or more, of at most `samples` samples."""
        windows, powers = zip(*self.as_in_training(recording, find_words), strict=True)
        return list(compress(windows, self.counted(powers)))

    def as_in_training(
        self, recording: AnyRecording, find_words: FindWords | None = None
    ) -> Iterator[tuple[Waveform, float]]:
        """Each window in turn, with its power. Only at the end can `counted` say which of them count."""
        return self._cut(recording, find_words, self._spans)

    def covering(
        self, recording: AnyRecording, find_words: FindWords | None = None
    ) -> Iterator[tuple[Waveform, float]]:
        """The same, but the windows overlap as much as it takes to leave nothing out."""
        return self._cut(recording, find_words, self._covering_spans)

    def counted(self, powers: Sequence[float]) -> NDArray[np.bool_]:
        """Pauses in a long recording must not be amplified and given a vote. Other cuts keep every window."""
        return audible(np.array(powers, np.float32), max(powers) if self.cut == "equal" else 0)

    def _cut(
        self, recording: AnyRecording, find_words: FindWords | None, spans_of: Callable[[int], list[Span]]
    ) -> Iterator[tuple[Waveform, float]]:
        chunks = recording.passes(self.sample_rate)
        kept = spans_of_sound(chunks(), self.sample_rate) if self.trim else [(0, sum(map(len, chunks())))]

        def sound() -> Iterable[Waveform]:
            return (part for _, part in within(chunks(), kept))

        if self.cut == "words":
            assert find_words is not None
            spans = find_words(sound())
        else:
            spans = spans_of(sum(stop - start for start, stop in kept))
        for window in excerpts(sound(), map(self._centre, spans)):
            yield normalise_level(window) if self.level else window, float(window.var())

    def _covering_spans(self, length: int) -> list[Span]:
        count, spare = -(-length // self.samples), max(0, length - self.samples)
        starts = (number * spare // max(1, count - 1) for number in range(count))
        return [(start, min(length, start + self.samples)) for start in starts]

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
