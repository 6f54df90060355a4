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
from ser_zoo.audio.voicing import voiced_frames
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
    if not (analysed := on_all_cores(_analyse, passages, "Finding speech", unit="passage")):
        return []
    flags, powers = map(np.concatenate, zip(*analysed, strict=True))

    def samples(span: Span) -> Span:
        return sound.first + span[0] * BLOCK, min(sound.last, sound.first + span[1] * BLOCK)

    found = _stretches(runs(flags, _blocks(PAUSE_SECONDS)), powers, _blocks(background_seconds))
    return [Stretch(*map(samples, stretch)) for stretch in found]


def _analyse(passage: Waveform) -> tuple[NDArray[np.bool_], Powers]:
    powers = edges.band_powers(passage)
    return np.repeat(voiced_frames(passage), FRAME // BLOCK)[: len(powers)], powers


def _stretches(voiced: list[Span], powers: Powers, background: int) -> Iterator[tuple[Span, Span]]:
    borders = [0, *((earlier[1] + later[0]) // 2 for earlier, later in pairwise(voiced)), len(powers)]
    seen = background + edges.BREATH  # far enough to tell a brief sound from a lasting one
    for (start, stop), (low, high) in zip(voiced, pairwise(borders), strict=False):
        low, high = max(low, start - seen), min(high, stop + seen)
        speech, clear = (low + np.array(edges.refined(powers[low:high], (start - low, stop - low)))).tolist()
        if speech[1] - speech[0] >= _blocks(LEAST_SECONDS):
            cuts = list(_breaks(powers, *speech))
            wider = [max(clear[0], speech[0] - background), *cuts, min(clear[1], speech[1] + background)]
            yield from zip(pairwise([speech[0], *cuts, speech[1]]), pairwise(wider), strict=True)


def _breaks(powers: Powers, start: int, stop: int) -> Iterator[int]:
    """Speech that goes on for too long is cut at its quietest tenth of a second, leaving no short piece."""
    longest = _blocks(LONGEST_SECONDS)
    while stop - start > longest:
        low, high = start + longest // 2, min(start + longest, stop - longest // 4)
        start = low + int(np.convolve(powers[low - 3 : high + 3].sum(axis=1), np.ones(7), "valid").argmin())
        yield start


def _blocks(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE / BLOCK)
