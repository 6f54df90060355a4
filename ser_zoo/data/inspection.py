"""Listen to every clip once, to measure it and to find the unusable ones."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from ser_zoo import audio
from ser_zoo.audio import Recording
from ser_zoo.audio.chunks import excerpts
from ser_zoo.audio.fingerprint import fingerprint
from ser_zoo.audio.recording import checked
from ser_zoo.data import storage
from ser_zoo.data.clip import Clip, Corpus
from ser_zoo.errors import AudioError, UserError, require
from ser_zoo.files import cache_folder, write_json
from ser_zoo.parallel import on_all_cores

MAX_CLIP_SECONDS = 30 * 60
OVERRUN_SECONDS = 0.5  # a segment's end may be rounded up past the end of its file
Findings = tuple[float, str, str, list[str]]  # seconds, digest, fingerprint and warnings


@dataclass(frozen=True)
class Totals:
    """What a complete copy of a published corpus holds."""

    clips: int
    speakers: int
    seconds: float | None = None


def audio_digest(recording: Recording) -> str:
    digest = hashlib.sha256(str(recording.sample_rate).encode())
    digest.update(recording.samples.data)
    return digest.hexdigest()[:32]


def recording_of(clip: Clip) -> Recording:
    """A segment comes from the cache, since its whole file would have to be decoded for it."""
    if not clip.is_segment:
        recording = audio.read(clip.path)
    elif stored := storage.load(_segment_entry(clip.audio_digest)):
        recording = Recording(stored["samples"], int(stored["rate"]))
    else:
        ((_, found),) = _segments([clip])
        if isinstance(found, str):
            raise UserError(f"{clip.path} changed during the run")
        recording = found
    require(audio_digest(recording) == clip.audio_digest, f"{clip.path} changed during the run")
    return recording


def inspect(found: Corpus) -> Corpus:
    """Fill in each clip's duration, digest and fingerprint, and skip those that cannot be read."""
    by_file = defaultdict(list)
    for clip in found.clips:
        by_file[clip.path, clip.is_segment].append(clip)
    corpus, incomplete = replace(found, clips=[]), {}
    for results in on_all_cores(_inspect, list(by_file.values()), "Checking audio", len):
        for clip, result in results:
            if isinstance(result, str):
                corpus.skip(clip.path, result)
                continue
            seconds, digest, mark, warnings = result
            corpus.clips.append(replace(clip, seconds=seconds, audio_digest=digest, fingerprint=mark))
            if warnings:
                incomplete[clip.path] = "; ".join(warnings)
    for path, warning in list(incomplete.items())[:1]:
        more = f" ({len(incomplete) - 1} more files are incomplete too)" if len(incomplete) > 1 else ""
        corpus.warnings.append(f"{path}: {warning}{more}")
    return corpus


@cache
def _decoder() -> str:
    """Part of the cache key: another FFmpeg may decode a lossy file to other samples."""
    return f"audio-2-av{version('av')}"


def _segment_entry(digest: str) -> Path:
    return cache_folder() / "segments" / digest[:2] / f"{digest}.npz"


def _inspect(clips: list[Clip]) -> list[tuple[Clip, Findings | str]]:
    """All of one file's clips, so that it is decoded once."""
    try:
        with clips[0].path.open("rb") as file:
            key = hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError as error:
        return [(clip, f"cannot be opened ({error.strerror})") for clip in clips]

    def entry(clip: Clip) -> Path:
        times = f"-{clip.start}-{clip.end}" if clip.is_segment else ""
        return cache_folder() / _decoder() / key[:2] / f"{key}{times}.json"

    results: dict[Clip, Findings | str] = {}
    for clip in clips:
        with suppress(OSError, ValueError, TypeError):  # absent or damaged
            seconds, digest, mark, warnings = json.loads(entry(clip).read_bytes())
            if not clip.is_segment or _segment_entry(digest).exists():
                results[clip] = float(seconds), digest, mark, warnings
    missing = [clip for clip in clips if clip not in results]
    try:
        for clip, recording in _segments(missing) if clips[0].is_segment else _whole(missing):
            if isinstance(recording, str):
                results[clip] = recording
                continue
            digest = audio_digest(recording)
            results[clip] = recording.seconds, digest, fingerprint(recording), list(recording.warnings)
            if clip.is_segment:
                arrays = {"samples": recording.samples, "rate": np.array(recording.sample_rate)}
                storage.save(_segment_entry(digest), arrays)
            with storage.writing_to_cache():
                write_json(entry(clip), results[clip])
    except AudioError as error:
        return [(clip, error.reason) for clip in clips]
    return [(clip, results[clip]) for clip in clips]


def _whole(clips: list[Clip]) -> Iterator[tuple[Clip, Recording | str]]:
    return ((clip, audio.read(clip.path, MAX_CLIP_SECONDS)) for clip in clips)


def _overruns(clip: Clip, last: float) -> bool:
    return clip.start >= last or (clip.end or 0) > last + OVERRUN_SECONDS


def _segments(clips: list[Clip]) -> Iterator[tuple[Clip, Recording | str]]:
    """Each clip of one file with its samples, or with the reason why they are of no use."""
    if not clips:
        return
    whole, clips = audio.stream(clips[0].path), sorted(clips, key=lambda clip: clip.start)
    rate, last, spans = whole.sample_rate, whole.clock.time(whole.seconds), []
    for clip in clips:
        end = last if clip.end is None else clip.end
        require(
            whole.warnings or not _overruns(clip, last),
            f"{clip.id} lies past the end of its file, at {last:.2f} s; "
            "give start and end in seconds, or rename those columns if the files are already cut",
        )
        require(
            end - clip.start <= MAX_CLIP_SECONDS, f"{clip.id} is longer than {MAX_CLIP_SECONDS // 60} minutes"
        )
        spans.append((round(whole.clock.moment(clip.start) * rate), round(whole.clock.moment(end) * rate)))
    for clip, samples in zip(clips, excerpts(whole.passes(rate)(), spans), strict=True):
        if _overruns(clip, last):
            yield clip, f"{clip.id} cannot be read whole: {whole.warnings[0]}"
            continue
        try:
            yield clip, replace(checked(samples[None], rate, clip.id), warnings=whole.warnings)
        except AudioError as error:
            yield clip, f"{clip.id} is {error.reason}"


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
