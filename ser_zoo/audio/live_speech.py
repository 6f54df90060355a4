"""The stretches of speech in audio that is still arriving, found by the same rules as in a file."""

from collections.abc import Iterator

import numpy as np
import soxr

from ser_zoo.audio.chunks import Span, Waveform, runs
from ser_zoo.audio.edges import BAND_STARTS, BLOCK, BREATH
from ser_zoo.audio.silero import FRAME, SAMPLE_RATE
from ser_zoo.audio.speech import (
    LONGEST_SECONDS,
    PASSAGE,
    PAUSE_SECONDS,
    Analysis,
    Stretch,
    blocks,
    stretches_of,
)

# In blocks:
PAUSE = blocks(PAUSE_SECONDS)
WAIT = PAUSE + 11  # speech that starts at the very end of a pause takes a moment to be recognised
CUT_IS_SETTLED = blocks(1.25 * LONGEST_SECONDS)  # what follows cannot move the cut in so long a run
PER_FRAME = FRAME // BLOCK


class Track:
    """The latest samples of a signal at one rate, addressed by their place since its start."""

    def __init__(self, given_rate: int, rate: int) -> None:
        self.rate, self.first, self.held = rate, 0, np.zeros(0, np.float32)
        self.is_resampled = rate != given_rate
        self._resampler = soxr.ResampleStream(given_rate, rate, 1) if self.is_resampled else None

    @property
    def end(self) -> int:
        return self.first + len(self.held)

    def add(self, samples: Waveform, is_last: bool) -> None:
        new = self._resampler.resample_chunk(samples, last=is_last) if self._resampler else samples
        self.held = np.concatenate([self.held, new])

    def excerpt(self, start: int, stop: int) -> Waveform:
        assert start >= self.first
        return self.held[start - self.first : stop - self.first]

    def forget_before(self, sample: int) -> None:
        sample = min(max(sample, self.first), self.end)
        self.held, self.first = self.held[sample - self.first :], sample


class LiveSpeech:
    """It looks at moments that the audio alone decides, so the sizes of the chunks change nothing."""

    def __init__(self, track: Track, background_seconds: float) -> None:
        self.track, self.background = track, blocks(background_seconds)
        self.origin = 0  # the sample at which the blocks below start
        self.voiced, self.powers = np.zeros(0, bool), np.zeros((0, len(BAND_STARTS)), np.float32)
        self.passage_start, self.analysis = 0, Analysis()
        self.settled: int | None = None  # where the last final stretch's voiced run ends
        self.spoken = 0  # where that stretch's speech ends
        self.goes_on = False  # whether that stretch was cut off a longer run
        self.next_look = WAIT
        # In a file, blocks count from the first sound. Resampling leaves no digital silence before it.
        self.has_begun = track.is_resampled

    def found(self, end: int, is_last: bool) -> Iterator[tuple[Stretch, bool]]:
        """From the samples up to `end`: each stretch, in samples, and whether it is final."""
        if not self.has_begun:
            sounding = np.flatnonzero(self.track.excerpt(self.origin, end))
            self.has_begun = bool(len(sounding))
            self.origin = self.origin + int(sounding[0]) if self.has_begun else max(self.origin, end)
        while (moment := self.origin + self.next_look * BLOCK) <= end:
            yield from self._look(moment, is_last=False)
        if is_last and end - self.origin >= FRAME:
            yield from self._look(end, is_last=True)

    def _look(self, moment: int, is_last: bool) -> Iterator[tuple[Stretch, bool]]:
        self._listen(moment, is_last)
        now = len(self.voiced)
        self.next_look = now + WAIT
        while ahead := self._runs_ahead():
            run, *later = ahead
            stretches = self._stretches(run, (run[1] + later[0][0]) // 2 if later else now)
            if later or is_last or now - run[1] >= WAIT:
                yield from ((self._in_samples(stretch, moment), True) for stretch in stretches)
                self.settled, self.goes_on = run[1], False
                self.spoken = stretches[-1].speech[1] if stretches else self.spoken
            elif len(stretches) > 1 and stretches[-1].speech[1] - stretches[0].speech[0] >= CUT_IS_SETTLED:
                yield self._in_samples(stretches[0], moment), True
                self.settled, self.goes_on = stretches[0].speech[1], True
            else:
                if stretches and now - run[1] < PAUSE:
                    yield self._in_samples(stretches[-1], moment), False
                self.next_look = run[1] + WAIT
                break
        self.next_look += self.next_look % PER_FRAME
        self._forget(ahead[0][0] if ahead else now)

    def _listen(self, moment: int, is_last: bool) -> None:
        """In the same passages as a file."""
        for first in range(self.origin + self.passage_start * BLOCK, moment, PASSAGE):
            passage, start = self.track.excerpt(first, min(moment, first + PASSAGE)), self.passage_start
            voiced, powers = self.analysis.of(passage, is_whole=is_last or len(passage) == PASSAGE)
            self.voiced = np.concatenate([self.voiced[:start], voiced])
            self.powers = np.concatenate([self.powers[:start], powers])
            if len(passage) == PASSAGE:
                self.passage_start, self.analysis = len(self.voiced), Analysis()

    def _runs_ahead(self) -> list[Span]:
        first = max(0, self.spoken, self.settled or 0)
        ahead = [(first + start, first + stop) for start, stop in runs(self.voiced[first:], PAUSE)]
        if self.goes_on and ahead:
            ahead[0] = (first, ahead[0][1])
        return ahead

    def _stretches(self, run: Span, limit: int) -> list[Stretch]:
        border = 0 if self.settled is None else max(0, self.spoken, (self.settled + run[0]) // 2)
        return list(stretches_of(run, (border, limit), self.powers, self.background, self.goes_on))

    def _in_samples(self, stretch: Stretch, moment: int) -> Stretch:
        def samples(span: Span) -> Span:
            return self.origin + span[0] * BLOCK, min(moment, self.origin + span[1] * BLOCK)

        return Stretch(*map(samples, stretch))

    def _forget(self, unsettled: int) -> None:
        needed = min(unsettled, self.passage_start) - self.background - BREATH
        count = max(0, needed) // PER_FRAME * PER_FRAME
        self.voiced, self.powers = self.voiced[count:], self.powers[count:]
        self.origin, self.next_look = self.origin + count * BLOCK, self.next_look - count
        self.passage_start, self.spoken = self.passage_start - count, self.spoken - count
        if self.settled is not None:
            self.settled -= count

    @property
    def needed_from(self) -> float:
        """In seconds, with some to spare."""
        return self.origin / SAMPLE_RATE - 1
