"""Small networks on one vector of features."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ser_zoo.errors import require
from ser_zoo.networks.base import Network

FILTERS, UNITS = (64, 128), 128


class _BatchNorm(nn.BatchNorm1d):
    def forward(self, values: Tensor) -> Tensor:
        if len(values) > 1:
            return super().forward(values)
        # One example has no statistics of its own.
        return nn.functional.batch_norm(values, self.running_mean, self.running_var, self.weight, self.bias)


class Mlp(Network):
    def __init__(
        self, classes: int, inputs: int, layers: Sequence[int], dropout: float, input_dropout: float = 0.0
    ) -> None:
        super().__init__(
            classes=classes, inputs=inputs, layers=list(layers), dropout=dropout, input_dropout=input_dropout
        )
        self.layers = nn.Sequential(nn.Dropout(input_dropout))
        for size in layers:
            self.layers.extend([nn.Linear(inputs, size), nn.ReLU(), _BatchNorm(size), nn.Dropout(dropout)])
            inputs = size
        self.layers.append(nn.Linear(inputs, classes))

    def forward(self, *vectors: Tensor) -> Tensor:
        return self.layers(torch.cat(vectors, 1))


def _convolutions(inputs: int) -> nn.Sequential:
    """They read the vector as a sequence, and leave a quarter of its length."""
    require(inputs >= 4, f"the convolutions need at least 4 features, and this front end gives {inputs}")
    layers = nn.Sequential(nn.Unflatten(1, (1, inputs)))
    for before, after in zip((1, *FILTERS), FILTERS, strict=False):
        layers.extend([nn.Conv1d(before, after, 3, padding=1), nn.ReLU(), nn.MaxPool1d(2)])
    return layers


class VectorCnn(Network):
    def __init__(self, classes: int, inputs: int, dropout: float) -> None:
        super().__init__(classes=classes, inputs=inputs, dropout=dropout)
        self.layers = _convolutions(inputs)
        self.layers.extend([nn.Flatten(), nn.Linear(inputs // 4 * FILTERS[-1], UNITS), nn.ReLU()])
        self.layers.extend([nn.Dropout(dropout), nn.Linear(UNITS, classes)])

    def forward(self, vectors: Tensor) -> Tensor:
        return self.layers(vectors)


class AttentiveCnnLstm(Network):
    def __init__(self, classes: int, inputs: int) -> None:
        super().__init__(classes=classes, inputs=inputs)
        self.convolutions = _convolutions(inputs)
        self.lstm = nn.LSTM(FILTERS[-1], UNITS, batch_first=True)
        self.attention = nn.Sequential(nn.Linear(UNITS, 1), nn.Tanh(), nn.Softmax(1))
        self.classifier = nn.Linear(UNITS, classes)

    def forward(self, vectors: Tensor) -> Tensor:
        steps, _ = self.lstm(self.convolutions(vectors).transpose(1, 2))
        return self.classifier((self.attention(steps) * steps).mean(1))
