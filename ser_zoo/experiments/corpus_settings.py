"""A corpus from its settings alone, for the commands that train nothing. It needs no Lightning."""

from collections.abc import Sequence
from typing import Any

from ser_zoo.data.corpora import CORPORA
from ser_zoo.data.reader import CorpusReader
from ser_zoo.errors import require
from ser_zoo.experiments.parsing import Layer, Parser, parse


def corpus_path(name: str) -> str:
    """The import path of a corpus of ours, however its name is capitalised or hyphenated."""
    if not name.replace("-", "").isalnum():  # already an import path, or an inline config
        return name
    known = {corpus.lower(): corpus for corpus in CORPORA}
    key = name.lower().replace("-", "")
    require(key in known, f"{name} is not a corpus; choose from {', '.join(CORPORA)}")
    return f"ser_zoo.data.{known[key]}"


def as_readers(settings: Any, key: str = "") -> Any:
    """The same settings, with each of our DataModules replaced by its reader."""
    if isinstance(settings, dict):
        return {name: as_readers(value, name) for name, value in settings.items()}
    if isinstance(settings, list):
        return [as_readers(item, key) for item in settings]
    names_a_class = str(key).rpartition(".")[2] in ("data", "class_path", "corpora")
    if names_a_class and (name := str(settings).removeprefix("ser_zoo.data.")) in CORPORA:
        return f"ser_zoo.data.corpora.{CORPORA[name]}.{name}Reader"
    return settings


def reader_from(layers: Sequence[Layer], options: Sequence[str] = (), advice: str = "") -> CorpusReader:
    parser = Parser()
    parser.advice = advice
    parser.add_subclass_arguments(CorpusReader, "data")
    return parse(parser, [as_readers(dict(layer)) for layer in layers], options).objects.data
