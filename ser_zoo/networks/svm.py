"""One-vs-rest support vector machines: fitted by scikit-learn, then kept and run as arrays."""

from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from ser_zoo.networks.base import Fitted, Network
from ser_zoo.parallel import on_all_cores

Kernel = Literal["rbf", "linear"]
MAX_GRAM_ROWS = 12_000  # one kernel matrix for all classes is several times faster, while it fits in memory
ROWS_WORTH_THREADS = 2_000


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

    def fit(
        self, vectors: Tensor, targets: Tensor, kernel: Kernel, c: float, gamma: float, primal: bool = False
    ) -> None:
        """`gamma` is relative to 1 / the number of features, which suits standardised ones.

        A `primal` machine is linear, and has the squared hinge loss. With more features than examples, it
        converges only for a small `c`; with fewer, a linear machine is always primal.
        """
        from sklearn.svm import SVC, LinearSVC
        from sklearn.utils.class_weight import compute_sample_weight

        x, y = vectors.cpu().numpy(), targets.cpu().numpy()
        gamma /= x.shape[1]
        primal = kernel == "linear" and (primal or len(y) >= x.shape[1])
        shared = not primal and len(y) <= MAX_GRAM_ROWS
        inputs = (x @ x.T if shared else x).astype(float)  # NumPy computes only half of the product
        if shared and kernel == "rbf":
            lengths = torch.tensor(inputs.diagonal())
            _to_rbf(torch.from_numpy(inputs), lengths, lengths, gamma)
        balance, labels = compute_sample_weight("balanced", y), np.unique(y).tolist()

        def machine_for(label: int) -> Any:
            dual = SVC(C=c, kernel="precomputed" if shared else kernel, gamma=gamma)
            return (LinearSVC(C=c, dual=False) if primal else dual).fit(inputs, y == label, balance)

        # Side by side, each linear machine would hold its own copy of the examples.
        apart = kernel == "rbf" and len(y) >= ROWS_WORTH_THREADS
        machines = (
            on_all_cores(machine_for, labels, "SVM", unit="label") if apart else map(machine_for, labels)
        )
        weights = np.zeros((x.shape[1] if primal else len(y), self.classes))
        bias = np.full(self.classes, -1.0)  # a class without examples stays on the far side of the margin
        for label, machine in zip(labels, machines, strict=True):
            if primal:
                weights[:, label] = machine.coef_[0]
            else:
                weights[machine.support_, label] = machine.dual_coef_[0]
            bias[label] = machine.intercept_[0]
        if kernel == "linear":
            self.store(support=[], gamma=[], weights=weights if primal else x.T @ weights, bias=bias)
        else:
            used = weights.any(axis=1)
            self.store(support=x[used], gamma=[gamma], weights=weights[used], bias=bias)

    def forward(self, vectors: Tensor) -> Tensor:
        # In float32 the sum over thousands of support vectors would depend on the batch.
        values = vectors.cpu().double()  # not every GPU has float64
        if len(self.support):
            support = self.support.cpu().double()
            rows, columns = (side.norm(dim=1).square() for side in (values, support))
            values = _to_rbf(values @ support.T, rows, columns, self.gamma.item())
        return (values @ self.weights.cpu().double()).float().to(vectors.device) + self.bias


def _to_rbf(products: Tensor, rows: Tensor, columns: Tensor, gamma: float) -> Tensor:
    """In place, from the vectors' dot products and the squared lengths of either side."""
    return products.mul_(2).sub_(rows[:, None]).sub_(columns).mul_(gamma).exp_()


class Svm(Network):
    """An SVM straight on a front end's vector."""

    def __init__(self, classes: int) -> None:
        super().__init__(classes=classes)
        self.head = SvmHead(classes)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.head(vectors.flatten(1))
