"""The ways to split a corpus, and what each means for a score."""

from typing import Literal

Protocol = Literal[
    "speaker-kfold", "loso", "speaker-holdout", "given", "random-kfold", "random-holdout", "no-test"
]
# A corpus's own split is not asked for, but followed.
STATED, STATED_OVERLAPPING = "stated", "stated-overlapping"


def speakers_overlap(protocol: str) -> bool:
    return protocol.startswith(("random", STATED_OVERLAPPING))


def describe(protocol: str) -> str:
    """The protocol as it must stand beside any score."""
    return f"{protocol} ({'speakers overlap' if speakers_overlap(protocol) else 'unseen speakers'})"
