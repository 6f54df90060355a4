"""What a model learns to give. This one specification decides its loss, scores, calibration and search."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ser_zoo.inference.averaging import mean_by_group
from ser_zoo.labels import counterparts
from ser_zoo.scores import concordance, headline

Array = NDArray[Any]
Criterion = Literal["uar", "loss"]
IMPOSSIBLE = -1e4  # the score of a label that a clip's corpus lacks
TEMPERATURES = np.logspace(-1.5, 1, 101)


@dataclass(frozen=True)
class Number:
    """A value to estimate, such as arousal. A network learns it standardised, by these figures."""

    name: str
    mean: float
    deviation: float


@dataclass(frozen=True)
class TargetSpec:
    """A network has one output for each label, and then one for each number.

    A clip's targets are a row of the same layout. The labels hold shares that add up to 1: all on one for a
    hard label, or spread out for a soft one. NaN marks what is not known, and so is not learned: a label
    that the clip's corpus lacks, or a number that nobody rated.
    """

    labels: tuple[str, ...]
    numbers: tuple[Number, ...] = ()

    @property
    def outputs(self) -> int:
        return len(self.labels) + len(self.numbers)

    @property
    def number_names(self) -> list[str]:
        return [number.name for number in self.numbers]

    def row(
        self, votes: Mapping[str, float], values: Mapping[str, float], lacking: Collection[str] = ()
    ) -> list[float]:
        """One clip's targets. Votes for a label that the model does not learn are left out."""
        counts = [np.nan if label in lacking else votes.get(label, 0.0) for label in self.labels]
        total = sum(count for count in counts if count > 0) or 1
        numbers = [(values.get(each.name, np.nan) - each.mean) / each.deviation for each in self.numbers]
        return [*(count / total for count in counts), *numbers]

    def shared_outputs(self, other: "TargetSpec") -> dict[int, int]:
        """For each of our outputs that the other has too, its place there."""
        ours, theirs = list(self.labels), list(other.labels)
        labels = {ours.index(own): theirs.index(same) for own, same in counterparts(ours, theirs).items()}
        return labels | {
            len(ours) + place: len(theirs) + other.number_names.index(name)
            for place, name in enumerate(self.number_names)
            if name in other.number_names
        }

    def loss(
        self, scores: Tensor, targets: Tensor, class_weights: Tensor | None = None, focal_gamma: float = 0
    ) -> Tensor:
        """Focal loss on the labels, which for gamma 0 is cross-entropy, plus each number's squared error."""
        count, scores, known = len(self.labels), scores.float(), ~targets.isnan()
        targets = targets.nan_to_num()
        log_p = scores[:, :count].where(known[:, :count], IMPOSSIBLE).log_softmax(1)
        # Below gamma 1 the power's gradient is infinite at 0.
        losses = -targets[:, :count] * (1 - log_p.exp()).clamp(min=1e-7) ** focal_gamma * log_p
        loss = (losses if class_weights is None else losses * class_weights).sum(1).mean()
        if not self.numbers:
            return loss
        errors = ((scores - targets).square() * known)[:, count:]
        return loss + (errors.sum(0) / known[:, count:].sum(0).clamp(min=1)).mean()

    def blended(self, first: Tensor, second: Tensor, share_of_second: Tensor) -> Tensor:
        """The targets of a mixture of two clips. It may have any label that either of them could."""
        count, share = len(self.labels), share_of_second[:, None]
        either = first[:, :count].nan_to_num().lerp(second[:, :count].nan_to_num(), share)
        labels = either.masked_fill((first.isnan() & second.isnan())[:, :count], torch.nan)
        return torch.cat([labels, first[:, count:].lerp(second[:, count:], share)], 1)

    def calibrated(self, scores: Tensor, temperature: Tensor | float) -> Tensor:
        """A network's scores as the labels' probabilities, and the numbers on their own scales."""
        count = len(self.labels)
        probabilities = (scores[:, :count] / temperature).softmax(1)
        values = [scores[:, count + at] * each.deviation + each.mean for at, each in enumerate(self.numbers)]
        return torch.column_stack([probabilities, *values]) if values else probabilities

    def probabilities(self, outputs: Array, targets: Array) -> Array:
        """Of calibrated outputs, among the labels that each clip could have."""
        count = len(self.labels)
        chances = np.where(np.isnan(targets[:, :count]), 0, outputs[:, :count].clip(min=1e-30))
        return chances / chances.sum(1, keepdims=True)

    def scores(self, outputs: Array, targets: Array, classes: Array) -> dict[str, float]:
        """From each clip's calibrated outputs. A class after the last is a label that the model lacks."""
        count, chances = len(self.labels), self.probabilities(outputs, targets)
        confusion = np.bincount(classes * (count + 1) + chances.argmax(1), minlength=(count + 1) ** 2)
        shares = np.nan_to_num(targets[:, :count])
        # The share that no label holds is that of one which the model never gives.
        losses = -(shares * np.log(chances.clip(min=1e-9))).sum(1) - (1 - shares.sum(1)) * np.log(1e-9)
        scores = headline(confusion.reshape(count + 1, -1)) | {"loss": float(losses.mean())}
        for column, number in enumerate(self.numbers, count):
            estimated = (outputs[:, column] - number.mean) / number.deviation
            scores[f"ccc_{number.name}"] = concordance(estimated, targets[:, column])
            scores["loss"] += _squared_error(estimated, targets[:, column]) / len(self.numbers)
        return scores

    def best_temperature(self, scores: Tensor, clip_of_window: Array, targets: Array) -> float:
        """The one that gives these clips the least cross-entropy."""
        shares = targets[:, : len(self.labels)]
        # Platt's smoothing: a few clips, all of them right, must not drive the temperature to zero.
        doubt, possible = 1 / (len(targets) + 2), ~np.isnan(shares)
        smoothed = np.nan_to_num(shares) * (1 - doubt) + doubt * possible / possible.sum(1, keepdims=True)

        def cross_entropy(temperature: float) -> float:
            outputs = mean_by_group(self.calibrated(scores, temperature).numpy(), clip_of_window)
            return -(smoothed * np.log(self.probabilities(outputs, targets).clip(min=1e-30))).sum()

        return min(TEMPERATURES.tolist(), key=cross_entropy)

    def merit(self, scores: Mapping[str, float], criterion: Criterion = "uar") -> tuple[float, float]:
        """Higher for a better epoch or candidate: the mean of UAR and each number's CCC, then less loss."""
        agreements = [scores["uar"], *(scores[f"ccc_{name}"] for name in self.number_names)]
        return sum(agreements) / len(agreements) if criterion == "uar" else 0, -scores["loss"]


def _squared_error(estimated: Array, true: Array) -> float:
    errors = (estimated - true)[~np.isnan(true)]
    return float(np.square(errors).sum() / max(1, len(errors)))
