"""From a recording to the windows that a model hears."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ser_zoo.audio.decode import SAMPLE_RATES, Recording, Waveform
from ser_zoo.audio.silence import audible, trim_silence
from ser_zoo.errors import require

TARGET_RMS = 0.1


@dataclass(frozen=True)
class Framing:
    """How a recording is cut up. A clip's probabilities are the mean over its windows.

    Args:
        sample_rate: Audio is resampled to this many Hz.
        seconds: The longest window. A recording is cut into equal parts of about this length, and each
            part keeps its centre.
        trim: Drop the silence at both ends and isolated clicks, and shorten long pauses.
        level: Remove each window's offset and scale it to one loudness.
    """

    version: ClassVar[int] = 1  # part of the cache key, like a front end's

    sample_rate: int = 16_000
    seconds: float = 3.0
    trim: bool = True
    level: bool = True

    def __post_init__(self) -> None:
        require(self.sample_rate in SAMPLE_RATES, "framing.sample_rate must be from 4000 to 768000")
        require(0.1 <= self.seconds <= 60, "framing.seconds must be from 0.1 to 60")

    @property
    def samples(self) -> int:
        return round(self.seconds * self.sample_rate)

    def windows(self, recording: Recording) -> list[Waveform]:
        """One or more windows of at most `samples` samples."""
        waveform = recording.at(self.sample_rate)
        if self.trim:
            waveform = trim_silence(waveform, self.sample_rate)
        parts = np.array_split(waveform, max(1, round(len(waveform) / self.samples)))
        windows = [part[max(0, (len(part) - self.samples) // 2) :][: self.samples] for part in parts]
        # Pauses in a long recording must not be amplified and given a vote.
        power = np.array([window.var() for window in windows])
        heard = audible(power, power.max())
        windows = [window for window, keep in zip(windows, heard, strict=True) if keep]
        return [normalise_level(window) for window in windows] if self.level else windows


def normalise_level(waveform: Waveform) -> Waveform:
    centred = waveform - waveform.mean()
    return centred * np.float32(TARGET_RMS / max(float(centred.std()), 1e-12))
