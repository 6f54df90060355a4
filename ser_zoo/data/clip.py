"""A labelled recording, and what reading a corpus yields."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

OWN_CORPUS = "own"  # the name of every manifest and folder tree
SYNTHETIC_CORPUS = "synthetic"
# In these, a name means another person. In all others, which a user brings, it means the same one.
SEPARATE_CORPORA = {"emodb", "ravdess", "cremad", "casia", "iemocap", SYNTHETIC_CORPUS}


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
    # Known once the audio has been inspected:
    seconds: float = 0.0
    audio_digest: str = ""  # of the decoded samples, so a lossless copy has the same one

    @property
    def voice(self) -> str:
        """The speaker's name across corpora: 03 of one corpus is not 03 of another."""
        return speaker_key(self.speaker if self.pooled else f"{self.corpus}/{self.speaker}")

    @property
    def fingerprint(self) -> str:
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
    licences: list[str] = field(default_factory=list)

    def skip(self, path: Path, reason: str) -> None:
        self.skipped.append(Skipped(str(path), reason))

    @property
    def speakers(self) -> list[str]:
        return sorted({clip.speaker for clip in self.clips} - {""})

    @property
    def is_synthetic(self) -> bool:
        return any(clip.corpus == SYNTHETIC_CORPUS for clip in self.clips)

    @property
    def label_counts(self) -> dict[str, int]:
        return dict(sorted(Counter(clip.label for clip in self.clips).items()))


def valid_text(name: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which no table can store."""
    return name.encode(errors="backslashreplace").decode()


def clean_name(name: object) -> str:
    """Labels and attributes are trimmed and lower-cased."""
    return unicodedata.normalize("NFKC", " ".join(valid_text(str(name)).split()).lower())


def speaker_key(name: object) -> str:
    """Equal for two spellings of one speaker. YAML and spreadsheets both turn 03 into 3, or 3.0."""
    corpus, slash, speaker = clean_name(name).rpartition("/")
    return corpus + slash + re.sub(r"^0*(\d+?)(\.0+)?$", r"\1", speaker)


def person(voice: str) -> str:
    """Equal for one speaker in two corpora. A voice is corpus/speaker."""
    corpus, _, speaker = speaker_key(voice).partition("/")
    return f"{corpus if corpus in SEPARATE_CORPORA else OWN_CORPUS}/{speaker}"


def one_spelling_per_speaker(clips: list[Clip], key: Callable[[str], str] = speaker_key) -> list[Clip]:
    """Two spellings of one name would put a speaker on both sides of a split."""
    spellings = {key(name): name for name in sorted({clip.speaker for clip in clips}, reverse=True)}
    chosen = {name: spellings[key(name)] for name in {clip.speaker for clip in clips}}
    return [replace(clip, speaker=chosen[clip.speaker]) for clip in clips]


def digest_of(*groups: Iterable[Clip]) -> str:
    """Identifies these groups of clips by audio and label, wherever the files lie."""
    described = [sorted((clip.audio_digest, clip.label) for clip in clips) for clips in groups]
    return hashlib.sha256(repr(described).encode()).hexdigest()[:16]
