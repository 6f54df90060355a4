"""Clips that hold the same recording, sample for sample or after re-encoding."""

from collections import Counter, defaultdict
from dataclasses import replace

from ser_zoo.audio.fingerprint import close_pairs, same_throughout
from ser_zoo.data.clip import Clip, Corpus
from ser_zoo.data.inspection import recording_of
from ser_zoo.labels import EMOTIONS
from ser_zoo.parallel import on_all_cores

MOST_COMPARISONS = 2  # of a clip's audio with that of its closest earlier clips


def with_copies_settled(found: Corpus, published: bool = False) -> Corpus:
    """One recording under two labels has no right answer, and under two speakers or splits it would leak.

    Copies that agree stay, and name their original. A published corpus keeps the counts that its scores are
    compared on, so within one of its speakers only identical samples count as a contradiction.
    """
    clips, numbers = _grouped(found.clips, compared=not published)
    groups = defaultdict(list)
    for clip, number in zip(clips, numbers, strict=True):
        groups[number].append(clip)
    corpus = replace(found, clips=[])
    for group in groups.values():
        if published and len({clip.voice for clip in group}) == 1 < len({clip.label for clip in group}):
            for digest in {clip.audio_digest: None for clip in group}:
                _settle([clip for clip in group if clip.audio_digest == digest], corpus)
        else:
            _settle(group, corpus)
    corpus.clips.sort(key=lambda clip: clip.id)
    return corpus


def _grouped(clips: list[Clip], compared: bool) -> tuple[list[Clip], list[int]]:
    """A number that copies share. A fingerprint that proves to be close to another recording's is dropped."""
    from scipy.cluster.hierarchy import DisjointSet

    groups, misleading, originals = DisjointSet(range(len(clips))), set[str](), dict[str, int]()
    for place, clip in enumerate(clips):
        groups.merge(place, originals.setdefault(clip.audio_digest, place))
    tried, suspects = Counter[int](), []
    distinct = [
        clip.fingerprint * (originals[clip.audio_digest] == place) for place, clip in enumerate(clips)
    ]
    for earlier, later in close_pairs(distinct).tolist():
        tried[later] += 1
        if tried[later] <= MOST_COMPARISONS:
            suspects.append((earlier, later))

    def same(pair: tuple[int, int]) -> bool:
        return not compared or same_throughout(*(recording_of(clips[place]) for place in pair))

    for pair, is_copy in zip(suspects, on_all_cores(same, suspects, "Comparing copies"), strict=True):
        if is_copy:
            groups.merge(*pair)
        else:
            misleading.update(clips[place].audio_digest for place in pair)
    kept = [replace(clip, fingerprint="") if clip.audio_digest in misleading else clip for clip in clips]
    return kept, [groups[place] for place in range(len(clips))]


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
