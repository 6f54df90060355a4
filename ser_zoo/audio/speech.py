"""Where there is speech, by the Silero voice activity detector."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ser_zoo.audio.chunks import Span, Waveform, in_multiples
from ser_zoo.audio.framing import normalise_level
from ser_zoo.audio.recording import Recording
from ser_zoo.parallel import once

SAMPLE_RATE = 16_000
FRAME = 512
# The detector starts afresh on each passage, at that passage's own level, so a quiet talker is found too.
PASSAGE = 1024 * FRAME
# It takes shouts and screams for noise, until they are slowed to an ordinary pitch.
SLOWINGS = (1, 1.5, 2, 3)
THRESHOLD = 0.5
LEAST_FRAMES = 4  # the start of a noise can pass for speech in up to three
PAUSE_MS = 500
MARGIN_MS = 60


@once
def _detector() -> Any:
    threads = torch.get_num_threads()
    import silero_vad

    torch.set_num_threads(threads)  # importing it sets them to 1
    return silero_vad.load_silero_vad(sequence=True)


def _probabilities(sound: Waveform, slowing: float) -> NDArray[np.float32]:
    slowed = Recording(sound, SAMPLE_RATE).at(round(SAMPLE_RATE * slowing))
    return _detector().audio_forward(normalise_level(slowed))


def has_speech(window: Waveform) -> bool:
    return any((_probabilities(window, slowing) > THRESHOLD).sum() >= LEAST_FRAMES for slowing in SLOWINGS)


def _track(passage: Waveform) -> NDArray[np.float32]:
    plain, slowed = (_probabilities(passage, slowing) for slowing in SLOWINGS[:2])
    return np.maximum(plain, slowed[np.arange(len(plain)) * len(slowed) // len(plain)])


def speech_spans(chunks: Iterable[Waveform], longest_seconds: float) -> list[Span]:
    """Stretches of speech between pauses. One that goes on for too long is cut at its longest break."""
    tracks, length = [], 0
    for chunk in in_multiples(chunks, PASSAGE):
        tracks += [_track(chunk[start : start + PASSAGE]) for start in range(0, len(chunk), PASSAGE)]
        length += len(chunk)
    from silero_vad import get_speech_timestamps_from_probs  # only now: `_detector` makes the first import

    found = get_speech_timestamps_from_probs(
        np.concatenate(tracks).tolist(),
        threshold=THRESHOLD,
        min_silence_duration_ms=PAUSE_MS,
        speech_pad_ms=MARGIN_MS,
        max_speech_duration_s=longest_seconds,
        audio_length_samples=length,
    )
    return [(span["start"], span["end"]) for span in found]
