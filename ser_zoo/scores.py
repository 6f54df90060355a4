"""Scores from a confusion matrix, for training curves, results and the bootstrap alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

HEADLINE = ("accuracy", "uar", "macro_f1")


def per_class(confusion: NDArray[Any]) -> dict[str, NDArray[np.float64]]:
    """Rows are true labels. A score is NaN where it is undefined, as recall is for an absent class."""
    hits, true, predicted = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    with np.errstate(invalid="ignore"):
        return {"precision": hits / predicted, "recall": hits / true, "f1": 2 * hits / (true + predicted)}


def shares_of_true(confusion: NDArray[Any]) -> NDArray[np.float64]:
    with np.errstate(invalid="ignore"):
        return confusion / confusion.sum(axis=1, keepdims=True)


def headline(confusion: NDArray[Any]) -> dict[str, float]:
    """UAR averages over the classes that occur; macro-F1 over those that occur or are predicted."""
    classes = per_class(confusion)
    scores = confusion.trace() / confusion.sum(), np.nanmean(classes["recall"]), np.nanmean(classes["f1"])
    return dict(zip(HEADLINE, map(float, scores), strict=True))
