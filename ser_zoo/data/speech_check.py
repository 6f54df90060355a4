"""Whether clips are speech, and not cries, barks or generated voices that the detector would refuse."""

import heapq
from collections.abc import Sequence
from itertools import islice

from cachetools import LRUCache, cached

from ser_zoo.audio.silero import SAMPLE_RATE
from ser_zoo.audio.speech import find_speech
from ser_zoo.data.clip import Clip
from ser_zoo.data.inspection import recording_of
from ser_zoo.data.names import SYNTHETIC_CORPUS

TRIED, MISSES, MISSES_WHERE_EXPECTED = 16, 2, 12
SECONDS = 30


def are_speech(clips: Sequence[Clip], expected: bool) -> bool:
    """Speech is expected by a model that starts from a model of speech."""
    if any(clip.corpus == SYNTHETIC_CORPUS for clip in clips):
        return False
    tried = heapq.nsmallest(TRIED, clips, key=lambda clip: clip.audio_digest)  # mostly the same in each fold
    allowed = (MISSES_WHERE_EXPECTED if expected else MISSES) * len(tried) // TRIED
    return len(list(islice((clip for clip in tried if not _has_speech(clip)), allowed + 1))) <= allowed


@cached(LRUCache(1024), key=lambda clip: clip.audio_digest)
def _has_speech(clip: Clip) -> bool:
    return bool(find_speech([recording_of(clip).at(SAMPLE_RATE)[: SECONDS * SAMPLE_RATE]], 0))
