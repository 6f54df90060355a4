"""Telling sound from silence, relative to a recording's own level."""

import numpy as np
from numpy.typing import NDArray

BLOCK_SECONDS = 0.02
SILENCE_DB = 35  # below the loudest block


def audible(power: np.ndarray) -> np.ndarray:
    return power >= power.max() * 10 ** (-SILENCE_DB / 10)


def trim_silence(waveform: NDArray[np.float32], sample_rate: int) -> NDArray[np.float32]:
    # Blocks are counted from the first sound, so that added digital silence changes nothing at all.
    sounding = waveform != 0
    waveform = waveform[sounding.argmax() : len(waveform) - sounding[::-1].argmax()]
    block = round(BLOCK_SECONDS * sample_rate)
    if len(waveform) < block:
        return waveform
    power = waveform[: len(waveform) // block * block].reshape(-1, block).var(axis=1)
    loud = np.flatnonzero(audible(power))
    return waveform[loud[0] * block : (loud[-1] + 1) * block]
