"""Turn a command line that names recipes into one that LightningCLI understands."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from ser_zoo.data import corpus_class
from ser_zoo.errors import UserError, require
from ser_zoo.files import bundled

# All that a recipe's data section says about any corpus, as opposed to its own.
PORTABLE_DATA_OPTIONS = {"protocol", "folds", "fold", "val_share", "seed", "batch_size"}


def bundled_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("configs").glob("*.yaml"))}


def read_recipe(name: str | Path) -> dict[str, Any]:
    """A YAML file, or the stem of a bundled one."""
    recipes, path = bundled_recipes(), Path(name).expanduser()
    if not path.exists() or path.is_dir():
        # configs/cnn.yaml names the bundled recipe outside a checkout too.
        known = path.stem in recipes and str(path.parent) in (".", "configs") and path.suffix in ("", ".yaml")
        require(known, f"--config {name}: no such file or recipe. The recipes are {', '.join(recipes)}")
        path = recipes[path.stem]
    try:
        recipe = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    require(isinstance(recipe, dict), f"{path} is not a config: it needs sections such as model: and data:")
    return recipe


def _with_bases(name: str) -> list[dict[str, Any]]:
    """A recipe, after the bundled one that its `base` names."""
    recipe = read_recipe(name)
    if (base := recipe.pop("base", None)) is None:
        return [recipe]
    recipes = bundled_recipes()
    require(str(base) in recipes, f"{name}: its base must be one of {', '.join(recipes)}")
    return [*_with_bases(str(recipes[base])), recipe]


def as_argument(settings: dict[str, Any]) -> str:
    return f"--config={yaml.safe_dump(settings, sort_keys=False)}"


def expand(arguments: Sequence[str]) -> list[str]:
    """Recipes first, then the corpus, then the rest, so that an option wins wherever it stands."""
    recipes: list[dict[str, Any]] = []
    corpus, rest = [], []
    remaining = iter(arguments)
    for argument in remaining:
        option, equals, value = argument.partition("=")
        if option not in ("--config", "-c", "--data"):
            rest.append(argument)
            continue
        value = value if equals else next(remaining, "")
        require(value and not value.startswith("--"), f"{option} needs a value")
        if option == "--data":
            is_name = value.replace("-", "").isalnum()  # not an import path or an inline config
            corpus = ["--data", f"ser_zoo.data.{corpus_class(value).__name__}" if is_name else value]
        else:
            recipes += _with_bases(value)
    options = {argument.partition("=")[0].replace(".init_args", "") for argument in rest}
    for recipe in recipes:
        if corpus and isinstance(data := recipe.get("data"), dict):
            given = data.get("init_args", data) or {}
            portable = {name: value for name, value in given.items() if name in PORTABLE_DATA_OPTIONS}
            recipe["data"] = {"class_path": "ser_zoo.data.CorpusData", "init_args": portable}
        # A setting given on the command line is fixed, not searched.
        grids = recipe.get("grid")
        for grid in grids if isinstance(grids, list) else [grids]:
            if isinstance(grid, dict):
                for name in [name for name in grid if f"--{name}" in options]:
                    del grid[name]
    return [*map(as_argument, recipes), *corpus, *rest]
