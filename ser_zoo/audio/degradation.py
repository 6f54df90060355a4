"""What the world does to speech: noise, a telephone line, a change of level."""

import numpy as np
from scipy.signal import butter, sosfilt

from ser_zoo.audio.augmentation import generator_for
from ser_zoo.audio.chunks import Waveform
from ser_zoo.audio.recording import Recording
from ser_zoo.audio.silence import trim_silence

TELEPHONE_RATE = 8_000
TELEPHONE_BAND = (300, 3_400)
MU = 255


def add_noise(speech: Recording, noise: Waveform, snr_db: float) -> Recording:
    """Mix in a stretch of `noise`, which has the speech's rate. The SNR leaves out silence at either end."""
    start = generator_for(speech.samples).integers(len(noise))
    stretch = noise.take(start + np.arange(len(speech.samples)), mode="wrap")
    # A burst noise can be silent for a whole clip; its overall level then sets the gain.
    level = float(stretch.std()) or float(noise.std())
    gain = float(trim_silence(speech.samples, speech.sample_rate).std()) / level * 10 ** (-snr_db / 20)
    return Recording(speech.samples + np.float32(gain) * stretch, speech.sample_rate)


def telephone(speech: Recording) -> Recording:
    """8 kHz, 300 to 3,400 Hz, and 8-bit mu-law."""
    band = butter(4, TELEPHONE_BAND, "bandpass", fs=TELEPHONE_RATE, output="sos")
    line = sosfilt(band, speech.at(TELEPHONE_RATE))
    peak = np.abs(line).max()
    code = np.round(np.log1p(MU * np.abs(line) / peak) / np.log1p(MU) * 127) / 127
    return Recording(
        (np.sign(line) * peak * np.expm1(code * np.log1p(MU)) / MU).astype(np.float32), TELEPHONE_RATE
    )


def change_level(speech: Recording, gain_db: float) -> Recording:
    """As a 16-bit recorder would: loud speech clips, and quiet speech loses bits."""
    steps = np.round(speech.samples * np.float32(10 ** (gain_db / 20) * 2**15)).clip(-(2**15), 2**15 - 1)
    return Recording(steps / np.float32(2**15), speech.sample_rate)
