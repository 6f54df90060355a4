"""Linear classifiers: fitted in one go, then kept and run as arrays."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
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
        blocks: Callable[[], Iterable[Tensor]],
        targets: Tensor,
        example_weights: Tensor,
        penalty: float,
        prior: Tensor | None = None,
    ) -> None:
        """Least squares, from a function that gives the vectors in consecutive blocks.

        A target that is NaN is left out. `penalty` is per feature, and pulls the weights towards `prior`, or
        else towards zero.
        """
        from ser_zoo.networks.estimators.ridge import ridge

        known, wanted = ~targets.isnan().numpy(), targets.nan_to_num().numpy()

        def unexplained(outputs: list[int]) -> Iterator[tuple[Any, Any]]:
            done = 0
            for block in blocks():
                vectors, own = block.cpu().numpy(), wanted[done : done + len(block), outputs]
                yield vectors, own if prior is None else own - vectors @ prior.numpy()[:, outputs]
                done += len(block)

        # Outputs that are known for the same examples share one solution.
        alike = defaultdict(list)
        for output, examples in enumerate(known.T):
            alike[examples.tobytes()].append(output)
        columns: dict[int, Any] = {}
        bias = np.full(self.classes, ABSENT)
        for outputs in alike.values():
            if (counted := example_weights.float().numpy() * known[:, outputs[0]]).any():
                solved, bias[outputs] = ridge(unexplained(outputs), counted, penalty)
                columns |= dict(zip(outputs, solved.T, strict=True))
        weights = np.column_stack([columns.get(at, np.zeros(len(solved))) for at in range(self.classes)])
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
