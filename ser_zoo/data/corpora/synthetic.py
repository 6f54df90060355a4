"""Generated voices, for trying the pipeline without a download. Scores on them say nothing about speech."""

from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from ser_zoo.audio import Waveform
from ser_zoo.audio.encode import wav_bytes
from ser_zoo.data.corpora.folders import FoldersReader
from ser_zoo.data.names import SYNTHETIC_CORPUS
from ser_zoo.data.storage import writing_to_cache
from ser_zoo.files import cache_folder, write_bytes

SAMPLE_RATE = 16_000
# Pitch relative to the speaker's, pitch swing, syllables a second, and how fast the harmonics fade.
STYLES = {
    "anger": (1.35, 0.10, 6.0, 0.70),
    "happiness": (1.55, 0.28, 5.0, 0.88),
    "neutral": (1.00, 0.05, 4.0, 0.93),
    "sadness": (0.88, 0.02, 2.5, 0.98),
}
VOWEL_FORMANTS = ((730, 1090), (270, 2290), (300, 870), (530, 1840), (570, 840))


def synthetic_voice(speaker: int, label: str, take: int) -> Waveform:
    """A glottal pulse train through vowel resonances, the same for the same arguments."""
    pitch, tract = np.random.default_rng(speaker).uniform((95, 0.9), (220, 1.15))
    random = np.random.default_rng([speaker, list(STYLES).index(label), take])
    raised, swing, tempo, softness = STYLES[label]
    time = np.arange(round(random.uniform(1.0, 1.6) * SAMPLE_RATE)) / SAMPLE_RATE
    contour = (
        pitch * raised * random.uniform(0.93, 1.07) * (1 + swing * np.sin(9 * time + random.uniform(0, 6)))
    )
    pulses = np.diff(np.floor(np.cumsum(contour) / SAMPLE_RATE), prepend=0)
    source = lfilter([1], [1, -softness], pulses - pulses.mean() + random.normal(0, 0.005, len(time)))
    syllables = []
    for syllable in np.array_split(source, max(2, round(tempo * time[-1]))):
        for formant in VOWEL_FORMANTS[random.integers(len(VOWEL_FORMANTS))]:
            angle = 2 * np.pi * formant * tract / SAMPLE_RATE
            syllable = lfilter([1], [1, -1.94 * np.cos(angle), 0.97**2], syllable)
        syllables.append(syllable / syllable.std() * np.hanning(len(syllable)) ** 0.5)
    voice = np.concatenate(syllables)
    return (0.5 * voice / np.abs(voice).max()).astype(np.float32)


def write_wav(path: Path, waveform: Waveform, sample_rate: int = SAMPLE_RATE) -> None:
    write_bytes(path, wav_bytes(waveform, sample_rate))


def write_corpus(folder: Path, speakers: int = 10, takes: int = 6) -> Path:
    for speaker in range(speakers):
        for label in STYLES:
            for take in range(takes):
                path = folder / f"voice{speaker}" / label / f"{take}.wav"
                if not path.exists():
                    write_wav(path, synthetic_voice(speaker, label, take))
    return folder


class SyntheticReader(FoldersReader):
    """Ten generated voices in four styles, kept beside the feature cache."""

    name = SYNTHETIC_CORPUS
    title = "the synthetic corpus"
    licence = "MIT (synthetic voices)"
    own_speakers = True

    def locate(self) -> Path:
        if self.root:
            return super().locate()
        with writing_to_cache():
            return write_corpus(cache_folder() / "synthetic-voices-1")
