"""Speech emotion recognition, scored on voices that the model has never heard."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ser_zoo import data, dsp, models
    from ser_zoo.cli import run
    from ser_zoo.errors import AudioError, UserError
    from ser_zoo.experiments.api import crossval, fit, search
    from ser_zoo.experiments.evaluate import evaluate
    from ser_zoo.inference.live import Stream
    from ser_zoo.inference.predictor import Predictor
    from ser_zoo.inference.results import Prediction, Segment, Voice
    from ser_zoo.loading import load
    from ser_zoo.recognizer.model_file import register
    from ser_zoo.run_folder.run import Run
    from ser_zoo.scoring.compare import Comparison, compare

__version__ = "0.7.0"
__all__ = [
    "AudioError",
    "Comparison",
    "Prediction",
    "Predictor",
    "Run",
    "Segment",
    "Stream",
    "UserError",
    "Voice",
    "compare",
    "crossval",
    "data",
    "dsp",
    "evaluate",
    "fit",
    "load",
    "models",
    "register",
    "run",
    "search",
]

# Each of these libraries would report to its makers, and reads its switch as it is imported or started.
for _name, _value in {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "WANDB_ERROR_REPORTING": "false",
    "RAY_USAGE_STATS_ENABLED": "0",
}.items():
    os.environ.setdefault(_name, _value)

# Imported on first use, so that the command line starts without torch.
_PACKAGES = ("audio", "data", "dsp", "frontends", "models")
_HOMES = {
    name: module
    for module, names in {
        "cli": "run",
        "errors": "AudioError UserError",
        "experiments.api": "crossval fit search",
        "experiments.evaluate": "evaluate",
        "inference.live": "Stream",
        "inference.predictor": "Predictor",
        "inference.results": "Prediction Segment Voice",
        "loading": "load",
        "recognizer.model_file": "register",
        "run_folder.run": "Run",
        "scoring.compare": "Comparison compare",
    }.items()
    for name in names.split()
}
_WITHOUT_TORCH = {*"audio load run AudioError UserError Predictor Prediction Segment Stream Voice".split()}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    if name in {*_PACKAGES, *_HOMES} - _WITHOUT_TORCH:
        import_module("ser_zoo.extras").check_training_install(f"ser_zoo.{name}")
    if name in _PACKAGES:
        return import_module(f"ser_zoo.{name}")
    if name in _HOMES:
        return getattr(import_module(f"ser_zoo.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'ser_zoo' has no attribute {name!r}")
