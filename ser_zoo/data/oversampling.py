"""SMOTE (Chawla et al. 2002), on training vectors only."""

import numpy as np
import torch
from numpy.typing import NDArray

from ser_zoo.data.feature_set import FeatureSet
from ser_zoo.handover import Batch

NEIGHBOURS = 5


class Oversampled:
    """A set of vectors, with blends of near neighbours added until every class is as large as the largest."""

    def __init__(self, features: FeatureSet, seed: int) -> None:
        from imblearn.over_sampling import SMOTE

        (vectors,), _, targets, classes = features[np.arange(len(features))]
        counts = classes.bincount().tolist()
        # A class with one example has nothing to be blended with.
        blendable = {label: count for label, count in enumerate(counts) if count > 1}
        x, y = vectors.numpy(), classes.numpy()
        if blendable:
            neighbours = min(NEIGHBOURS, min(blendable.values()) - 1)
            sizes = dict.fromkeys(blendable, max(counts))
            smote = SMOTE(sampling_strategy=sizes, k_neighbors=neighbours, random_state=seed)
            x, y = smote.fit_resample(x, y)
        self.vectors, self.window_classes = torch.from_numpy(x), torch.from_numpy(y)
        # The blends come last. Each has its class's label, and no numbers.
        spec = features.spec
        of_class = torch.tensor([spec.row({label: 1}, {}) for label in spec.labels])
        self.targets = torch.cat([targets, of_class[self.window_classes[len(targets) :]]])

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: NDArray[np.intp]) -> Batch:
        return Batch(
            (self.vectors[rows],), torch.arange(len(rows)), self.targets[rows], self.window_classes[rows]
        )
