"""Standardisation with statistics from the training clips."""

from collections.abc import Iterable

import torch
from torch import Tensor

from ser_zoo.networks.base import Fitted


class Scaler(Fitted):
    """Z-scores along the second axis: a Mel band, or one value of a vector. Unfitted, it does nothing."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__("mean", "deviation")

    @property
    def is_fitted(self) -> bool:
        return len(self.mean) > 0

    def fit(self, batches: Iterable[Tensor]) -> None:
        # A running total: small results kept between large batches would pin the memory that those free.
        count, sums = 0, torch.zeros(2, 1)
        for batch in batches:
            rows = batch.cpu().transpose(0, 1).flatten(1).double()
            count += rows.shape[1]
            sums = sums + torch.stack([rows.sum(1), rows.square().sum(1)])
        mean, square = sums / count
        deviation = (square - mean.square()).clamp(min=0).sqrt()
        constant = deviation <= 1e-6 * mean.abs()
        self.store(mean=mean, deviation=deviation.masked_fill(constant, 1))

    def move_towards(self, features: Tensor, share: float) -> None:
        own = features.to(self.mean).transpose(0, 1).flatten(1).mean(1)
        self.store(mean=self.mean.lerp(own, share))

    def forward(self, features: Tensor) -> Tensor:
        if not self.is_fitted:
            return features
        shape = (-1, *[1] * (features.ndim - 2))
        return (features - self.mean.view(shape)) / self.deviation.view(shape)
