"""The bundled models, and the description in a model file's header. Neither needs torch."""

import json
import os
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from ser_zoo.errors import UserError, require
from ser_zoo.files import bundled

FORMAT = 1
METADATA_KEY = "ser_zoo"  # a single key, since safetensors writes several in no fixed order
DEFAULT_MODEL = "cnn.emodb"


def pretrained() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("checkpoints").glob("*.safetensors"))}


def locate(model: str | os.PathLike[str] | None) -> Path:
    """The file of a bundled model's name, a model file or a `fit` run's folder."""
    names = pretrained()
    if model is None or model in names:
        return names[str(model or DEFAULT_MODEL)]
    path = Path(model).expanduser()
    if path.is_dir():
        path /= "model.safetensors"
    require(path.is_file(), f"{path} is neither a model file nor a pretrained model ({', '.join(names)})")
    return path


def check_format(description: dict[str, Any], path: Path) -> None:
    require(
        description["format"] <= FORMAT,
        f"{path} has format {description['format']}, and this ser-zoo reads up to {FORMAT}; upgrade ser-zoo",
    )


def read_description(path: Path) -> dict[str, Any]:
    try:
        with safe_open(path, "numpy") as file:
            description = json.loads(file.metadata()[METADATA_KEY])
        check_format(description, path)
    except (SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
        raise UserError(
            f"{path} is not a ser-zoo model, or is damaged; use the model.safetensors that `fit` wrote"
        ) from error
    return description
