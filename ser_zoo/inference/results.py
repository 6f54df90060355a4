"""A recording's result. Its windows make its segments, and its segments make its label."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from ser_zoo.audio import Framing
from ser_zoo.inference.windows import Place

NO_SPEECH = "no speech was found in it"


@dataclass(frozen=True)
class Segment:
    start: float  # in seconds
    end: float
    label: str
    probabilities: dict[str, float]


@dataclass(frozen=True)
class Prediction:
    label: str
    probabilities: dict[str, float]
    warnings: tuple[str, ...] = ()  # about parts of the file that could not be read
    segments: tuple[Segment, ...] = field(default=(), repr=False)


def prediction_from(
    places: Sequence[Place],
    probabilities: Sequence[Sequence[float]],
    labels: Sequence[str],
    framing: Framing,
    warnings: tuple[str, ...] = (),
) -> Prediction:
    """A segment is the mean of its windows. The whole is the mean of its segments, each by its length."""

    def labelled(chances: Any) -> tuple[str, dict[str, float]]:
        return labels[int(chances.argmax())], dict(zip(labels, chances.tolist(), strict=True))

    spans, means = [], []
    for span, windows in groupby(zip(places, probabilities, strict=True), lambda window: window[0][:2]):
        own, rows = zip(*windows, strict=True)
        spans.append(span)
        means.append(np.array(rows)[framing.counted([place.power for place in own])].mean(axis=0))
    segments = tuple(
        Segment(span[0], span[1], *labelled(mean)) for span, mean in zip(spans, means, strict=True)
    )
    whole = np.average(means, 0, [end - start for start, end in spans])
    return Prediction(*labelled(whole), warnings, segments)
