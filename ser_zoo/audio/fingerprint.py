"""Recognising a recording after re-encoding, resampling, a change of level or a slight trim.

Seen finely enough, the spectrum of a whole clip is a ragged line that does not depend on where it starts.
A fingerprint has a bit for each narrow band: whether the line lies above or below its neighbours there. One
part comes from the spectrum of the sound, and one from that of its loudness over time. Both must agree, since
all takes in an echoing room share much of the first, and short takes of one word much of the second.
"""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ser_zoo.audio.recording import Recording

# Model files hold fingerprints, so how they are made is part of their format.
RATE = 4_000
SOUND_BITS, LOUDNESS_BITS = 384, 256
MOST_DIFFERENT = 0.27  # of each part's bits; between two takes it is nearly a half
LEAST_RAGGED = (0.25, 0.05)  # the share of each part's bits that differ from the next
FRAME, HOP, BAND_EDGES = 64, 16, [4, 10, 16, 22, 30]  # in bins of 62.5 Hz
TABLES = 200


def fingerprint(recording: Recording) -> str:
    """Empty for a plain tone or the like, whose spectrum is too smooth to tell it from another."""
    sound = recording.at(RATE)
    sound = sound - sound.mean()
    frames = sliding_window_view(np.pad(sound, FRAME), FRAME)[::HOP] * np.hanning(FRAME).astype(np.float32)
    loudness = np.sqrt(np.add.reduceat(np.abs(np.fft.rfft(frames)) ** 2, BAND_EDGES, axis=1)[:, :-1]).T
    parts = [
        _peaks(sound, RATE // 4, 70, SOUND_BITS),  # every 4 Hz from 280 Hz, which a telephone passes
        _peaks(np.diff(loudness), RATE // HOP, 3, LOUDNESS_BITS // len(loudness)).ravel(),  # every 1 Hz
    ]
    if (np.array([np.diff(part).mean() for part in parts]) < LEAST_RAGGED).any():
        return ""
    return base64.b64encode(np.packbits(np.concatenate(parts)).tobytes()).decode()


def _peaks(signal: NDArray[Any], lags: int, first: int, count: int) -> NDArray[np.bool_]:
    """By way of the autocorrelation, so that signals of any length give the same bands."""
    spectrum = np.fft.rfft(signal, 1 << (signal.shape[-1] + lags).bit_length())
    echoes = np.fft.irfft(np.abs(spectrum).astype(float) ** 2)[..., :lags] * np.linspace(1, 0, lags)
    power = (2 * np.fft.rfft(echoes).real - echoes[..., :1])[..., first - 1 : first + count + 1]
    return power[..., 1:-1] ** 2 > power[..., :-2] * power[..., 2:]


def copy_groups(fingerprints: Sequence[str]) -> NDArray[np.intp]:
    """A number for each fingerprint, which the copies of one recording share, in n log n time."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    groups = np.arange(len(fingerprints))
    if len(known := np.flatnonzero(list(map(bool, fingerprints)))) < 2:
        return groups
    packed = np.array([np.frombuffer(base64.b64decode(text), np.uint8) for text in fingerprints if text])
    pairs = _close_pairs(packed)
    links = coo_array((np.ones(len(pairs)), tuple(known[pairs].T)), shape=(len(groups),) * 2)
    return connected_components(links, directed=False)[1]


def _close_pairs(packed: NDArray[np.uint8]) -> NDArray[np.int32]:
    """Each of many tables sorts the fingerprints by a few of their bits, and compares only neighbours."""
    words, columns = packed.view(np.uint64), np.ascontiguousarray(packed.T)
    random, found = np.random.default_rng(0), []
    for _ in range(TABLES):
        keys = np.zeros(len(packed), np.uint32)
        for bit in random.permutation(SOUND_BITS + LOUDNESS_BITS)[:32].tolist():
            keys = keys << 1 | columns[bit // 8] >> bit % 8 & 1
        order = np.argsort(keys)
        ranked = words[order]
        for step in (1, 2):
            differing = np.bitwise_count(ranked[step:] ^ ranked[:-step])
            sound, loudness = (part.mean(axis=1) / 64 for part in np.split(differing, [SOUND_BITS // 64], 1))
            close = np.flatnonzero(np.maximum(sound, loudness) <= MOST_DIFFERENT)
            found.append(np.stack([order[close], order[close + step]], axis=1).astype(np.int32))
    return np.concatenate(found)
