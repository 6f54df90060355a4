"""The Silero voice detector, run from its ONNX file. Importing its package would import torch."""

from importlib.metadata import distribution
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ser_zoo.audio.chunks import Waveform
from ser_zoo.parallel import once

SAMPLE_RATE = 16_000
FRAME = 512
CONTEXT = 64  # samples before each frame that the network takes with it
STATE = (1, 1, 128)
FRAMES_AT_ONCE = 512


@once
def _session() -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for a program that imported it before ser-zoo
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])


def chances_of_speech(sound: Waveform) -> NDArray[np.float32]:
    """One for each frame."""
    padded = np.pad(sound.astype(np.float32, copy=False), (CONTEXT, -len(sound) % FRAME))
    frames = sliding_window_view(padded, CONTEXT + FRAME)[::FRAME]
    state, chances = {name: np.zeros(STATE, np.float32) for name in "hc"}, []
    for start in range(0, len(frames), FRAMES_AT_ONCE):
        inputs = state | {"input": frames[start : start + FRAMES_AT_ONCE].copy()}
        found, state["h"], state["c"] = _session().run(["speech_probs", "hn", "cn"], inputs)
        chances.append(found.ravel())
    return np.concatenate(chances)
