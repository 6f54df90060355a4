"""Clips that hold the same recording, sample for sample or after re-encoding."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ser_zoo.audio.fingerprint import copy_groups
from ser_zoo.data.clip import Clip, Corpus
from ser_zoo.labels import EMOTIONS
from ser_zoo.recognizer.provenance import Provenance


def with_copies_settled(found: Corpus, published: bool = False) -> Corpus:
    """One recording under two labels has no right answer, and under two speakers or splits it would leak.

    Copies that agree stay, and name their original. A published corpus keeps the counts that its scores are
    compared on, so within one of its speakers only identical samples count as a contradiction.
    """
    groups = defaultdict(list)
    for clip, number in zip(
        found.clips, copy_groups([c.fingerprint for c in found.clips]).tolist(), strict=True
    ):
        groups[number if clip.fingerprint else clip.audio_digest].append(clip)
    corpus = replace(found, clips=[])
    for group in groups.values():
        if published and len({clip.voice for clip in group}) == 1 < len({clip.label for clip in group}):
            for digest in {clip.audio_digest: None for clip in group}:
                _settle([clip for clip in group if clip.audio_digest == digest], corpus)
        else:
            _settle(group, corpus)
    corpus.clips.sort(key=lambda clip: clip.id)
    return corpus


def _settle(group: list[Clip], corpus: Corpus) -> None:
    def value(clip: Clip, what: str) -> str:
        return EMOTIONS.get(clip.label, clip.label) if what == "label" else getattr(clip, what)

    first, *others = group = sorted(group, key=lambda clip: clip.id)
    for what in ("label", "speaker", "split") if others else ():
        if len(examples := {value(clip, what): clip for clip in group}) > 1:
            for clip in group:
                other = next(other for own, other in examples.items() if own != value(clip, what))
                corpus.skip(clip.path, f"the same audio as {other.id}, which has another {what}")
            return
    corpus.clips += [replace(first, copy_of=""), *(replace(clip, copy_of=first.id) for clip in others)]


def trained_on(origin: Provenance, clips: Sequence[Clip]) -> list[bool]:
    """For each clip, whether a model has met it or a copy of it."""
    identical, count = set(origin.audio), len(origin.fingerprints)
    groups = copy_groups([*origin.fingerprints, *(clip.fingerprint for clip in clips)]).tolist()
    met = set(groups[:count])
    return [
        c.short_digest in identical or group in met for c, group in zip(clips, groups[count:], strict=True)
    ]
