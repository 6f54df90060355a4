"""A labelled recording, and what reading a corpus yields."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ser_zoo.data.names import SYNTHETIC_CORPUS, speaker_key


@dataclass(frozen=True)
class Clip:
    id: str  # its path within the corpus
    path: Path
    label: str
    speaker: str  # empty where the corpus names none
    corpus: str = ""
    pooled: bool = False  # its id and speaker then start with its corpus
    sex: str = ""
    intensity: str = ""
    sentence: str = ""
    text: str = ""  # what is said, where that is known
    start: float = 0.0  # in seconds, where the clip is only a part of its file
    end: float | None = None
    split: str = ""  # train, val or test, where the corpus states that
    # Known once the audio has been inspected:
    seconds: float = 0.0
    audio_digest: str = ""  # of the decoded samples, so a lossless copy has the same one
    fingerprint: str = ""  # a lossy or slightly trimmed copy has a similar one
    copy_of: str = ""  # the id of an earlier clip that holds the same recording

    @property
    def voice(self) -> str:
        """The speaker's name across corpora: 03 of one corpus is not 03 of another."""
        return speaker_key(self.speaker if self.pooled else f"{self.corpus}/{self.speaker}")

    @property
    def is_segment(self) -> bool:
        return bool(self.start) or self.end is not None

    @property
    def short_digest(self) -> str:
        """Enough of the digest for a model file to recognise the audio that it was trained on."""
        return self.audio_digest[:12]


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


@dataclass
class Corpus:
    clips: list[Clip] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(
        default_factory=list
    )  # on how it was read; unlike warnings, not kept with scores
    licences: list[str] = field(default_factory=list)

    def skip(self, path: Path, reason: str) -> None:
        self.skipped.append(Skipped(str(path), reason))

    @property
    def remarks(self) -> list[str]:
        return [*self.notes, *(f"Warning: {warning}" for warning in self.warnings)]

    @property
    def speakers(self) -> list[str]:
        return sorted({clip.speaker for clip in self.clips} - {""})

    @property
    def is_synthetic(self) -> bool:
        return any(clip.corpus == SYNTHETIC_CORPUS for clip in self.clips)

    @property
    def label_counts(self) -> dict[str, int]:
        return dict(sorted(Counter(clip.label for clip in self.clips).items()))


def digest_of(*groups: Iterable[Clip]) -> str:
    """Identifies these groups of clips by audio and label, wherever the files lie."""
    described = [sorted((clip.audio_digest, clip.label) for clip in clips) for clips in groups]
    return hashlib.sha256(repr(described).encode()).hexdigest()[:16]
