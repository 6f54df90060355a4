"""Waveforms as 16-bit WAV files."""

import io
import wave

from ser_zoo.audio.chunks import Waveform


def wav_bytes(waveform: Waveform, sample_rate: int) -> bytes:
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, sample_rate, 0, "NONE", ""))
        file.writeframes((waveform * 32767).round().astype("<i2").tobytes())
    return content.getvalue()
