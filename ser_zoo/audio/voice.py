"""Praat's measures of the voice: fundamental frequency, jitter, shimmer and harmonicity."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ser_zoo.audio.chunks import Waveform
from ser_zoo.extras import optional

PITCH_FLOOR, PITCH_CEILING = 75, 600
PERIOD_LIMITS = (1e-4, 0.02, 1.3)  # Praat's defaults: shortest, longest, and the largest ratio of neighbours
LEAST_SECONDS = 0.1  # Praat refuses a sound that holds too few of the longest periods


def _sound(waveform: Waveform, sample_rate: int) -> Any:
    padded = np.pad(waveform, (0, max(0, round(LEAST_SECONDS * sample_rate) - len(waveform))))
    return optional("parselmouth").Sound(padded.astype(float), sample_rate)


def pitch_track(waveform: Waveform, sample_rate: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each frame's time, and its F0 in Hz, which is 0 where it is unvoiced."""
    pitch = _sound(waveform, sample_rate).to_pitch(pitch_floor=PITCH_FLOOR, pitch_ceiling=PITCH_CEILING)
    return pitch.xs(), pitch.selected_array["frequency"]


def voice_quality(waveform: Waveform, sample_rate: int) -> NDArray[np.float64]:
    """Local jitter, local shimmer, and the harmonics-to-noise ratio in dB. Each is 0 without voicing."""
    sound, call = _sound(waveform, sample_rate), optional("parselmouth.praat").call
    pulses = call(sound, "To PointProcess (periodic, cc)", PITCH_FLOOR, PITCH_CEILING)
    measures = [
        call(pulses, "Get jitter (local)", 0, 0, *PERIOD_LIMITS),
        call([sound, pulses], "Get shimmer (local)", 0, 0, *PERIOD_LIMITS, 1.6),
        call(sound.to_harmonicity_cc(minimum_pitch=PITCH_FLOOR), "Get mean", 0, 0),
    ]
    return np.nan_to_num(measures, nan=0, posinf=0, neginf=0)
