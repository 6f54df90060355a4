"""The Silero voice detector, from our own file of its weights. Its package would install torch."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ser_zoo.audio.chunks import Waveform
from ser_zoo.audio.runtime import session_of
from ser_zoo.parallel import once

RELEASE = "6.3"  # of silero-vad, from which benchmarks/convert_silero.py writes the file
SAMPLE_RATE = 16_000
FRAME = 512
CONTEXT = 64  # samples before each frame that the network takes with it
STATE = (1, 1, 128)
FRAMES_AT_ONCE = 512


@once
def _session() -> Any:
    return session_of(Path(__file__).with_name("silero.onnx").read_bytes())


class Detector:
    """It remembers what it has heard, so a sound can be given to it in pieces of whole frames."""

    def __init__(self) -> None:
        self._state = {name: np.zeros(STATE, np.float32) for name in "hc"}
        self._context = np.zeros(CONTEXT, np.float32)

    def hear(self, sound: Waveform) -> NDArray[np.float32]:
        """The chance of speech in each frame."""
        if not len(sound):
            return np.zeros(0, np.float32)
        filling = np.zeros(-len(sound) % FRAME, np.float32)
        padded = np.concatenate([self._context, sound, filling], dtype=np.float32)
        frames, chances = sliding_window_view(padded, CONTEXT + FRAME)[::FRAME], []
        for start in range(0, len(frames), FRAMES_AT_ONCE):
            inputs = self._state | {"input": frames[start : start + FRAMES_AT_ONCE].copy()}
            found, hidden, cell = _session().run(["speech_probs", "hn", "cn"], inputs)
            self._state = {"h": hidden, "c": cell}
            chances.append(found.ravel())
        self._context = padded[-CONTEXT:].copy()
        return np.concatenate(chances)
