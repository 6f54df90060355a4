"""Speech emotion recognition, scored on voices that the model has never heard."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ser_zoo import dsp
    from ser_zoo.cli import run
    from ser_zoo.errors import AudioError, UserError
    from ser_zoo.inference.results import Prediction, Segment
    from ser_zoo.recognizer.model_file import load, register
    from ser_zoo.recognizer.recognizer import Recognizer

__version__ = "0.4.0"
__all__ = ["AudioError", "Prediction", "Recognizer", "Segment", "UserError", "dsp", "load", "register", "run"]

# Each of these libraries would report to its makers, and reads its switch as it is imported or started.
for _name, _value in {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "WANDB_ERROR_REPORTING": "false",
    "RAY_USAGE_STATS_ENABLED": "0",
}.items():
    os.environ.setdefault(_name, _value)

# Imported on first use, so that the command line starts without torch.
_HOMES = {
    "AudioError": "errors",
    "UserError": "errors",
    "load": "recognizer.model_file",
    "register": "recognizer.model_file",
    "run": "cli",
    "Segment": "inference.results",
    "Prediction": "inference.results",
    "Recognizer": "recognizer.recognizer",
}


def __getattr__(name: str) -> Any:
    if name == "dsp":
        return import_module("ser_zoo.dsp")
    if name in _HOMES:
        return getattr(import_module(f"ser_zoo.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'ser_zoo' has no attribute {name!r}")
