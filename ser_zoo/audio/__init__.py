"""Recordings in, checked mono waveforms out."""

from ser_zoo.audio.decode import AUDIO_SUFFIXES, Recording, Waveform, audio_files, from_array, read
from ser_zoo.audio.framing import Framing

__all__ = ["AUDIO_SUFFIXES", "Framing", "Recording", "Waveform", "audio_files", "from_array", "read"]
