"""Who trains, who validates and who is tested: one pure function of the clips and a seed."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

from ser_zoo.data.clip import Clip
from ser_zoo.data.names import person, speaker_key
from ser_zoo.errors import UserError, require
from ser_zoo.protocols import Protocol, speakers_overlap
from ser_zoo.recognizer.provenance import Provenance

DEFAULT_FOLDS = 5
HOLDOUT_SHARE = 0.2


@dataclass(frozen=True)
class Split:
    train: list[Clip]
    val: list[Clip]
    test: list[Clip]

    def parts(self) -> dict[str, list[Clip]]:
        return {"train": self.train, "val": self.val, "test": self.test}


def speakers_heard(origin: Provenance, clips: Sequence[Clip], protocol: str = "speaker-kfold") -> list[str]:
    """Who among these a model has met: by a clip or, unless the protocol lets speakers overlap, by name."""
    people, audio = set(map(person, () if speakers_overlap(protocol) else origin.speakers)), set(origin.audio)
    return sorted({c.speaker or c.id for c in clips if person(c.voice) in people or c.fingerprint in audio})


def make_splits(
    clips: Sequence[Clip],
    protocol: Protocol = "speaker-kfold",
    seed: int = 0,
    folds: int | None = None,
    test_speakers: Sequence[Sequence[str | int]] | None = None,
    val_share: float = 0.15,
) -> list[Split]:
    """Every fold of a protocol.

    Units are dealt out whole: speakers balanced by sex or, under the random protocols, clips balanced by
    label. A split by speaker looks at neither labels nor audio, so the test clips cannot shape it.
    """
    require(0 < val_share < 1, "--data.val_share must be between 0 and 1")
    require(
        (protocol == "given") == (test_speakers is not None),
        "--data.protocol given and --data.test_speakers (a list of speakers per fold) need each other",
    )
    if speakers_overlap(protocol):
        kind, unit_of, strata = "clips", [c.id for c in clips], {c.id: c.label for c in clips}
    else:
        require(all(clip.speaker for clip in clips), f"{protocol} needs a speaker for every clip")
        kind, unit_of, strata = "speakers", [c.speaker for c in clips], {c.speaker: c.sex for c in clips}
    least = 2 if protocol == "no-test" else 3
    require(
        len(strata) >= least,
        f"{protocol} needs at least {least} {kind}, to keep training, validation and test apart; "
        f"found {len(strata)}. Add {kind}, or accept speaker overlap with --data.protocol random-holdout",
    )

    units = _shuffled(strata, f"{seed}")
    splits = []
    for fold, test in enumerate(_test_units(units, protocol, folds, test_speakers or [], kind)):
        rest = _shuffled({unit: strata[unit] for unit in units if unit not in test}, f"{seed}/{fold}")
        require(len(rest) >= 2, f"fold {fold} leaves fewer than 2 {kind} for training and validation")
        val = _spread(rest, min(len(rest) - 1, math.ceil(val_share * len(rest))))
        split = Split([], [], [])
        for clip, unit in zip(clips, unit_of, strict=True):
            (split.test if unit in test else split.val if unit in val else split.train).append(clip)
        splits.append(split)
    return splits


def _shuffled(strata: dict[str, str], salt: str) -> list[str]:
    # A hash gives the same order on every machine and in every version of NumPy.
    return sorted(
        strata, key=lambda unit: (strata[unit], hashlib.sha256(f"{salt}/{unit!a}".encode()).digest())
    )


def _spread(units: list[str], count: int) -> set[str]:
    """Evenly spaced units, so each stratum gets its share."""
    return {units[(2 * index + 1) * len(units) // (2 * count)] for index in range(count)}


def _test_units(
    units: list[str], protocol: Protocol, folds: int | None, given: Sequence[Sequence[str | int]], kind: str
) -> list[set[str]]:
    match protocol:
        case "no-test":
            return [set()]
        case "loso":
            return [{unit} for unit in sorted(units)]
        case "given":
            return _given(units, given)
        case "speaker-holdout" | "random-holdout":
            return [_spread(units, max(1, round(HOLDOUT_SHARE * len(units))))]
        case "speaker-kfold" | "random-kfold":
            folds = min(DEFAULT_FOLDS, len(units)) if folds is None else folds
            require(
                2 <= folds <= len(units), f"--data.folds must be from 2 to {len(units)}, the number of {kind}"
            )
            return [set(units[fold::folds]) for fold in range(folds)]
    raise UserError(f"--data.protocol {protocol} is not a protocol")


def _given(speakers: list[str], given: Sequence[Sequence[str | int]]) -> list[set[str]]:
    known = {speaker_key(speaker): speaker for speaker in speakers}
    require(given and all(given), "--data.test_speakers needs at least one speaker in each fold")
    named = [speaker_key(name) for fold in given for name in fold]
    for key in named:
        require(
            key in known, f"--data.test_speakers: no speaker {key}; there are {', '.join(sorted(speakers))}"
        )
        require(named.count(key) == 1, f"--data.test_speakers names {key} twice; a clip is tested only once")
    return [{known[speaker_key(name)] for name in fold} for fold in given]
