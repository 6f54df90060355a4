"""Work on a signal that arrives in chunks of any size."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

Waveform = NDArray[np.float32]
Span = tuple[int, int]  # from a sample up to, but not including, another


def within(chunks: Iterable[Waveform], spans: Iterable[Span]) -> Iterator[tuple[int, Waveform]]:
    """The parts of the chunks inside each span, with that span's number. Spans ascend and do not overlap."""
    remaining, offset = iter(chunks), 0
    chunk: Waveform | None = np.zeros(0, np.float32)
    for number, (start, stop) in enumerate(spans):
        while chunk is not None:
            if len(part := chunk[max(0, start - offset) : max(0, stop - offset)]):
                yield number, part
            if stop <= offset + len(chunk):
                break
            offset += len(chunk)
            chunk = next(remaining, None)


def excerpts(chunks: Iterable[Waveform], spans: Iterable[Span]) -> Iterator[Waveform]:
    """Each span's samples, as far as there are any. Spans may overlap, but their starts ascend."""
    remaining, held = iter(chunks), deque[Waveform]()
    first = last = 0  # of the samples that are held
    for start, stop in spans:
        while True:
            while held and first + len(held[0]) <= start:
                first += len(held.popleft())
            if last >= stop or (chunk := next(remaining, None)) is None:
                break
            held.append(chunk)
            last += len(chunk)
        parts = (part for _, part in within(held, [(start - first, stop - first)]))
        yield np.concatenate([np.zeros(0, np.float32), *parts])


def in_multiples(chunks: Iterable[Waveform], size: int) -> Iterator[Waveform]:
    """The same samples in chunks whose lengths are multiples of `size`, and then whatever is left."""
    rest = np.zeros(0, np.float32)
    for chunk in chunks:
        joined = np.concatenate([rest, chunk]) if len(rest) else chunk
        whole = len(joined) // size * size
        rest = joined[whole:]
        if whole:
            yield joined[:whole]
    if len(rest):
        yield rest


def runs(flags: NDArray[np.bool_], bridged: int = 0) -> list[Span]:
    """Where the flags are set. Gaps of up to `bridged` do not end a run."""
    places = np.flatnonzero(flags)
    if not len(places):
        return []
    breaks = np.flatnonzero(np.diff(places) > bridged + 1)
    starts, lasts = places[np.append(0, breaks + 1)], places[np.append(breaks, -1)]
    return list(zip(starts.tolist(), (lasts + 1).tolist(), strict=True))


def in_batches(windows: Iterable[Waveform], samples: float) -> Iterator[list[Waveform]]:
    """Consecutive windows with at most that many samples between them, or one that is longer."""
    batch: list[Waveform] = []
    held = 0
    for window in windows:
        if batch and held + len(window) > samples:
            yield batch
            batch, held = [], 0
        batch.append(window)
        held += len(window)
    if batch:
        yield batch
