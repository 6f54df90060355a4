"""The one way in which windows become a segment, a clip or a recording."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def mean_by_group(rows: ArrayLike, groups: ArrayLike, weights: ArrayLike | None = None) -> NDArray[Any]:
    """A mean row for each run of equal numbers in `groups`."""
    values = np.asarray(rows, float)
    counted = np.ones(len(values)) if weights is None else np.asarray(weights, float)
    starts = np.flatnonzero(np.diff(np.asarray(groups), prepend=-1))
    return np.add.reduceat(values * counted[:, None], starts) / np.add.reduceat(counted, starts)[:, None]
