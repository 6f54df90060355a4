"""Clips as what a model learns from them."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from ser_zoo.data.clip import Clip
from ser_zoo.data.reader import CorpusReader
from ser_zoo.errors import require
from ser_zoo.labels import counterparts
from ser_zoo.recognizer.targets import Number, TargetSpec


def spec_for(data: CorpusReader) -> TargetSpec:
    numbers = []
    for name in data.targets:
        values = np.array([clip.values[name] for clip in data.split.train if name in clip.values])
        require(
            len(set(values)) > 1, f"`data.targets`: the training clips have no differing values of {name}"
        )
        numbers.append(Number(name, float(values.mean()), float(values.std())))
    return TargetSpec(tuple(data.classes), tuple(numbers))


def truth_of(
    clips: Sequence[Clip], spec: TargetSpec, lacking: Mapping[str, set[str]]
) -> tuple[Tensor, Tensor]:
    """Each clip's targets, and the number of its label. One that the model lacks gets that after the last."""
    names = {name for clip in clips for name in (clip.label, *clip.votes)}.union(*lacking.values())
    known = counterparts(sorted(names), list(spec.labels))
    numbers = {name: spec.labels.index(label) for name, label in known.items()}

    rows = []
    for clip in clips:
        missing = {known[name] for name in lacking.get(clip.source, ()) if name in known}
        votes = {known[name]: count for name, count in clip.votes.items() if name in known and count}
        votes = votes if votes.keys() - missing else {known.get(clip.label, clip.label): 1}
        rows.append(spec.row(votes, clip.values, missing))
    classes = [numbers.get(clip.label, len(spec.labels)) for clip in clips]
    targets = np.array(rows, np.float32).reshape(len(clips), spec.outputs)
    return torch.from_numpy(targets), torch.tensor(classes, dtype=torch.long)
