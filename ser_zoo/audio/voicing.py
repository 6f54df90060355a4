"""Which moments of a passage hold a voice: the Silero detector, with further tests for doubtful sounds."""

from collections.abc import Callable
from copy import copy
from functools import reduce
from itertools import starmap
from typing import NamedTuple

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ser_zoo.audio.chunks import Waveform, runs
from ser_zoo.audio.framing import normalise_level
from ser_zoo.audio.silero import FRAME, Detector

Track = NDArray[np.float32]  # a value per frame

# The detector takes shouts for noise, until they are slowed to an ordinary pitch.
SLOWINGS, SCREAM_SLOWINGS = (1, 1.5), (1, 1.5, 3)
POSSIBLE, LIKELY, CONFIRMED, SURE = 0.25, 0.5, 0.8, 0.9
MURMUR_SHARE = 0.4  # of its frames, the most that are sure
# In frames:
BEYOND_DOUBT, PLAIN_WORD, LEAST_SURE, LEAST_WORD = 24, 8, 3, 5
NEAR = 8
BURST_LENGTHS = range(15, 250)
UNSETTLED = 2 * NEAR + 2  # at the end of a growing passage, where what follows still changes the levelling
# Of `steadiness`:
NOTE, WORD, SENTENCE = 0.85, 0.6, 0.5
# Of `_swing`:
MACHINE_DB, MURMUR_DB, SYLLABLE_DB = 0.3, 2.0, 2.5
ABOVE_THE_QUIET = 3  # times the level of a passage's quietest tenth
# Below a passage's loudest frame:
BURST_DB, LEVELLING_DB = 25, 30


class _Candidate(NamedTuple):
    """A run of frames that the detector takes for speech."""

    frames: slice
    chances: Track
    swing: float

    @property
    def sure(self) -> int:
        return int((self.chances > SURE).sum())

    @property
    def is_murmur(self) -> bool:
        """Of a crowd, or of a voice that is no louder than the noise."""
        return self.swing < MURMUR_DB and self.sure < MURMUR_SHARE * len(self.chances)


class _Listener:
    """The detector at one speed. Of a passage that grows, it hears only the end again."""

    def __init__(self, slowing: float) -> None:
        self.slowing, self._detector, self._settled = slowing, Detector(), np.zeros(0, np.float32)

    def chances(self, passage: Waveform, gains: Track, is_whole: bool) -> Track:
        done = len(self._settled)
        lead = min(done, 2)  # frames for the resampler to start on
        rest = passage[(done - lead) * FRAME :]
        levelled = np.multiply(rest, np.repeat(gains[done - lead :], FRAME)[: len(rest)], dtype=np.float32)
        slowed = _slowed(levelled, self.slowing)[round(lead * self.slowing) * FRAME :]
        # An even number of frames is a whole number when it is slowed.
        settling = 0 if is_whole else max(0, len(gains) - UNSETTLED - done) // 2 * 2
        settled, unsettled = np.split(slowed, [round(settling * self.slowing) * FRAME])
        heard = np.concatenate([self._detector.hear(settled), copy(self._detector).hear(unsettled)])
        chances = np.concatenate([self._settled, _unslowed(heard, self.slowing, len(gains) - done)])
        self._settled = chances[: done + settling]
        return chances


class Voicing:
    """One passage. While it grows it can be judged again and again, and most of the work is kept."""

    def __init__(self) -> None:
        self._plain, self._slow = map(_Listener, SLOWINGS)
        self._levels = np.zeros(0, np.float32)
        self._tested: dict[tuple[object, int, int], float] = {}

    def voiced_frames(self, passage: Waveform, is_whole: bool = True) -> NDArray[np.bool_]:
        passage, known = passage - passage.mean(), self._levels[:-1]
        new = np.pad(passage[len(known) * FRAME :], (0, -len(passage) % FRAME))
        levels = self._levels = np.concatenate([known, new.reshape(-1, FRAME).std(axis=1)])
        gains, loud = _levelling(levels), levels > levels.max() * 10 ** (-BURST_DB / 20)
        chances = self._plain.chances(passage, gains, is_whole)
        if not _explains(chances, loud & (levels > ABOVE_THE_QUIET * np.quantile(levels, 0.1))):
            chances = np.maximum(chances, self._slow.chances(passage, gains, is_whole))
        candidates = [
            _Candidate(frames, chances[frames], swing)
            for frames in starmap(slice, runs(chances > POSSIBLE))
            if chances[frames].max() > LIKELY and (swing := self._test(_swing, levels, frames)) > MACHINE_DB
        ]
        voiced = self._accepted([candidate for candidate in candidates if not candidate.is_murmur], passage)
        for start, stop in runs(loud, bridged=NEAR):
            if stop - start in BURST_LENGTHS and not voiced[start:stop].any():
                burst = slice(start, stop)
                swings = self._test(_swing, levels, burst) >= MURMUR_DB
                voiced[burst] = swings and self._test(_is_scream_or_whisper, passage, burst)
        if voiced.any():  # a murmur counts only where no voice stands out
            return voiced
        return self._accepted([candidate for candidate in candidates if candidate.is_murmur], passage)

    def _accepted(self, candidates: list[_Candidate], passage: Waveform) -> NDArray[np.bool_]:
        voiced, doubtful = np.zeros(len(self._levels), bool), []
        for candidate in candidates:
            frames, chances, swing = candidate
            if candidate.sure >= BEYOND_DOUBT:
                voiced[frames] = True
                continue
            held = self._test(_steadiness_from_onset, passage, frames)
            like_a_word = len(chances) >= LEAST_WORD and swing > SYLLABLE_DB and held < WORD
            if like_a_word and candidate.sure >= PLAIN_WORD:
                voiced[frames] = True
            elif (like_a_word and chances.max() > CONFIRMED) or (
                candidate.sure >= LEAST_SURE and held < NOTE
            ):
                voiced[frames] = self._test(_passes_when_repeated, passage, frames)
            if held < SENTENCE:
                doubtful.append(frames)
        for frames in doubtful + doubtful[::-1]:  # such as the last syllable of a sentence that fades away
            voiced[frames] = voiced[max(0, frames.start - NEAR) : frames.stop + NEAR].any()
        return voiced

    def _test(self, test: Callable[[Track, slice], float], signal: Track, frames: slice) -> float:
        if frames.stop + NEAR + 1 >= len(self._levels):  # it would hear more of a longer passage
            return test(signal, frames)
        if (key := (test, frames.start, frames.stop)) not in self._tested:
            self._tested[key] = test(signal, frames)
        return self._tested[key]


def _explains(chances: Track, sounding: NDArray[np.bool_]) -> bool:
    """Whether all that stands out is plainly speech. Slowing it down would then only take time."""
    confirmed = sliding_window_view(np.pad(chances, 3), 7).max(axis=1) > CONFIRMED
    return bool((chances > SURE).sum() >= PLAIN_WORD and (sounding & ~confirmed).sum() <= LEAST_SURE)


def _chances(sound: Waveform, slowings: tuple[float, ...] = SLOWINGS) -> Track:
    frames = -(-len(sound) // FRAME)
    return reduce(np.maximum, (_unslowed(Detector().hear(_slowed(sound, by)), by, frames) for by in slowings))


def _slowed(sound: Waveform, slowing: float) -> Waveform:
    return sound if slowing == 1 else soxr.resample(sound, 1, slowing, "LQ")


def _unslowed(chances: Track, slowing: float, frames: int) -> Track:
    return chances.take(((np.arange(frames) + 0.5) * slowing).astype(int), mode="clip")


def _levelling(levels: Track) -> Track:
    """Gains that bring each second to about one level, so that a loud sound does not hide a quiet talker."""
    nearby = sliding_window_view(np.pad(levels, 2 * NEAR), 4 * NEAR + 1).max(axis=1)
    floor = levels.max() * 10 ** (-LEVELLING_DB / 20) + 1e-12
    return np.divide(0.2, np.maximum(nearby, floor), dtype=np.float32)


def _steadiness_from_onset(passage: Waveform, frames: slice) -> float:
    return steadiness(passage[max(0, frames.start - 1) * FRAME : frames.stop * FRAME])


def _passes_when_repeated(passage: Waveform, frames: slice) -> bool:
    """The onset of a note can pass for a syllable, but not when it is played a second time. A word can."""
    padded = np.pad(passage, (NEAR * FRAME, (NEAR + 1) * FRAME))
    sound = normalise_level(padded[frames.start * FRAME : (frames.stop + 2 * NEAR) * FRAME])
    again = _chances(np.tile(sound, 2))[len(sound) // FRAME :]
    return bool(again[NEAR:-NEAR].max() > CONFIRMED)


def _is_scream_or_whisper(passage: Waveform, frames: slice) -> bool:
    """The detector is never sure of either, but keeps wavering. Its first frames say little."""
    burst = passage[frames.start * FRAME : frames.stop * FRAME]
    if steadiness(burst) > SENTENCE:
        return False
    return bool((_chances(normalise_level(burst), SCREAM_SLOWINGS)[3:] > LIKELY).mean() > 1 / 4)


def _swing(levels: Track, frames: slice) -> float:
    """How far the level typically lies from its median, in dB. Syllables rise and fall; a siren does not."""
    decibels = 20 * np.log10(levels[frames] + 1e-12)
    return float(np.median(np.abs(decibels - np.median(decibels))))


def steadiness(sound: Waveform) -> float:
    """How well the peaks of the spectrum stay in place over 48 ms: near 1 for notes, and 0 for noise."""
    size, hop, lag, smoothing = 1024, 256, 3, 15
    frames = sliding_window_view(np.pad(sound, (0, max(0, size + lag * hop - len(sound)))), size)[::hop]
    spectra = np.abs(np.fft.rfft(frames * np.hanning(size).astype(np.float32)))[:, 5:243]  # 80 to 3,800 Hz
    levels = np.log(spectra + 0.003 * spectra.max(axis=1, keepdims=True) + 1e-12)
    padded = np.pad(levels, [(0, 0), (smoothing // 2,) * 2], "symmetric")
    peaks = levels - sliding_window_view(padded, smoothing, axis=1).mean(axis=2)
    peaks /= np.linalg.norm(peaks, axis=1, keepdims=True) + 1e-6
    strength = np.linalg.norm(spectra, axis=1) + 1e-12
    alike = (peaks[lag:] * peaks[:-lag]).sum(axis=1)
    return float(np.average(alike, weights=np.minimum(strength[lag:], strength[:-lag])))
