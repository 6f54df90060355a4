"""Listen to every clip once, to find the unusable and the contradictory ones."""

import hashlib
import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version

from ser_zoo import audio
from ser_zoo.data.clip import Clip, Corpus
from ser_zoo.errors import AudioError
from ser_zoo.files import cache_folder, write_json
from ser_zoo.parallel import on_all_cores

MAX_CLIP_SECONDS = 30 * 60


@dataclass(frozen=True)
class Totals:
    """What a complete copy of a published corpus holds."""

    clips: int
    speakers: int
    seconds: float | None = None


def audio_digest(recording: audio.Recording) -> str:
    digest = hashlib.sha256(str(recording.sample_rate).encode())
    digest.update(recording.samples.data)
    return digest.hexdigest()[:32]


def inspect(found: Corpus) -> Corpus:
    """Fill in each clip's duration and digest, and skip those that cannot be read."""
    corpus = replace(found, clips=[])
    for clip, result in zip(found.clips, on_all_cores(_inspect, found.clips, "Checking audio"), strict=True):
        if isinstance(result, Clip):
            corpus.clips.append(result)
        else:
            corpus.skip(clip.path, result)
    return corpus


@cache
def _decoder() -> str:
    """Part of the cache key: another FFmpeg may decode a lossy file to other samples."""
    return f"audio-1-av{version('av')}"


def _inspect(clip: Clip) -> Clip | str:
    try:
        with clip.path.open("rb") as file:
            key = hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError as error:
        return f"cannot be opened ({error.strerror})"
    entry = cache_folder() / _decoder() / key[:2] / f"{key}.json"
    with suppress(OSError, ValueError, TypeError):  # absent or damaged
        seconds, digest = json.loads(entry.read_bytes())
        return replace(clip, seconds=float(seconds), audio_digest=digest)
    try:
        recording = audio.read(clip.path, MAX_CLIP_SECONDS)
    except AudioError as error:
        return error.reason
    clip = replace(clip, seconds=recording.seconds, audio_digest=audio_digest(recording))
    write_json(entry, [clip.seconds, clip.audio_digest])
    return clip


def without_contradictions(found: Corpus) -> Corpus:
    """One recording under two labels has no right answer, and under two speakers it would leak."""
    copies = defaultdict(list)
    for clip in found.clips:
        copies[clip.audio_digest].append(clip)
    corpus = replace(found, clips=[])
    for group in copies.values():
        what = "label" if len({clip.label for clip in group}) > 1 else "speaker"
        if len(examples := {getattr(clip, what): clip for clip in group}) == 1:
            corpus.clips += group
            continue
        for clip in group:
            other = next(other for value, other in examples.items() if value != getattr(clip, what))
            corpus.skip(clip.path, f"the same audio as {other.id}, which has another {what}")
    corpus.clips.sort(key=lambda clip: clip.id)
    return corpus


def differences(corpus: Corpus, known: Totals, title: str) -> list[str]:
    clips, speakers = len(corpus.clips), len(corpus.speakers)
    seconds = sum(clip.seconds for clip in corpus.clips)
    if (clips, speakers) != (known.clips, known.speakers):
        return [
            f"found {clips} clips by {speakers} speakers, but the complete {title} has {known.clips} "
            f"usable clips by {known.speakers}; scores will not be comparable with published ones"
        ]
    if known.seconds and abs(seconds / known.seconds - 1) > 0.05:
        return [
            f"these clips last {seconds:.0f} s in all, but {title} lasts {known.seconds:.0f} s: "
            "the audio in this copy has been cut or padded"
        ]
    return []
