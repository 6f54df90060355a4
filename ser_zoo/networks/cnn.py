"""The compact log-Mel CNN, and its hybrid with an SVM."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ser_zoo.networks.base import Network
from ser_zoo.networks.estimators.svm import SvmHead
from ser_zoo.networks.scaler import Scaler


class LogMelCnn(Network):
    """2D convolutions for local shapes, 1D ones for context, then the mean and SD over time."""

    def __init__(
        self, classes: int, mels: int, channels: Sequence[int], width: int, embedding: int, dropout: float
    ) -> None:
        super().__init__(
            classes=classes,
            mels=mels,
            channels=list(channels),
            width=width,
            embedding=embedding,
            dropout=dropout,
        )
        self.spectral = nn.Sequential()
        planes, bands = 1, mels
        for depth, count in enumerate(channels):
            size = 3 if depth else 5
            self.spectral.append(nn.Conv2d(planes, count, size, 2, size // 2, bias=False))
            self.spectral.extend([nn.BatchNorm2d(count), nn.ReLU(inplace=True)])
            planes, bands = count, (bands + 1) // 2
        self.temporal = nn.Sequential()
        for inputs, dilation in ((planes * bands, 1), (width, 2)):
            self.temporal.append(nn.Conv1d(inputs, width, 3, padding=dilation, dilation=dilation, bias=False))
            self.temporal.extend([nn.BatchNorm1d(width), nn.ReLU(inplace=True)])
        self.summary = nn.Sequential(nn.Dropout(dropout), nn.Linear(2 * width, embedding), nn.ReLU())
        self.classifier = nn.Sequential(nn.Dropout(dropout), nn.Linear(embedding, classes))
        self.spectral.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def representation(self, spectrograms: Tensor) -> Tensor:  # type: ignore[override]
        """The penultimate layer."""
        frames = self.temporal(self.spectral(spectrograms.unsqueeze(1)).flatten(1, 2))
        mean = frames.mean(2, keepdim=True)
        deviation = ((frames - mean).square().mean(2) + 1e-5).sqrt()
        return self.summary(torch.cat([mean.squeeze(2), deviation], 1))

    def forward(self, spectrograms: Tensor) -> Tensor:
        return self.classifier(self.representation(spectrograms))


class CnnSvm(Network):
    """An SVM on the CNN's penultimate layer and MFCC statistics. Until that is fitted, the CNN alone."""

    def __init__(self, cnn: dict[str, Any], statistics_weight: float) -> None:
        super().__init__(cnn=cnn, statistics_weight=statistics_weight)
        self.cnn = LogMelCnn(**cnn)
        self.embedding_scaler = Scaler()
        self.statistics_weight = statistics_weight
        self.head = SvmHead(cnn["classes"])

    def representation(self, spectrograms: Tensor, statistics: Tensor) -> Tensor:  # type: ignore[override]
        embeddings = self.embedding_scaler(self.cnn.representation(spectrograms))
        return torch.cat([embeddings, statistics * self.statistics_weight], 1)

    def forward(self, spectrograms: Tensor, statistics: Tensor) -> Tensor:
        if not self.head.is_fitted:
            return self.cnn(spectrograms)
        return self.head(self.representation(spectrograms, statistics))
