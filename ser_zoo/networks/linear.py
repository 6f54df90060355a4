"""Linear classifiers: fitted in one go, then kept and run as arrays."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ser_zoo.networks.base import Fitted, Network

ABSENT = -30.0  # the score of a class that has no training examples


class Linear(Network, Fitted):
    weights: Tensor
    bias: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__(classes=classes)
        self.reserve("weights", "bias")
        self.classes = classes

    def fit_ridge(
        self,
        blocks: Iterable[Tensor],
        targets: Tensor,
        emphasis: Tensor,
        penalty: float,
        prior: Tensor | None = None,
    ) -> None:
        """Least squares on one-hot targets, from the vectors in consecutive blocks.

        Each class counts the same, and `emphasis` weights the examples within it. `penalty` is per feature,
        and pulls the weights towards `prior`, or else towards zero.
        """
        from ser_zoo.networks.ridge import ridge

        def unexplained() -> Iterator[tuple[Any, Any]]:
            wanted = torch.nn.functional.one_hot(targets, self.classes).float().numpy()
            for block in blocks:
                vectors, own, wanted = block.cpu().numpy(), wanted[: len(block)], wanted[len(block) :]
                yield vectors, own if prior is None else own - vectors @ prior.numpy()

        balanced = emphasis / targets.bincount(emphasis)[targets]
        weights, bias = ridge(unexplained(), balanced.float().numpy(), penalty)
        self.store(weights=weights if prior is None else prior.numpy() + weights, bias=bias)

    def fit_logistic(self, vectors: Tensor, targets: Tensor) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(max_iter=1000).fit(
                vectors.cpu().double().numpy(), targets.cpu().numpy()
            )
        weights, bias = np.zeros((vectors.shape[1], self.classes)), np.full(self.classes, ABSENT)
        bias[model.classes_] = 0
        scored = model.classes_[-len(model.coef_) :]  # of two classes, only the second has weights
        weights[:, scored], bias[scored] = model.coef_.T, model.intercept_
        self.store(weights=weights, bias=bias)

    def forward(self, *vectors: Tensor) -> Tensor:
        return torch.cat(vectors, 1) @ self.weights + self.bias
