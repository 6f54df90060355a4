"""The conditions under which a model can be scored, beside clean speech."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from ser_zoo import audio
from ser_zoo.audio import Recording
from ser_zoo.errors import require

Degradations = dict[str, Callable[[Recording], Recording]]
DEFAULT_SNRS = (0.0, 5.0, 10.0)


@dataclass(frozen=True)
class Conditions:
    noise: Path | None = None  # a recording, or a folder of them
    snrs: tuple[float, ...] = ()
    telephone: bool = False
    gains: tuple[float, ...] = ()
    enrol: int = 0  # clips of each speaker

    def __post_init__(self) -> None:
        require(self.noise or not self.snrs, "`snr` needs `noise`, a folder of noise recordings")
        levels = (*self.snrs, *self.gains)
        require(all(abs(level) <= 120 for level in levels), "`snr` and `gain` take from -120 to 120 dB")
        require(self.enrol >= 0, "`enrol` takes a number of clips")

    def settings(self) -> dict[str, Any]:
        noise = (
            {"noise": os.path.abspath(self.noise), "snr": [*(self.snrs or DEFAULT_SNRS)]}
            if self.noise
            else {}
        )
        return noise | {"telephone": self.telephone, "gain": list(self.gains), "enrol": self.enrol}

    def degradations(self) -> Degradations:
        """Each one that is asked for, by name."""
        from ser_zoo.audio import degradation

        def add_noise(speech: Recording, noise_at: Callable[[int], audio.Waveform], snr: float) -> Recording:
            return degradation.add_noise(speech, noise_at(speech.sample_rate), snr)

        found: Degradations = {}
        if self.noise:
            files = [self.noise] if self.noise.is_file() else audio.audio_files(self.noise)
            require(files, f"`noise`: {self.noise} holds no audio files")
            unique = len({path.stem for path in files}) == len(files)
            for path in files:
                at_rate = cache(audio.read(path).at)
                for snr in self.snrs or DEFAULT_SNRS:
                    name = f"{path.stem if unique else path.relative_to(self.noise)} at {snr:g} dB SNR"
                    found[name] = partial(add_noise, noise_at=at_rate, snr=snr)
        if self.telephone:
            found["telephone"] = degradation.telephone
        levels = {
            f"level {gain:+g} dB": partial(degradation.change_level, gain_db=gain) for gain in self.gains
        }
        return found | levels
