"""DDE's two images: the waveform's variational modes, and the spectrogram's harmonic and percussive parts."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from ser_zoo.audio import Framing, Waveform
from ser_zoo.errors import require
from ser_zoo.frontends.base import IMAGE_SIZE, Features, FrontEnd
from ser_zoo.frontends.spectral import magnitudes, mel_bands

RANGE_DB = 80


@dataclass(frozen=True)
class _LogMelImage(FrontEnd):
    """An image of three log-Mel spectrograms.

    Args:
        frame: Samples in a frame.
        hop: Samples between frames.
    """

    libraries = ("torchaudio",)
    needs_scaling = False

    frame: int = 2048
    hop: int = 512

    def __post_init__(self) -> None:
        require(min(self.frame, self.hop) > 0, "frame and hop must be above 0")

    def levels(self, magnitude: torch.Tensor, framing: Framing) -> Features:
        """Log-Mel images from 0 to 1, where 1 is the loudest value in any of them and 0 is 80 dB below."""
        frames = framing.samples // self.hop + 1
        require(
            frames <= IMAGE_SIZE, f"framing.seconds gives {frames} frames, and an image holds {IMAGE_SIZE}"
        )
        power = mel_bands(magnitude.square(), framing.sample_rate, IMAGE_SIZE)
        decibels = 10 * torch.log10(power / power.max().clamp(min=1e-30))
        levels = (1 + decibels / RANGE_DB).clamp(min=0)
        return torch.nn.functional.pad(levels, (0, IMAGE_SIZE - levels.shape[-1])).numpy()


@dataclass(frozen=True)
class ModeImage(_LogMelImage):
    """A log-Mel image of each of the three most energetic modes, from the lowest in frequency to the highest.

    Args:
        modes: VMD's number of modes, K.
        alpha: VMD's penalty on bandwidth.
    """

    modes: int = 3
    alpha: float = 1000.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(3 <= self.modes <= 32 and self.alpha > 0, "modes must be from 3 to 32, and alpha above 0")

    def decompose(self, window: Waveform) -> tuple[NDArray[np.floating], NDArray[np.float64]]:
        from ser_zoo.dsp import vmd

        modes, centres = vmd(window, self.modes, self.alpha, tol=1e-7)
        strongest = np.sort(np.argsort(np.square(modes).sum(axis=1))[-3:])
        return modes[strongest], centres[strongest]

    def extract(self, window: Waveform, framing: Framing) -> Features:
        return self.levels(magnitudes(self.decompose(window)[0], self.frame, self.hop), framing)


@dataclass(frozen=True)
class HarmonicPercussiveImage(_LogMelImage):
    """The harmonic log-Mel image, the percussive one, and their mean in decibels.

    Args:
        kernel: The length of the two median filters.
        margin: How far one part must exceed the other to be kept.
    """

    kernel: int = 31
    margin: float = 1.2

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.kernel > 0 and self.margin >= 1, "kernel must be above 0, and margin at least 1")

    def extract(self, window: Waveform, framing: Framing) -> Features:
        from ser_zoo.dsp import hpss

        parts = hpss(magnitudes(window, self.frame, self.hop).numpy(), self.kernel, self.margin)
        harmonic, percussive = self.levels(torch.from_numpy(np.stack(parts)), framing)
        return np.stack([harmonic, percussive, (harmonic + percussive) / 2])
