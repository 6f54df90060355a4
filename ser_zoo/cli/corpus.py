"""A corpus from the command line, for the commands that train nothing."""

import json
from collections.abc import Sequence
from contextlib import suppress

import yaml

from ser_zoo.cli.options import Options
from ser_zoo.data.reader import CorpusReader
from ser_zoo.experiments import recipes
from ser_zoo.experiments.corpus_settings import as_readers, reader_from
from ser_zoo.experiments.parsing import Layer


def corpus_from(layer: Layer, arguments: Sequence[str]) -> CorpusReader:
    options = Options.of(arguments)
    rest = [
        *map(_with_readers, options.rest),
        *["--data.use_split=false"] * recipes.follows_the_protocol(options.given),
    ]
    return reader_from([layer], rest, "See `ser-zoo fit --help` for the options of a corpus.")


def _with_readers(argument: str) -> str:
    """The members of a pool are read without Lightning too."""
    option, _, value = argument.partition("=")
    if option.rstrip("+") == "--data.corpora":
        with suppress(yaml.YAMLError):
            members = as_readers(recipes.read_yaml(value), "corpora")
            return f"{option}={members if isinstance(members, str) else json.dumps(members)}"
    return argument
