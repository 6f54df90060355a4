"""SMOTE (Chawla et al. 2002), on training vectors only."""

import numpy as np
import torch
from numpy.typing import NDArray

from ser_zoo.data.feature_set import FeatureSet
from ser_zoo.recognizer.recognizer import Batch

NEIGHBOURS = 5


class Oversampled:
    """A set of vectors, with blends of near neighbours added until every class is as large as the largest."""

    def __init__(self, features: FeatureSet, seed: int) -> None:
        from imblearn.over_sampling import SMOTE

        (vectors,), _, targets = features[np.arange(len(features))]
        counts = targets.bincount().tolist()
        # A class with one example has nothing to be blended with.
        blendable = {label: count for label, count in enumerate(counts) if count > 1}
        x, y = vectors.numpy(), targets.numpy()
        if blendable:
            neighbours = min(NEIGHBOURS, min(blendable.values()) - 1)
            sizes = dict.fromkeys(blendable, max(counts))
            x, y = SMOTE(sampling_strategy=sizes, k_neighbors=neighbours, random_state=seed).fit_resample(
                x, y
            )
        self.vectors, self.window_targets = torch.from_numpy(x), torch.from_numpy(y)

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: NDArray[np.intp]) -> Batch:
        return Batch((self.vectors[rows],), torch.arange(len(rows)), self.window_targets[rows])
