"""Where a model came from."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Provenance:
    """What it was trained on includes the validation clips, which chose things."""

    trained_on: list[str]
    speakers: list[str]  # as corpus/speaker
    audio: list[str]  # digests of the clips' samples
    licence: str
    split: str  # a digest of the training and validation clips
    seed: int
    fingerprints: list[str] = field(default_factory=list)  # of the clips, to recognise lossy copies too
    separate_corpora: list[str] = field(default_factory=list)  # those whose speakers are their own
    validation: dict[str, float] = field(default_factory=dict)  # scores before any refit on those clips
    refitted: bool = False  # whether it was then fitted on the validation clips too
    chosen: dict[str, Any] = field(default_factory=dict)  # the settings that a search chose
    score: dict[str, Any] = field(default_factory=dict)  # of a published model: its recipe's uar and protocol

    def add_licence(self, terms: str) -> None:
        self.licence = "; ".join(filter(None, dict.fromkeys(f"{self.licence}; {terms}".split("; "))))

    def inherit(self, source: "Provenance") -> None:
        """A model that starts from another takes over its training data, and its terms."""
        self.trained_on = sorted({*self.trained_on, *source.trained_on})
        self.speakers = sorted({*self.speakers, *source.speakers})
        self.audio = sorted({*self.audio, *source.audio})
        self.fingerprints = sorted({*self.fingerprints, *source.fingerprints})
        self.separate_corpora = sorted({*self.separate_corpora, *source.separate_corpora})
        self.add_licence(source.licence)
