"""Turn a command line that names recipes into one that LightningCLI understands."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from ser_zoo.data import corpus_class
from ser_zoo.errors import UserError, require
from ser_zoo.evaluation.settings import flatten
from ser_zoo.files import bundled
from ser_zoo.recognizer import registry

# All that a recipe's data section says about any corpus, as opposed to its own.
PORTABLE_DATA_OPTIONS = {"protocol", "folds", "fold", "val_share", "seed", "batch_size"}
SECTIONS = ("model", "data", "trainer", "class_path", "init_args")
LISTS_OF_NAMES = ("--data.speakers", "--data.test_speakers", "--data.val_speakers", "--data.labels")
# Options that say where a run goes, not what it is. They stay out of its config.yaml.
DESTINATIONS = ("out", "wandb", "ckpt_path", "seeds", "jobs", "ray", "task")


class _Loader(yaml.SafeLoader):
    """Speaker 010 is a name, not octal for 8."""

    def construct_yaml_int(self, node: Any) -> Any:
        return node.value if re.fullmatch(r"0\d+", node.value) else super().construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_yaml_int)


def bundled_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("configs").glob("*.yaml"))}


def _pretrained_configs() -> dict[str, Path]:
    return {path.stem: path for path in bundled("checkpoints").glob("*.yaml")}


def read_recipe(name: str | Path) -> dict[str, Any]:
    """A YAML file, or the stem of a bundled one."""
    recipes, path = bundled_recipes(), Path(name).expanduser()
    if not path.is_file() and str(name) in _pretrained_configs():
        path = _pretrained_configs()[str(name)]
    if not path.exists() or path.is_dir():
        # configs/cnn.yaml names the bundled recipe outside a checkout too.
        known = path.stem in recipes and str(path.parent) in (".", "configs") and path.suffix in ("", ".yaml")
        require(known, f"--config {name}: no such file or recipe. The recipes are {', '.join(recipes)}")
        path = recipes[path.stem]
    try:
        recipe = yaml.load(path.read_bytes(), _Loader)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    require(isinstance(recipe, dict), f"{path} is not a config: it needs sections such as model: and data:")
    recipe = _without_empty_sections(recipe)
    # --print_config writes these for its own command, and another command may not have them.
    return {key: value for key, value in recipe.items() if key not in DESTINATIONS or value not in (None, 1)}


def _without_empty_sections(recipe: dict[str, Any]) -> dict[str, Any]:
    """Such as a `trainer:` whose lines have all been commented out."""
    return {
        key: _without_empty_sections(value) if isinstance(value, dict) else value
        for key, value in recipe.items()
        if value is not None or key not in SECTIONS
    }


def _is_users_own(config: str) -> bool:
    path = Path(config).expanduser()
    ours = {*bundled_recipes().values(), *_pretrained_configs().values()}
    return path.is_file() and not any(
        path.name == own.name and path.read_bytes() == own.read_bytes() for own in ours
    )


def _with_bases(name: str) -> list[dict[str, Any]]:
    """A recipe, after the bundled one that its `base` names."""
    recipe = read_recipe(name)
    data = recipe.get("data")
    options = data.get("init_args", data) if isinstance(data, dict) else {}
    if options.get("protocol") and _is_users_own(name):  # their choice wins over a stated split
        options.setdefault("use_split", False)
    if (base := recipe.pop("base", None)) is None:
        return [recipe]
    recipes = bundled_recipes()
    require(str(base) in recipes, f"{name}: its base must be one of {', '.join(recipes)}")
    return [*_with_bases(str(recipes[base])), recipe]


def _config_of(model: str) -> list[dict[str, Any]]:
    """How a pretrained model or a run's model was trained, without how its corpus was split."""
    path = Path(model).expanduser()
    config = _pretrained_configs().get(model, (path if path.is_dir() else path.parent) / "config.yaml")
    known = model in _pretrained_configs() or (path.exists() and config.is_file())
    require(
        known, f"--init {model} is neither a pretrained model nor in a run's folder, so it needs --config"
    )
    recipes = _with_bases(str(config))
    for recipe in recipes:
        for name in ("protocol", "folds", "fold", "test_speakers", "val_speakers", "use_split"):
            recipe.get("data", {}).get("init_args", {}).pop(name, None)
    return recipes


def as_options(changes: Mapping[str, Any]) -> list[str]:
    return [
        f"--{name}={value if isinstance(value, str) else json.dumps(value)}"
        for name, value in changes.items()
    ]


def as_argument(settings: dict[str, Any]) -> str:
    return f"--config={yaml.safe_dump(settings, sort_keys=False)}"


def expand(arguments: Sequence[str]) -> list[str]:
    """Recipes first, then the corpus, then the rest, so that an option wins wherever it stands."""
    recipes: list[dict[str, Any]] = []
    corpus, rest, init = [], [], None
    remaining = iter(arguments)
    for argument in remaining:
        option, equals, value = argument.partition("=")
        if option not in ("--config", "-c", "--data", "--init", *LISTS_OF_NAMES):
            rest.append(argument)
            continue
        value = value if equals else next(remaining, "")
        require(value and not value.startswith("--"), f"{option} needs a value")
        if option in LISTS_OF_NAMES:
            rest.append(f"{option}={_names(option, value)}")
        elif option == "--init":
            init = value
            rest.append(f"--init={value}")
        elif option == "--data":
            is_name = value.replace("-", "").isalnum()  # not an import path or an inline config
            corpus = ["--data", f"ser_zoo.data.{corpus_class(value).__name__}" if is_name else value]
        else:
            recipes += _with_bases(value)
    if init and not recipes:
        recipes = _config_of(init)
        # What its search chose may have shaped its front end and network, so it is not chosen again.
        chosen = registry.read_description(registry.locate(init))["provenance"]["chosen"]
        rest = [*as_options(chosen | {"grid": None}), *rest]
    for recipe in recipes:
        if corpus and isinstance(data := recipe.get("data"), dict):
            options = data.get("init_args", data) or {}
            portable = {name: value for name, value in options.items() if name in PORTABLE_DATA_OPTIONS}
            recipe["data"] = {"class_path": "ser_zoo.data.CorpusData", "init_args": portable}
    given = _given_as_options(rest)
    if "data.protocol" in given and "data.use_split" not in given:  # it wins over a stated split too
        rest.append("--data.use_split=false")
    _settle_grid(recipes, given)
    return [*map(as_argument, recipes), *corpus, *rest]


def _names(option: str, value: str) -> str:
    """A list in which every name stays text. Its brackets may be left out."""
    if value == "null":
        return value
    try:
        names = yaml.load(value if value.startswith("[") else f"[{value}]", yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise UserError(f"{option} takes a list, such as '[a, b]'") from error
    if option == "--data.test_speakers":
        nested = all(isinstance(fold, list) for fold in names)
        require(nested, f"{option} takes a list per fold: '[[a, b]]' is one fold, and '[[a], [b]]' is two")
    return json.dumps(names, ensure_ascii=False)


def _given_as_options(arguments: Sequence[str]) -> set[str]:
    """The names of the settings, those inside a value such as --model.svm '{c: 3}' included."""
    names: set[str] = set()
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if argument.startswith("--"):
            name, equals, value = argument[2:].replace(".init_args", "").partition("=")
            names.add(name)
            with suppress(yaml.YAMLError, ValueError):
                names |= flatten({name: yaml.safe_load(value if equals else following)}).keys()
    return names


def _settle_grid(recipes: list[dict[str, Any]], options: set[str]) -> None:
    """A setting that is given after a grid, in a config or as an option, is fixed, and leaves that grid.

    A trial and a patience suit only the grid that they came with.
    """
    fixed, replaced = set(options), "grid" in options
    for recipe in reversed(recipes):
        if replaced:
            recipe.pop("grid_trial", None)
            recipe.pop("grid_patience", None)
        replaced = replaced or "grid" in recipe
        grids = recipe.get("grid")
        for grid in grids if isinstance(grids, list) else [grids]:
            if isinstance(grid, dict):
                for name in [name for name in grid if str(name).replace(".init_args", "") in fixed]:
                    del grid[name]
        fixed |= {name.replace(".init_args", "") for name in flatten(recipe)}
