"""Where a stretch of speech really begins and ends, and how far its own quiet background reaches.

The detector's edges are only good to a tenth of a second, which is enough to let in a note or a beep.
"""

import numpy as np
from numpy.typing import NDArray

from ser_zoo.audio.chunks import Span, Waveform, runs

Powers = NDArray[np.float32]  # [blocks, bands]
Decibels = NDArray[np.float32]  # per block, relative to the loudest of the speech

BLOCK = 256  # samples at 16 kHz; the lengths below are in blocks
BAND_STARTS = [1, 5, 12, 26, 56]  # in bins of 62.5 Hz
UNCERTAIN = 9  # around the detector's edge
SYLLABLE, BREATH = 16, 55  # the longest of each that the detector may have missed
FADING_DB = 4  # such a sound's level varies by more than this; a beep's does not
BRIDGED = 1
CHANGE_DB = 5  # for good, in any band
RAISED_DB = np.array([16, 14, 12, 12, 12])  # above the background, in any band; narrow ones waver more
# Below the loudest of the speech:
SOFT_DB, INAUDIBLE_DB = 15, 42


def band_powers(sound: Waveform) -> Powers:
    blocks = np.pad(sound, (0, -len(sound) % BLOCK), "reflect").reshape(-1, BLOCK)
    centred = blocks - blocks.mean(axis=1, keepdims=True)
    spectra = np.fft.rfft(centred * np.hanning(BLOCK).astype(np.float32))
    return np.add.reduceat(spectra.real**2 + spectra.imag**2, BAND_STARTS, axis=1)


def refined(powers: Powers, voiced: Span) -> tuple[Span, Span]:
    """The speech, and the speech with as much of these blocks around it as holds no other sound."""
    start, stop = voiced
    loudest = powers[start:stop].sum(axis=1).max()
    near = powers[max(0, start - UNCERTAIN) : stop + UNCERTAIN]
    smooth = (near[:-2] + near[1:-1] + near[2:]) / 3 if len(near) > 2 else near
    ceiling = np.maximum(smooth.min(axis=0) * 10 ** (RAISED_DB / 10), loudest * 10 ** (-INAUDIBLE_DB / 10))
    raised = (powers > ceiling).any(axis=1)
    sums = [powers.sum(axis=1), np.maximum(powers - ceiling, 0).sum(axis=1)]
    total, excess = 10 * np.log10(np.array(sums) / loudest + 1e-12)
    middle = (start + stop) // 2
    after = _reach(raised[middle:], total[middle:], excess[middle:], stop - middle)
    before = _reach(raised[:middle][::-1], total[:middle][::-1], excess[:middle][::-1], middle - start)
    start, stop = middle - before[0], middle + after[0]
    levels = 10 * np.log10(np.maximum(powers / loudest, 10 ** (-INAUDIBLE_DB / 10)))
    earlier = _unchanged(levels[middle - before[1] : start][::-1])
    return (start, stop), (start - earlier, stop + _unchanged(levels[stop : middle + after[1]]))


def _unchanged(background: Decibels) -> int:
    """For how long it stays itself. In a noisy room, another sound may be only a little louder."""
    count = len(background)
    if count < UNCERTAIN + SYLLABLE:
        return count
    places = np.arange(UNCERTAIN, count - SYLLABLE + 1)
    surplus = (background - background.mean(axis=0)).cumsum(axis=0)[places - 1]
    rises = np.minimum(surplus, 0) ** 2
    change = int(places[(rises.sum(axis=1) / (places * (count - places))).argmax()])
    rise = np.median(background[change:], axis=0) - np.median(background[:change], axis=0)
    return change - 1 if rise.max() > CHANGE_DB else count


def _reach(raised: NDArray[np.bool_], total: Decibels, excess: Decibels, edge: int) -> tuple[int, int]:
    """Going outwards from within the speech: where it ends, and where the next other sound starts."""
    end = 0
    for start, stop in runs(raised, BRIDGED):
        beyond = total[max(start, edge) : stop]
        if stop <= edge + 2:
            end = stop
        elif start >= max(1, edge - UNCERTAIN):
            # Soft notes that follow one another are one lasting sound, and not several breaths.
            ((_, length), *_) = runs(raised[start:], UNCERTAIN)
            ends, peak = start + length < len(raised), excess[start:stop].max()
            if (
                ends
                and start < edge + UNCERTAIN
                and length <= SYLLABLE
                and peak < 0
                and _fades(excess[start:stop])
            ):
                end = stop
            elif peak > -SOFT_DB or length > (BREATH if ends else UNCERTAIN):
                return min(end or edge, start - 1), start - 1
        elif len(beyond) <= UNCERTAIN or (stop < len(raised) and _fades(beyond)):
            end = stop
        else:  # the speech runs into another sound, so they part at a deep valley near the edge
            places = np.arange(max(0, edge - 3 * UNCERTAIN), edge + UNCERTAIN)
            too_far = np.maximum(0, edge - UNCERTAIN - places)
            valley = int(places[(total[places] + 2 * too_far).argmin()]) + 1
            return valley, valley
    return end or edge, len(raised)


def _fades(sound: Decibels) -> bool:
    return len(sound) <= BREATH and float(sound.std()) > FADING_DB


def quiet_length(inside: Waveform, outside: Waveform) -> int:
    """Past a stretch's last samples, how many more go by before another sound starts."""
    level, slope = (2 * np.abs(values).max(initial=0) for values in (inside - inside.mean(), np.diff(inside)))
    loud = (np.abs(outside - inside.mean()) > level) | (np.abs(np.diff(outside, prepend=inside[-1])) > slope)
    return int(loud.argmax()) if loud.any() else len(outside)
