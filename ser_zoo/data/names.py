"""When two labels, or two speakers, are the same."""

import re
import unicodedata

OWN_CORPUS = "own"  # the name of every manifest and folder tree
SYNTHETIC_CORPUS = "synthetic"
# In these, a name means another person. In all others, which a user brings, it means the same one.
SEPARATE_CORPORA = {"emodb", "ravdess", "cremad", "casia", "iemocap", SYNTHETIC_CORPUS}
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


def person(voice: str) -> str:
    """Equal for one speaker in two corpora. A voice is corpus/speaker."""
    corpus, _, speaker = speaker_key(voice.rstrip(STRAY)).partition("/")
    return f"{corpus if corpus in SEPARATE_CORPORA else OWN_CORPUS}/{speaker}"
