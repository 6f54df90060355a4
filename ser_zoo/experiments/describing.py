"""Objects that were made in Python, as the settings of a run's config.yaml."""

import os
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from ser_zoo.data.corpora import CORPORA
from ser_zoo.data.reader import CorpusReader
from ser_zoo.frontends import FrontEnd
from ser_zoo.run_folder.settings import with_absolute_paths


def class_path(kind: type) -> str:
    package, *inner = kind.__module__.split(".")
    if package != "ser_zoo":
        return f"{kind.__module__}.{kind.__qualname__}"
    corpus = kind.__name__.removesuffix("Reader")
    return f"ser_zoo.{inner[0]}.{corpus if corpus in CORPORA else kind.__name__}"


def made_with(kind: type, arguments: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: described(value) for name, value in arguments.items() if value is not None}
    return with_absolute_paths({"class_path": class_path(kind), "init_args": given})


def is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(is_plain, value.values()))
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return value is None or isinstance(value, bool | int | float | str | os.PathLike | np.generic)


def described(value: Any) -> Any:
    """Of an object whose arguments are not known, such as a callback, only the class is kept."""
    if isinstance(value, CorpusReader):
        return made_with(type(value), value.current_arguments())
    if is_dataclass(value):
        arguments = {field.name: getattr(value, field.name) for field in fields(value)}
        return made_with(type(value), arguments) if isinstance(value, FrontEnd) else described(arguments)
    if isinstance(value, dict):
        return {key: described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(described, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return value if is_plain(value) else {"class_path": class_path(type(value))}
