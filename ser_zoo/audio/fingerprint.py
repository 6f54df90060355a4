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
LEAST_ALIKE = 0.85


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


def close_pairs(fingerprints: Sequence[str]) -> NDArray[np.intp]:
    """Places of fingerprints that are alike, as rows of (earlier, later), the closest first; in n log n time.

    Each of many tables sorts the fingerprints by a few of their bits, and compares only neighbours.
    """
    if len(known := np.flatnonzero(list(map(bool, fingerprints)))) < 2:
        return np.zeros((0, 2), np.intp)
    packed = np.array([np.frombuffer(base64.b64decode(text), np.uint8) for text in fingerprints if text])
    words, columns = packed.view(np.uint64), np.ascontiguousarray(packed.T)
    random, found = np.random.default_rng(0), []
    for _ in range(TABLES):
        keys = np.zeros(len(packed), np.uint32)
        for bit in random.permutation(SOUND_BITS + LOUDNESS_BITS)[:32].tolist():
            keys = keys << 1 | columns[bit // 8] >> bit % 8 & 1
        order = np.argsort(keys)
        ranked = words[order]
        for step in (1, 2):
            close = np.flatnonzero(_distances(ranked[step:], ranked[:-step]) <= MOST_DIFFERENT)
            first, second = order[close], order[close + step]
            found.append(np.minimum(first, second) * len(words) + np.maximum(first, second))
    pairs = np.stack(np.divmod(np.unique(np.concatenate(found)), len(words)), axis=1)
    return known[pairs[np.argsort(_distances(*words[pairs.T]), kind="stable")]]


def _distances(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.float64]:
    sound, loudness = np.split(np.bitwise_count(first ^ second), [SOUND_BITS // 64], axis=1)
    return np.maximum(sound.sum(axis=1) / SOUND_BITS, loudness.sum(axis=1) / LOUDNESS_BITS)


def same_throughout(first: Recording, second: Recording) -> bool:
    """Recordings that share a greeting or hold music have close fingerprints, but differ somewhere."""
    from scipy.signal import fftconvolve

    a, b = (sound - sound.mean() for sound in (first.at(RATE), second.at(RATE)))
    lag = int(np.abs(fftconvolve(a, b[::-1])).argmax()) - len(b) + 1
    a, b = a[max(0, lag) :], b[max(0, -lag) :]
    shared = min(len(a), len(b))
    frames = (sliding_window_view(np.pad(sound[:shared], 128), 256)[::128] for sound in (a, b))
    x, y = (np.abs(np.fft.rfft(own * np.hanning(256).astype(np.float32)))[:, 20:112] for own in frames)
    # Summed over each half second:
    both, xx, yy = (
        np.convolve((p * q).sum(axis=1), np.ones(16), "same") for p, q in ((x, y), (x, x), (y, y))
    )
    audible = (xx > xx.max() / 300) | (yy > yy.max() / 300)
    return bool((both > LEAST_ALIKE * np.sqrt(xx * yy))[audible].all())
