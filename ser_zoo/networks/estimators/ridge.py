"""Weighted least squares with a penalty, in memory set by the fewer of the examples and the features."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.blas import ssyrk

from ser_zoo.errors import UserError, require

Matrix = NDArray[np.float32]
MAX_SIDE = 30_000  # of the matrix that is solved


def ridge(
    blocks: Iterable[tuple[Matrix, Matrix]], example_weights: Matrix, penalty: float
) -> tuple[Matrix, Matrix]:
    """Weights and bias, from blocks of standardised vectors and their targets. `penalty` is per feature."""
    remaining = iter(blocks)
    first = next(remaining)
    examples, features = len(example_weights), first[0].shape[1]
    require(
        min(examples, features) <= MAX_SIDE,
        f"ridge cannot solve for {examples} windows of {features} values; "
        "use fewer features, or a model that trains in epochs",
    )
    # With few examples they are kept, and with few features only their products are.
    wide = examples < features
    kept = np.empty((examples if wide else 0, features), np.float32)
    gram = np.zeros((min(examples, features),) * 2, np.float32, order="F")
    centre, cross, targets, done = np.zeros(features), np.zeros((features, 1)), [], 0
    shares, roots = (
        example_weights / example_weights.sum(dtype=float),
        np.sqrt(example_weights / example_weights.mean())[:, None],
    )
    for vectors, wanted in chain([first], remaining):
        rows = slice(done, done := done + len(vectors))
        centre += shares[rows].astype(np.float32) @ vectors
        targets.append(wanted)
        if wide:
            kept[rows] = vectors
        else:
            weighted = roots[rows] * vectors
            gram = ssyrk(1, weighted.T, 1, gram, overwrite_c=True)
            cross = cross + weighted.T @ (roots[rows] * wanted)
    wanted, mean = np.concatenate(targets), centre.astype(np.float32)
    level = shares @ wanted
    if wide:
        kept -= mean
        kept *= roots
        gram = ssyrk(1, kept.T, 0, gram, trans=True, overwrite_c=True)
        weights = kept.T @ _solve(gram, roots * (wanted - level), penalty * features)
    else:
        gram = ssyrk(-examples, mean[:, None], 1, gram, overwrite_c=True)
        weights = _solve(gram, cross - examples * np.outer(centre, level), penalty * features)
    return weights, level - centre @ weights


def _solve(gram: Matrix, right: NDArray[np.floating], penalty: float) -> Matrix:
    gram[np.diag_indices_from(gram)] += penalty
    try:
        factor = cho_factor(gram, overwrite_a=True, check_finite=False)
    except np.linalg.LinAlgError as error:
        raise UserError(
            "ridge has no stable solution; raise `model.penalty`, or lower `model.svm.c`"
        ) from error
    return cho_solve(factor, right.astype(np.float32), check_finite=False)
