"""What every front end has in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import metadata
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ser_zoo.audio import Framing, Waveform

Features = NDArray[np.float32]
IMAGE_SIZE = 128  # the side of the images that VGG16 is given


@dataclass(frozen=True)
class FrontEnd(ABC):
    """Its fields are plain values that describe it completely, in the cache key and in the model file."""

    version: ClassVar[int] = 1  # part of the cache key: raise it when the same fields give other features
    libraries: ClassVar[tuple[str, ...]] = ()  # their versions are in the cache key too
    needs_scaling: ClassVar[bool] = True  # whether the recognizer standardises these features
    licence: ClassVar[str] = ""  # terms that pass to every model made with these features

    def check(self, framing: Framing) -> None:  # noqa: B027
        """Refuse a framing that cannot be worked with, or a missing extra, before any work is done."""

    def release(self) -> None:  # noqa: B027
        """Free any large weights. They are loaded again when they are needed."""

    def versions(self) -> list[object]:
        """What decides the features, besides the fields."""
        return [self.version, *map(metadata.version, self.libraries)]

    @abstractmethod
    def extract(self, window: Waveform, framing: Framing) -> Features:
        """Features of one window, in a shape that does not depend on the window's length."""

    def __call__(self, windows: list[Waveform], framing: Framing) -> Features:
        return np.stack([self.extract(window, framing) for window in windows]).astype(np.float32, copy=False)
