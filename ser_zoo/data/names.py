"""When two labels, or two speakers, are the same."""

import re
import unicodedata
from collections.abc import Collection

OWN_CORPUS = "own"  # the name of every manifest and folder tree
SYNTHETIC_CORPUS = "synthetic"
STRAY = ".,;"  # at the end of a name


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


def person(voice: str, separate_corpora: Collection[str]) -> str:
    """Equal for one speaker in two corpora. A voice is corpus/speaker.

    In a separate corpus, a name means another person. In all others, it means the same one.
    """
    corpus, _, speaker = speaker_key(voice.rstrip(STRAY)).partition("/")
    return f"{corpus if corpus in map(clean_name, separate_corpora) else OWN_CORPUS}/{speaker}"
