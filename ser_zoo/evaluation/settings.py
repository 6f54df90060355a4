"""Resolved configs as plain dictionaries."""

import os
from collections.abc import Mapping
from typing import Any


def with_absolute_paths(settings: Any) -> Any:
    if isinstance(settings, list):
        return [with_absolute_paths(item) for item in settings]
    if not isinstance(settings, dict):
        return settings
    settings = {key: with_absolute_paths(value) for key, value in settings.items()}
    arguments = settings.get("init_args") or settings
    for name in {"root", "cnn", "init"} & arguments.keys():
        if os.path.exists(path := os.path.expanduser(arguments[name])):
            arguments[name] = os.path.abspath(path)
    return settings


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Settings under the names of their command-line options."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            flat |= flatten(value, prefix if key == "init_args" else f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def differing(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    a, b = flatten(first), flatten(second)
    return sorted(name for name in a.keys() | b.keys() if a.get(name) != b.get(name))
