"""The order of training batches, and where they are kept."""

import math
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import DataLoader, DistributedSampler, Sampler, SequentialSampler

from ser_zoo.errors import require
from ser_zoo.handover import Batch


def loader(dataset: Any, sampler: Sampler[Any], workers: int = 0) -> DataLoader[Any]:
    # With its own generator a loader leaves the global one alone, so a resumed run draws the same numbers.
    options: dict[str, Any] = dict(batch_size=None, sampler=sampler, generator=torch.Generator())
    if workers > 0 and sys.platform == "linux":  # without fork, a user's script would need a main guard
        options |= dict(num_workers=workers, persistent_workers=True, multiprocessing_context="fork")
    return DataLoader(dataset, **options)


# The samplers count as distributed ones, or Lightning would deal their batches out a second time. For
# `overfit_batches` it would replace any that does not also count as a sequential one.
class ClipShares(SequentialSampler, DistributedSampler[Any]):
    """This rank's share of each batch of clips. A share may be empty: no clip is repeated to fill it."""

    def __init__(self, batches: list[range], rank: int, ranks: int) -> None:
        self.shares = [
            clips[len(clips) * rank // ranks : len(clips) * (rank + 1) // ranks] for clips in batches
        ]

    def __len__(self) -> int:
        return len(self.shares)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.shares)


class ShuffledBatches(DistributedSampler[NDArray[np.intp]]):
    """Batches of nearly equal size, in an order fixed by the seed and the epoch. Ranks share each batch."""

    def __init__(
        self, windows: int, size: int, seed: int, passes: int, rank: int = 0, ranks: int = 1
    ) -> None:
        smallest = windows // math.ceil(windows / size)
        require(
            smallest >= ranks, f"a batch of {smallest} cannot feed {ranks} devices; raise `data.batch_size`"
        )
        self.share = slice(rank, None, ranks)
        self.windows = windows
        self.size = size
        self.seed = seed
        self.passes = passes
        self.epoch = 0

    def __len__(self) -> int:
        return self.passes * math.ceil(self.windows / self.size)

    def __iter__(self) -> Iterator[NDArray[np.intp]]:
        random = np.random.default_rng([self.seed, self.epoch])
        for _ in range(self.passes):
            for batch in np.array_split(random.permutation(self.windows), len(self) // self.passes):
                yield batch[self.share]


class SameBatches(SequentialSampler, DistributedSampler[Any]):
    """One epoch's batches in every epoch."""

    def __init__(self, batches: Iterable[Any]) -> None:
        self.batches = list(batches)

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.batches)


class Resident:
    """A training set held whole on a device, so that a step copies nothing but its indices."""

    def __init__(self, whole: Batch, device: torch.device) -> None:
        self.whole = whole.to(device)

    def __len__(self) -> int:
        return len(self.whole.targets)

    def __getitem__(self, windows: NDArray[np.intp]) -> Batch:
        rows = torch.from_numpy(windows).to(self.whole.targets.device)
        inputs = tuple(values[rows] for values in self.whole.inputs)
        return Batch(
            inputs, self.whole.clip_of_window[: len(rows)], self.whole.targets[rows], self.whole.classes[rows]
        )
