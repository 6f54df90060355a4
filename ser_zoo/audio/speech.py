"""A recording's stretches of speech, without the sounds around them."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ser_zoo.audio import edges
from ser_zoo.audio.chunks import Span, Waveform, in_multiples, runs
from ser_zoo.audio.edges import BLOCK, Powers
from ser_zoo.audio.silence import Sounding
from ser_zoo.audio.silero import FRAME, SAMPLE_RATE
from ser_zoo.audio.voicing import Voicing
from ser_zoo.parallel import on_all_cores

PASSAGE = 1024 * FRAME  # the detector starts afresh on each
PAUSE_SECONDS = 0.5
LEAST_SECONDS, LONGEST_SECONDS = 0.1, 8


class Stretch(NamedTuple):
    speech: Span
    with_background: Span


def find_speech(chunks: Iterable[Waveform], background_seconds: float) -> list[Stretch]:
    """In samples at 16 kHz. Stretches ascend, and their backgrounds do not overlap."""
    sound = Sounding(chunks)
    passages = (
        chunk[start : start + PASSAGE]
        for chunk in in_multiples(sound, PASSAGE)
        for start in range(0, len(chunk), PASSAGE)
    )
    if not (
        analysed := on_all_cores(
            lambda passage: Analysis().of(passage), passages, "Finding speech", unit="passage"
        )
    ):
        return []
    flags, powers = map(np.concatenate, zip(*analysed, strict=True))

    def samples(span: Span) -> Span:
        return sound.first + span[0] * BLOCK, min(sound.last, sound.first + span[1] * BLOCK)

    found = _stretches(runs(flags, blocks(PAUSE_SECONDS)), powers, blocks(background_seconds))
    return [Stretch(*map(samples, stretch)) for stretch in found]


class Analysis:
    """One passage, which in a stream is analysed each time that it has grown."""

    def __init__(self) -> None:
        self._voicing, self._powers = Voicing(), np.zeros((0, len(edges.BAND_STARTS)), np.float32)

    def of(self, passage: Waveform, is_whole: bool = True) -> tuple[NDArray[np.bool_], Powers]:
        """For each block: whether it is voiced, and its powers."""
        known = self._powers[:-1]
        powers = self._powers = np.concatenate([known, edges.band_powers(passage[len(known) * BLOCK :])])
        if not passage.any():
            return np.zeros(len(powers), bool), powers
        return np.repeat(self._voicing.voiced_frames(passage, is_whole), FRAME // BLOCK)[
            : len(powers)
        ], powers


def _stretches(voiced: list[Span], powers: Powers, background: int) -> Iterator[Stretch]:
    borders = [0, *((earlier[1] + later[0]) // 2 for earlier, later in pairwise(voiced)), len(powers)]
    for run, room in zip(voiced, pairwise(borders), strict=False):
        yield from stretches_of(run, room, powers, background)


def stretches_of(
    run: Span, room: Span, powers: Powers, background: int, goes_on: bool = False
) -> Iterator[Stretch]:
    """In blocks: those of one voiced run, which has this room between its neighbours.

    With `goes_on`, it is the rest of a run whose first stretches have been taken already.
    """
    start, stop = run
    if not powers[start:stop].any():  # the detector can linger into digital silence
        return
    seen = background + edges.BREATH  # far enough to tell a brief sound from a lasting one
    low, high = max(room[0], start - seen), min(room[1], stop + seen)
    speech, clear = (low + np.array(edges.refined(powers[low:high], (start - low, stop - low)))).tolist()
    if goes_on:
        speech[0] = clear[0] = start
    if speech[1] - speech[0] >= blocks(LEAST_SECONDS):
        cuts = list(_breaks(powers, *speech))
        wider = [max(clear[0], speech[0] - background), *cuts, min(clear[1], speech[1] + background)]
        yield from map(Stretch, pairwise([speech[0], *cuts, speech[1]]), pairwise(wider))


def _breaks(powers: Powers, start: int, stop: int) -> Iterator[int]:
    """Speech that goes on for too long is cut at its quietest tenth of a second, leaving no short piece."""
    longest = blocks(LONGEST_SECONDS)
    while stop - start > longest:
        low, high = start + longest // 2, min(start + longest, stop - longest // 4)
        start = low + int(np.convolve(powers[low - 3 : high + 3].sum(axis=1), np.ones(7), "valid").argmin())
        yield start


def blocks(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE / BLOCK)
