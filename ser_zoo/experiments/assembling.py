"""An experiment from what a Python caller passes: a recipe or a model, a corpus, and settings."""

import copy
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypedDict

from ser_zoo.data import CorpusData
from ser_zoo.describing import described, plain_part, sketched
from ser_zoo.errors import UserError, require
from ser_zoo.experiments import recipes
from ser_zoo.experiments.corpus_settings import corpus_path
from ser_zoo.experiments.experiment import Experiment, StartingPoint
from ser_zoo.experiments.parsing import Parsed, parse
from ser_zoo.experiments.schema import experiment_parser
from ser_zoo.experiments.trainer import device_settings
from ser_zoo.models import EmotionModel
from ser_zoo.recognizer.model_file import checksum_of
from ser_zoo.run_folder.settings import PYTHON_OBJECTS, flatten, with_absolute_paths

ModelOrRecipe = EmotionModel | str | os.PathLike[str] | None
DataOrName = CorpusData | str | None


class Options(TypedDict, total=False):
    """The keyword arguments that `fit`, `crossval` and `search` share.

    Attributes:
        settings: Changes to the recipe, under the names of the command line's options, such as
            {"model.svm.c": 10, "data.protocol": "loso"}.
        trainer: Arguments of Lightning's Trainer, such as {"max_epochs": 5}. They may include callbacks.
        seed: Decides the starting weights, the order of batches and the split. By default it is 0.
        device: "cpu", "cuda", "cuda:1" and so on, or "mps". By default, a GPU if there is one.
        init: A pretrained model, a model file or a run to start from. Its labels may differ from yours.
        grid: Values to choose from on the validation speakers, such as {"model.svm.c": [1, 3, 10]}.
    """

    settings: Mapping[str, Any]
    trainer: Mapping[str, Any]
    seed: int
    device: str
    init: str | os.PathLike[str]
    grid: Mapping[str, list[Any]] | list[Mapping[str, list[Any]]] | None


def experiment_from(model: ModelOrRecipe, data: DataOrName, options: Options) -> Experiment:
    unknown = sorted(options.keys() - Options.__annotations__.keys())
    require(
        not unknown,
        f"there is no argument {', '.join(unknown)}; settings such as model.width go in `settings`",
    )
    require(
        isinstance(model, EmotionModel | str | os.PathLike | None),
        "`model` takes a recipe's name, a YAML file, or a model such as ser_zoo.models.Cnn()",
    )
    require(
        isinstance(data, CorpusData | str | None),
        "`data` takes a corpus such as ser_zoo.data.EmoDB(), or its name",
    )
    trainer = options.get("trainer") or {}
    require(isinstance(trainer, Mapping), "`trainer` takes a Trainer's arguments, such as {'max_epochs': 5}")
    changes = _changes(options, plain := plain_part(trainer))
    for section, made in (("model", isinstance(model, EmotionModel)), ("data", isinstance(data, CorpusData))):
        if made and (names := [name for name in changes if name.partition(".")[0] == section]):
            raise UserError(f"`{names[0]}` cannot change an object; pass it to the {section}'s own class")

    has_recipe = not isinstance(model, EmotionModel)
    given = {name.replace(".init_args", "") for name in (*changes, *flatten(changes))}
    if recipes.follows_the_protocol(given):
        changes["data.use_split"] = False
    layers = recipes.layers(
        [os.fspath(model)] if has_recipe and model else [],  # type: ignore[arg-type]
        swaps_corpus=data is not None,
        init=changes.get("init") if has_recipe else None,
        given=given,
    )
    # A config may say where the command line puts its run. Here the arguments say that.
    layers = [{k: v for k, v in layer.items() if k not in recipes.DESTINATIONS} for layer in layers]
    if data is not None:
        layers.append({"data": corpus_path(data) if isinstance(data, str) else "ser_zoo.data.CorpusData"})
    parsed = parse(experiment_parser(), [*layers, *recipes.as_layers(changes)])
    _put_objects(parsed, model, data, {name: value for name, value in trainer.items() if name not in plain})
    return _with_trained_model_as_start(Experiment.from_parsed(parsed))


def _changes(options: Options, trainer: Mapping[str, Any]) -> dict[str, Any]:
    names = {"seed": "seed_everything", "init": "init", "grid": "grid"}
    changes = dict(options.get("settings") or {})
    changes |= device_settings(str(options["device"])) if options.get("device") else {}
    changes |= {f"trainer.{name}": value for name, value in trainer.items()}
    changes |= {names[name]: value for name, value in options.items() if name in names}
    objects = changes.keys() - (plain := plain_part(changes)).keys()
    require(not objects, f"{', '.join(objects)} must be given as plain values, as in a config")
    return plain


def _put_objects(parsed: Parsed, model: ModelOrRecipe, data: DataOrName, trainer: Mapping[str, Any]) -> None:
    if isinstance(model, EmotionModel):
        parsed.objects["model"], parsed.settings["model"] = model, with_absolute_paths(described(model))
    if isinstance(data, CorpusData):
        # As on the command line, the recipe decides what the caller has left open.
        left_open = filter(data.left_at_default, recipes.PORTABLE_DATA_OPTIONS)
        data = data.with_settings(**{name: getattr(parsed.objects.data, name) for name in left_open})
        parsed.objects["data"], parsed.settings["data"] = data, with_absolute_paths(described(data))
    for name, value in trainer.items():
        require(name in parsed.objects.trainer, f"a Trainer has no argument {name}")
        parsed.objects.trainer[name] = value
        parsed.settings["trainer"].pop(name, None)
        parsed.settings.setdefault(PYTHON_OBJECTS, {})[f"trainer.{name}"] = sketched(value)


def _with_trained_model_as_start(experiment: Experiment) -> Experiment:
    """A model object that has been trained is a starting point, and is checked for leaks as one."""
    if not experiment.model.is_built:
        return experiment
    require(not experiment.init, "this model is already trained, so it takes no `init`")
    fresh = copy.deepcopy(experiment.model)
    start = StartingPoint(f"this {type(fresh).__name__}", fresh.recognizer)
    del fresh.recognizer
    trained = {"init": {"class": type(fresh).__name__, "checksum": checksum_of(start.recognizer)}}
    settings = experiment.settings | {PYTHON_OBJECTS: experiment.settings.get(PYTHON_OBJECTS, {}) | trained}
    return replace(experiment, model=fresh, init=start, settings=settings)
