"""Telling sound from silence, relative to a recording's own level."""

import numpy as np
from numpy.typing import NDArray

BLOCK_SECONDS = 0.02
SILENCE_DB = 35  # below the loudest block
PAUSE_BLOCKS = 20  # silence that lasts longer is a pause, and is shortened to twice the margin
MARGIN_BLOCKS = 5
CLICK_BLOCKS = 5  # sound that is briefer, and stands alone, is not speech


def audible(power: NDArray[np.float32], loudest: float) -> NDArray[np.bool_]:
    return power >= loudest * 10 ** (-SILENCE_DB / 10)


def trim_silence(waveform: NDArray[np.float32], sample_rate: int) -> NDArray[np.float32]:
    """Drop the silence at both ends and isolated clicks, and shorten long pauses."""
    # Blocks are counted from the first sound, so that added digital silence changes nothing at all.
    sounding = waveform != 0
    waveform = waveform[sounding.argmax() : len(waveform) - sounding[::-1].argmax()]
    size = round(BLOCK_SECONDS * sample_rate)
    if len(waveform) < size * CLICK_BLOCKS:
        return waveform
    blocks = waveform[: len(waveform) // size * size].reshape(-1, size)
    power = blocks.var(axis=1)
    # A click far louder than the speech must not make the speech count as silence.
    sustained = np.partition(power, -CLICK_BLOCKS)[-CLICK_BLOCKS]
    loud = np.flatnonzero(audible(power, min(power.max(), 100 * sustained) or power.max()))
    stretches = np.split(loud, np.flatnonzero(np.diff(loud) > PAUSE_BLOCKS) + 1)
    speech = [stretch for stretch in stretches if len(stretch) >= CLICK_BLOCKS] or [max(stretches, key=len)]
    kept = np.concatenate([np.arange(run[0] - MARGIN_BLOCKS, run[-1] + MARGIN_BLOCKS + 1) for run in speech])
    return blocks[kept[MARGIN_BLOCKS:-MARGIN_BLOCKS]].ravel()
