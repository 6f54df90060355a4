"""What ser-zoo adds to Lightning's checkpoints. They hold only tensors and plain values."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import IO, Any

import torch

from ser_zoo.arguments import parameters_of
from ser_zoo.errors import UserError, require
from ser_zoo.frontends import FrontEnd
from ser_zoo.inference import registry
from ser_zoo.progress import notice
from ser_zoo.recognizer import model_file
from ser_zoo.recognizer.recognizer import Recognizer

Checkpoint = dict[str, Any]
PREFIX = "recognizer."


def read(source: str | os.PathLike[str] | IO[bytes]) -> Checkpoint:
    """Nothing in the file is run or imported."""
    if isinstance(source, str | os.PathLike):
        source = Path(source).expanduser()
        require(
            source.is_file(), f"{source} does not exist; it should be a checkpoint, such as a run's last.ckpt"
        )
    try:
        checkpoint = torch.load(source, map_location="cpu", weights_only=True)
        json.loads(checkpoint["recognizer"])
    except Exception as error:  # torch has no one error for a file that it cannot read
        raise UserError(
            f"{source} is not a ser-zoo checkpoint, or is damaged; use a run's last.ckpt"
        ) from error
    return upgraded(checkpoint, source)


def upgraded(checkpoint: Checkpoint, name: object) -> Checkpoint:
    description = registry.upgraded(json.loads(checkpoint["recognizer"]), name)
    return checkpoint | {"recognizer": json.dumps(description)}


def description_of(recognizer: Recognizer) -> str:
    return json.dumps(model_file.describe(recognizer))


def plain_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """One that has no plain form is left out, and must be given again to `load_from_checkpoint`."""
    plain = {}
    for name, value in arguments.items():
        with suppress(TypeError):
            plain[name] = _plain(value)
    return plain


def _plain(value: Any) -> Any:
    if isinstance(value, FrontEnd):
        return {"name": type(value).__name__, "arguments": _plain(_fields(value))}
    if is_dataclass(value):
        return _plain(_fields(value))
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or type(value) in (bool, int, float, str):
        return value
    if hasattr(value, "item") and getattr(value, "ndim", None) == 0:  # a NumPy number
        return value.item()
    raise TypeError(value)


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def stored_arguments(kind: type, checkpoint: Checkpoint) -> dict[str, Any]:
    """The arguments of a model class. A front end's name is looked up, as in a model file."""
    arguments, parameters = {}, parameters_of(kind)
    for name, value in checkpoint.get("hyper_parameters", {}).items():
        if name not in parameters:
            continue
        declared = (parameters[name].annotation, type(parameters[name].default))
        settings = next((each for each in declared if isinstance(each, type) and is_dataclass(each)), None)
        if isinstance(value, dict):
            value = model_file.build_part(value)
        arguments[name] = settings(**value) if settings and isinstance(value, dict) else value
    return arguments


def recognizer_in(checkpoint: Checkpoint) -> Recognizer:
    weights = checkpoint["state_dict"]
    tensors = {name.removeprefix(PREFIX): weights[name] for name in weights if name.startswith(PREFIX)}
    recognizer = model_file.assemble(json.loads(checkpoint["recognizer"]), tensors, "the checkpoint")
    if not recognizer.provenance.validation:
        notice("This fit has not finished: these are its latest weights, before calibration and any SVM.")
    return recognizer


def check_resumable(checkpoint: Checkpoint, recognizer: Recognizer, name: object) -> None:
    """Training goes on only as the same model, on the same clips."""
    stored, ours = json.loads(checkpoint["recognizer"]), model_file.describe(recognizer)
    remedy = "Resume it with the settings that it was trained with; those of a run are in its config.yaml."
    require(
        stored["provenance"]["split"] == ours["provenance"]["split"],
        f"{name} was trained on another split, perhaps on these test speakers.\n{remedy}",
    )
    require(
        stored["provenance"]["audio"] == ours["provenance"]["audio"],
        f"{name} was trained with another `init`.\n{remedy}",
    )
    for part in (*model_file.ARCHITECTURE, "numbers"):
        require(stored[part] == ours[part], f"{name} differs from this config in its {part}.\n{remedy}")
