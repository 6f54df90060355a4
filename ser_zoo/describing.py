"""Objects that were made in Python, as the plain settings of a config."""

import inspect
import os
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from ser_zoo.arguments import RemembersArguments
from ser_zoo.frontends import FrontEnd


class NotPlain(TypeError):
    """An object that no config can describe."""


def class_path(kind: type) -> str:
    package, *inner = kind.__module__.split(".")
    if package != "ser_zoo":
        return f"{kind.__module__}.{kind.__qualname__}"
    return f"ser_zoo.{inner[0]}.{kind.__name__.removesuffix('Reader')}"


def described(value: Any) -> Any:
    """Raises `NotPlain`."""
    if isinstance(value, RemembersArguments):
        return _made_with(type(value), value.current_arguments())
    if is_dataclass(value) and not isinstance(value, type):
        arguments = {field.name: getattr(value, field.name) for field in fields(value)}
        return _made_with(type(value), arguments) if isinstance(value, FrontEnd) else described(arguments)
    if isinstance(value, Mapping):
        return {described(key): described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(described, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise NotPlain(class_path(type(value)))


def _made_with(kind: type, arguments: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in plain_part(arguments).items() if value is not None}
    return {"class_path": class_path(kind), "init_args": given}


def plain_part(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those that can be described."""
    plain = {}
    for name, value in arguments.items():
        try:
            plain[name] = described(value)
        except NotPlain:
            continue
    return plain


def sketched(value: Any) -> Any:
    """Enough to tell one callback or logger from another, though not to make it again."""
    if isinstance(value, list | tuple):
        return list(map(sketched, value))
    names = inspect.signature(type(value).__init__).parameters
    attributes = {name: each for name, each in getattr(value, "__dict__", {}).items() if name in names}
    return {"class": class_path(type(value)), **plain_part(attributes)}
