"""Features in memory, for all the folds and candidates of one experiment."""

import random
import threading
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

from cachetools import RRCache

from ser_zoo.frontends.base import Features

MEMORY_BYTES = 768 * 2**20  # what does not fit is read from disk when it is needed


class FeatureStore:
    def __init__(self) -> None:
        # Each fold goes through the clips in turn, so dropping the oldest would drop what is needed next.
        self._held: RRCache[Hashable, tuple[Features, ...]] = RRCache(
            MEMORY_BYTES, random.Random(0).choice, lambda features: sum(array.nbytes for array in features)
        )
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> tuple[Features, ...] | None:
        with self._lock:
            return self._held.get(key)

    def put(self, key: Hashable, features: tuple[Features, ...]) -> None:
        with self._lock, suppress(ValueError):  # for one clip that is larger than the store
            self._held[key] = features

    def __reduce__(self) -> tuple[Any, ...]:
        return FeatureStore, ()  # another process reads the cache itself
