"""Settings that a config leaves empty. jsonargparse passes None on, whatever their types."""

from pkgutil import resolve_name
from types import NoneType
from typing import get_args, get_type_hints

from jsonargparse import ArgumentParser, Namespace
from lightning import Trainer


def dump(parser: ArgumentParser, config: Namespace) -> str:
    return parser.dump(config, skip_none=True, skip_validation=True)


def with_empty_settings_filled(parser: ArgumentParser, config: Namespace) -> tuple[Namespace, list[str]]:
    """Each gets its default, unless its type takes None. The names of those come second."""
    filled = parser.parse_string(dump(parser, config))
    overridden = [key for key, value in config.items() if value is None and filled.get(key) is not None]
    nulls = [key for key in overridden if _takes_none(config, key)]
    for key in nulls:
        filled[key] = None
    return filled, nulls


def _takes_none(config: Namespace, key: str) -> bool:
    section, _, name = key.rpartition(".")
    if section == "trainer":
        owner: type = Trainer
    elif section.endswith(".init_args"):
        owner = resolve_name(config[section.removesuffix("init_args") + "class_path"])
    else:
        return False
    hints = (get_type_hints(kind.__init__).get(name) for kind in owner.__mro__[:-1])  # type: ignore[misc]
    return NoneType in get_args(next(filter(None, hints), None))
