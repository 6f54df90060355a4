"""Where there is speech, by the Silero voice activity detector."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ser_zoo.audio.chunks import Span, Waveform, in_multiples
from ser_zoo.audio.framing import normalise_level
from ser_zoo.parallel import once

SAMPLE_RATE = 16_000
FRAME = 512
# The detector starts afresh on each passage, at that passage's own level, so a quiet talker is found too.
PASSAGE = 1024 * FRAME
THRESHOLD = 0.3  # below the usual 0.5, which misses whispered and shouted speech
PAUSE_MS = 500
MARGIN_MS = 60


@once
def _detector() -> Any:
    threads = torch.get_num_threads()
    import silero_vad

    torch.set_num_threads(threads)  # importing it sets them to 1
    return silero_vad.load_silero_vad(sequence=True)


def _probabilities(passage: Waveform) -> NDArray[np.float32]:
    return _detector().audio_forward(normalise_level(passage))


def _spans(probabilities: NDArray[np.float32], length: int, **options: Any) -> list[Span]:
    from silero_vad import get_speech_timestamps_from_probs

    found = get_speech_timestamps_from_probs(
        probabilities.tolist(),
        threshold=THRESHOLD,
        min_speech_duration_ms=100,
        min_silence_duration_ms=PAUSE_MS,
        speech_pad_ms=MARGIN_MS,
        audio_length_samples=length,
        **options,
    )
    return [(span["start"], span["end"]) for span in found]


def has_speech(window: Waveform) -> bool:
    return bool(_spans(_probabilities(window), len(window)))


def speech_spans(chunks: Iterable[Waveform], longest_seconds: float) -> list[Span]:
    """Stretches of speech between pauses. One that goes on for too long is cut at its longest break."""
    probabilities, length = [], 0
    for chunk in in_multiples(chunks, PASSAGE):
        probabilities += [_probabilities(chunk[at : at + PASSAGE]) for at in range(0, len(chunk), PASSAGE)]
        length += len(chunk)
    return _spans(np.concatenate(probabilities), length, max_speech_duration_s=longest_seconds)
