"""Every setting of an experiment: those of LightningCLI, and ours."""

from typing import Any

from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser, LRSchedulerTypeTuple
from torch.optim import Optimizer

from ser_zoo.data import CorpusData
from ser_zoo.experiments.grid import Values
from ser_zoo.experiments.parsing import Parser, without_parser_warnings
from ser_zoo.models import EmotionModel

TRAINER_DEFAULTS = {
    "devices": 1,
    "max_epochs": 50,
    "logger": False,
    "enable_checkpointing": False,  # a run saves its own last.ckpt
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
}


class ExperimentParser(Parser, LightningArgumentParser):
    pass


def experiment_parser(**about: Any) -> ExperimentParser:
    parser = ExperimentParser(**about)
    with without_parser_warnings():
        parser.add_argument(
            "--seed_everything",
            type=bool | int,
            default=0,
            help="Decides the starting weights, the order of batches and the split. True draws one.",
        )
        parser.add_lightning_class_args(Trainer, "trainer")
        parser.set_defaults({f"trainer.{name}": value for name, value in TRAINER_DEFAULTS.items()})
        parser.add_lightning_class_args(EmotionModel, "model", subclass_mode=True, required=False)
        parser.add_lightning_class_args(CorpusData, "data", subclass_mode=True, required=False)
        parser.add_argument(
            "--init", type=str | None, help="Start from this pretrained model or model file, with any labels."
        )
        parser.add_argument(
            "--grid",
            type=Values | list[Values] | None,
            help="Values to choose from on validation speakers, such as '{model.svm.c: [1, 3, 10]}'.",
        )
        parser.add_argument(
            "--grid_patience", type=int | None, help="Stop after this many candidates that are no better."
        )
        parser.add_argument(
            "--grid_trial",
            type=dict[str, Any] | None,
            help="Cheaper settings for comparing candidates. The winner is then trained without them.",
        )
        parser.add_optimizer_args((Optimizer,))
        parser.add_lr_scheduler_args(LRSchedulerTypeTuple)
    return parser
