"""Signal decompositions: arrays in, arrays out. Both are safe to call from several threads at once."""

from ser_zoo.dsp.harmonic_percussive import hpss
from ser_zoo.dsp.variational_modes import vmd

__all__ = ["hpss", "vmd"]
