"""Check settings against the classes that take them, through jsonargparse. It needs no Lightning."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from pkgutil import resolve_name
from types import NoneType
from typing import Any, NoReturn, get_args, get_type_hints

import yaml
from jsonargparse import ArgumentParser, Namespace

from ser_zoo.errors import UserError
from ser_zoo.run_folder.settings import with_absolute_paths

Layer = Mapping[str, Any]
NOISE = r"^(Parser key|Problem with|Does not validate|Subtypes|Errors|Given value|See `|$)|NoneType"


class Parser(ArgumentParser):
    advice = ""  # a second line for each error

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        """Keep the setting's name and the innermost cause of jsonargparse's nested report."""
        lines = [line.strip(" -") for line in str(message).splitlines()]
        keys = ".".join(dict.fromkeys(re.findall(r'Parser key "([\w.]+)"', str(message))))
        causes = [re.sub(r"<class '(\w+)'>", r"\1", line) for line in lines if not re.search(NOISE, line)]
        cause = "; ".join(dict.fromkeys(causes))[:400] or lines[0]
        raise UserError(f"{f'`{keys}`: ' if keys else ''}{cause}\n{self.advice}".strip())


@dataclass(frozen=True)
class Parsed:
    objects: Namespace  # with each class made
    settings: dict[str, Any]  # as plain values, which mean the same from any working directory


@contextmanager
def without_parser_warnings() -> Iterator[None]:
    """They are about jsonargparse 5, which Lightning cannot use."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*(v5\\.0\\.0|JsonargparseDeprecationWarning)")
        yield


def parse(parser: Parser, layers: Sequence[Layer], options: Sequence[str] = ()) -> Parsed:
    """Each layer overrides those before it, and a command line's options override them all."""
    with without_parser_warnings():
        try:
            config = Namespace()
            for layer in layers:  # without defaults, which a later layer's class would inherit
                config = parser.parse_object(dict(layer), config, defaults=False, _skip_validation=True)
            config, left_empty = _with_empty_settings_filled(parser, parser.parse_args(list(options), config))
            settings = yaml.safe_load(_dump(parser, config))
            objects = parser.instantiate_classes(config)
        except ValueError as error:
            cause = error.__cause__ if isinstance(error.__cause__, UserError) else error
            raise UserError(str(cause)) from error
    for *sections, name in (key.split(".") for key in left_empty):
        reduce(lambda outer, section: outer.setdefault(section, {}), sections, settings)[name] = None
    return Parsed(objects, with_absolute_paths(settings))


def _dump(parser: Parser, config: Namespace) -> str:
    return parser.dump(config, skip_none=True, skip_validation=True)


def _with_empty_settings_filled(parser: Parser, config: Namespace) -> tuple[Namespace, list[str]]:
    """Each gets its default, unless its type takes None. The names of those come second.

    jsonargparse would pass None on, whatever the type.
    """
    filled = parser.parse_string(_dump(parser, config))
    overridden = [key for key, value in config.items() if value is None and filled.get(key) is not None]
    left_empty = [key for key in overridden if _takes_none(config, key)]
    for key in left_empty:
        filled[key] = None
    return filled, left_empty


def _takes_none(config: Namespace, key: str) -> bool:
    section, _, name = key.rpartition(".")
    if section != "trainer" and not section.endswith(".init_args"):
        return False
    path = (
        "lightning.Trainer"
        if section == "trainer"
        else config[section.removesuffix("init_args") + "class_path"]
    )
    hints = (get_type_hints(kind.__init__).get(name) for kind in resolve_name(path).__mro__[:-1])
    return NoneType in get_args(next(filter(None, hints), None))
