"""The degradations under which a model can be scored."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from ser_zoo import audio
from ser_zoo.audio import Recording, degradation
from ser_zoo.errors import require

Conditions = dict[str, Callable[[Recording], Recording]]


def conditions(
    noise: Path | None, snrs: Sequence[float], telephone: bool, gains: Sequence[float]
) -> Conditions:
    """Each degradation that is asked for, by name."""
    require(all(abs(level) <= 120 for level in (*snrs, *gains)), "--snr and --gain take from -120 to 120 dB")
    found: Conditions = {}
    if noise:
        files = [noise] if noise.is_file() else audio.audio_files(noise)
        require(files, f"--noise {noise} holds no audio files")
        unique = len({path.stem for path in files}) == len(files)
        for path in files:
            at_rate = cache(audio.read(path).at)
            for snr in snrs:
                name = f"{path.stem if unique else path.relative_to(noise)} at {snr:g} dB SNR"
                found[name] = partial(_add_noise, noise_at=at_rate, snr=snr)
    if telephone:
        found["telephone"] = degradation.telephone
    return found | {f"level {gain:+g} dB": partial(degradation.change_level, gain_db=gain) for gain in gains}


def _add_noise(speech: Recording, noise_at: Callable[[int], audio.Waveform], snr: float) -> Recording:
    return degradation.add_noise(speech, noise_at(speech.sample_rate), snr)
