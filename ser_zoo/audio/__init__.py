"""Recordings in, checked mono waveforms out."""

from ser_zoo.audio.chunks import Waveform
from ser_zoo.audio.framing import Framing
from ser_zoo.audio.reading import AUDIO_SUFFIXES, audio_files, from_array, read, stream
from ser_zoo.audio.recording import AnyRecording, Recording

__all__ = [
    "AUDIO_SUFFIXES",
    "AnyRecording",
    "Framing",
    "Recording",
    "Waveform",
    "audio_files",
    "from_array",
    "read",
    "stream",
]
