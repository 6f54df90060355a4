"""Work on a signal that arrives in chunks of any size."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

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
    """Each span's samples, whole."""
    for _, parts in groupby(within(chunks, spans), key=itemgetter(0)):
        yield np.concatenate([part for _, part in parts])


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
