"""One-vs-rest support vector machines: fitted by scikit-learn, then kept and run as arrays."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor

from ser_zoo.networks.base import Fitted, Network

Kernel = Literal["rbf", "linear"]
MAX_GRAM_ROWS = 12_000  # one kernel matrix for all classes is several times faster, while it fits in memory


class SvmHead(Fitted):
    """Scores are kernel(x, support) @ weights + bias; a linear head has no support vectors."""

    support: Tensor
    gamma: Tensor
    weights: Tensor
    bias: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__("support", "gamma", "weights", "bias")
        self.classes = classes

    @property
    def is_fitted(self) -> bool:
        return len(self.bias) > 0

    def forget(self) -> None:
        self.store(support=[], gamma=[], weights=[], bias=[])

    def fit(self, vectors: Tensor, targets: Tensor, kernel: Kernel, c: float, gamma: float) -> None:
        """`gamma` is relative to 1 / the number of features, which suits standardised ones."""
        from sklearn.svm import SVC, LinearSVC
        from sklearn.utils.class_weight import compute_sample_weight

        vectors, y = _precise(vectors), targets.cpu().numpy()
        gamma /= vectors.shape[1]
        shared = kernel == "rbf" and len(y) <= MAX_GRAM_ROWS
        x = (_rbf(vectors, vectors, gamma) if shared else vectors).numpy()
        basis = None
        if kernel == "linear" and len(y) < x.shape[1]:  # the weights then lie in the examples' smaller span
            basis, triangle = np.linalg.qr(x.T)
            x = np.ascontiguousarray(triangle.T)
        balance = compute_sample_weight("balanced", y)
        weights = np.zeros((len(y) if kernel == "rbf" else x.shape[1], self.classes))
        bias = np.full(self.classes, -1.0)  # a class without examples stays on the far side of the margin
        for label in np.unique(y):
            if kernel == "linear":
                machine = LinearSVC(C=c, dual=False).fit(x, y == label, balance)
                weights[:, label] = machine.coef_[0]
            else:
                machine = SVC(C=c, kernel="precomputed" if shared else "rbf", gamma=gamma)
                machine.fit(x, y == label, balance)
                weights[machine.support_, label] = machine.dual_coef_[0]
            bias[label] = machine.intercept_[0]
        if kernel == "linear":
            self.store(support=[], gamma=[], weights=weights if basis is None else basis @ weights, bias=bias)
        else:
            used = weights.any(axis=1)
            self.store(
                support=vectors[torch.from_numpy(used)], gamma=[gamma], weights=weights[used], bias=bias
            )

    def forward(self, vectors: Tensor) -> Tensor:
        # In float32 the sum over thousands of support vectors would depend on the batch.
        values = _precise(vectors)
        if len(self.support):
            values = _rbf(values, _precise(self.support), self.gamma.item())
        return (values @ _precise(self.weights)).float().to(vectors.device) + self.bias


def _precise(values: Tensor) -> Tensor:
    return values.cpu().double()  # not every GPU has float64


def _rbf(a: Tensor, b: Tensor, gamma: float) -> Tensor:
    return torch.cdist(a, b).square().mul_(-gamma).exp_()


class Svm(Network):
    """An SVM straight on a front end's vector."""

    def __init__(self, classes: int) -> None:
        super().__init__(classes=classes)
        self.head = SvmHead(classes)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.head(vectors.flatten(1))
