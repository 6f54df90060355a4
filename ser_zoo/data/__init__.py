"""Corpora, their splits and the feature cache. Lightning is imported only when a DataModule is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ser_zoo.data.corpora import CORPORA

if TYPE_CHECKING:
    from ser_zoo.data.datamodule import CorpusData

__all__ = ["CorpusData"]
__all__ += CORPORA


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("ser_zoo.data.datamodule").DATA_MODULES[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
