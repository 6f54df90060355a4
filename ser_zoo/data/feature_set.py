"""The features of a set of clips, in batches."""

import random
import threading
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np
import torch
from cachetools import RRCache
from numpy.typing import NDArray

from ser_zoo.data.cache import FeatureCache
from ser_zoo.data.clip import Clip
from ser_zoo.data.names import clean_name
from ser_zoo.frontends.base import Features
from ser_zoo.parallel import on_all_cores
from ser_zoo.recognizer.recognizer import Batch, Recognizer

MEMORY_BYTES = 768 * 2**20  # what does not fit is read from disk when it is needed

# One store serves every fold and candidate. Each goes through the clips in turn, so dropping the
# oldest would always drop what is needed next.
_held: RRCache[Hashable, tuple[Features, ...]] = RRCache(
    MEMORY_BYTES, random.Random(0).choice, lambda features: sum(array.nbytes for array in features)
)
_holding = threading.Lock()


@contextmanager
def features_held() -> Iterator[None]:
    """Around one command. The next may have a changed front end, and needs the memory."""
    try:
        yield
    finally:
        with _holding:
            _held.clear()


class FeatureSet:
    """The features and targets of some clips, as batches of windows."""

    def __init__(self, clips: Sequence[Clip], caches: Sequence[FeatureCache], classes: Sequence[str]) -> None:
        """Each clip counts once per cache."""
        self.clips = [clip for clip in clips for _ in caches]
        self.caches = caches
        # An earlier release kept the letter case of labels from a corpus outside the package.
        index = {clean_name(label): number for number, label in enumerate(classes)}
        # A label that the model never met gets the number after the last, which is never predicted.
        self.targets = torch.tensor(
            [index.get(clean_name(clip.label), len(classes)) for clip in self.clips], dtype=torch.long
        )
        self._keys = [(cache.key, clip.audio_digest, clip.text) for clip in clips for cache in caches]
        with _holding:
            counts = np.array([len(_held[key][0]) if key in _held else 0 for key in self._keys], dtype=int)
        # In an order of its own, so that processes that need the same features share the work.
        missing = np.random.default_rng().permutation(np.flatnonzero(counts == 0)).tolist()
        counts[missing] = on_all_cores(self._hold, missing, "Features")
        self.first_windows = np.concatenate([[0], counts.cumsum()])
        self.owners = np.repeat(np.arange(len(self.clips)), counts)
        self.window_targets = self.targets[self.owners]

    @classmethod
    def for_scoring(cls, recognizer: Recognizer, clips: Sequence[Clip]) -> "FeatureSet":
        return cls(clips, [FeatureCache(recognizer.framing, recognizer.front_ends)], recognizer.labels)

    def _hold(self, clip: int) -> int:
        features = self._features(clip)
        with _holding, suppress(ValueError):  # for one clip that is larger than the store
            _held[self._keys[clip]] = features
        return len(features[0])

    def _features(self, clip: int) -> tuple[Features, ...]:
        with _holding:
            held = _held.get(self._keys[clip])
        return held or self.caches[clip % len(self.caches)][self.clips[clip]]

    def __len__(self) -> int:
        return len(self.owners)

    def __getitem__(self, windows: NDArray[np.intp]) -> Batch:
        """A training batch, where each window stands alone."""
        owners = self.owners[windows]
        rows = [
            [array[window - self.first_windows[clip]].copy() for array in self._features(clip)]
            for window, clip in zip(windows, owners, strict=True)
        ]
        inputs = tuple(torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True))
        return Batch(inputs, torch.arange(len(windows)), self.targets[owners])

    def clip_ranges(self, size: int) -> list[range]:
        """Consecutive clips with about `size` windows between them."""
        starts = np.unique(self.owners[::size]).tolist()
        return [range(*ends) for ends in zip(starts, [*starts[1:], len(self.clips)], strict=False)]

    def whole_clips(self, clips: range) -> Batch:
        """A scoring batch, where a clip's windows stay together."""
        rows = [self._features(clip) for clip in clips]
        inputs = tuple(torch.from_numpy(np.concatenate(column)) for column in zip(*rows, strict=True))
        owners = self.owners[self.first_windows[clips.start] : self.first_windows[clips.stop]] - clips.start
        return Batch(inputs, torch.from_numpy(owners), self.targets[clips.start : clips.stop])

    def batches(self, size: int = 64) -> Iterator[Batch]:
        return map(self.whole_clips, self.clip_ranges(size))
