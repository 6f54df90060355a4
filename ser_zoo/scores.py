"""Scores from a confusion matrix, for training curves, results and the bootstrap alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

HEADLINE = ("accuracy", "uar", "macro_f1")
LEAST_UNITS = 5  # speakers or clips; resampling fewer gives an interval that is far too narrow


def per_class(confusion: NDArray[Any], refused: Any = 0) -> dict[str, NDArray[np.float64]]:
    """Rows are true labels. A score is NaN where it is undefined, as recall is for an absent class."""
    hits, true, predicted = confusion.diagonal(), confusion.sum(1) + refused, confusion.sum(0)
    with np.errstate(invalid="ignore"):
        return {"precision": hits / predicted, "recall": hits / true, "f1": 2 * hits / (true + predicted)}


def shares_of_true(confusion: NDArray[Any]) -> NDArray[np.float64]:
    with np.errstate(invalid="ignore"):
        return confusion / confusion.sum(axis=1, keepdims=True)


def headline(confusion: NDArray[Any], refused: Any = 0) -> dict[str, float]:
    """UAR averages over the classes that occur; macro-F1 over those that occur or are predicted.

    `refused` is the number of clips of each class that got no label, and counts as that many errors.
    """
    classes, clips = per_class(confusion, refused), confusion.sum() + np.sum(refused)
    scores = confusion.trace() / clips, np.nanmean(classes["recall"]), np.nanmean(classes["f1"])
    return dict(zip(HEADLINE, map(float, scores), strict=True))


def concordance(estimated: NDArray[Any], true: NDArray[Any]) -> float:
    """Lin's concordance correlation coefficient (CCC), over the clips whose true value is not NaN."""
    estimated, true = estimated[~np.isnan(true)], true[~np.isnan(true)]
    if len(true) < 2:
        return 0.0
    scatter = estimated.var() + true.var() + (estimated.mean() - true.mean()) ** 2
    return float(2 * np.cov(estimated, true, bias=True)[0, 1] / (scatter or 1))
