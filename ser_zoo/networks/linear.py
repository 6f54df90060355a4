"""Linear classifiers: fitted by scikit-learn, then kept and run as arrays."""

import warnings

import numpy as np
import torch
from torch import Tensor

from ser_zoo.errors import require
from ser_zoo.networks.base import Fitted, Network

ABSENT = -30.0  # the score of a class that has no training examples
MAX_RIDGE_SIDE = 30_000  # of the matrix that is solved: the examples or the features, whichever are fewer


class Linear(Network, Fitted):
    weights: Tensor
    bias: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__(classes=classes)
        self.reserve("weights", "bias")
        self.classes = classes

    def fit_ridge(
        self, vectors: Tensor, targets: Tensor, emphasis: Tensor, penalty: float, prior: Tensor | None = None
    ) -> None:
        """Least squares on one-hot targets. It overwrites `vectors`.

        Each class counts the same, and `emphasis` weights the examples within it. `penalty` is per feature,
        and pulls the weights towards `prior`, or else towards zero.
        """
        from sklearn.linear_model import Ridge

        require(
            min(vectors.shape) <= MAX_RIDGE_SIDE,
            f"ridge cannot solve for {len(vectors)} windows of {vectors.shape[1]} values; "
            "read fewer layers, or use --model.head mlp",
        )
        vectors, targets = vectors.cpu(), targets.cpu()
        prior = torch.zeros(vectors.shape[1], self.classes) if prior is None else prior.cpu()
        unexplained = torch.nn.functional.one_hot(targets, self.classes) - vectors @ prior
        ridge = Ridge(penalty * vectors.shape[1], solver="cholesky", copy_X=False)
        balanced = emphasis / targets.bincount(emphasis)[targets]
        ridge.fit(vectors.numpy(), unexplained.numpy(), (balanced / balanced.mean()).numpy())
        self.store(weights=prior + torch.from_numpy(ridge.coef_.T), bias=ridge.intercept_)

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
