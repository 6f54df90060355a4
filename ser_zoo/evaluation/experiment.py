"""A config as a model, a corpus and a trainer, through LightningCLI."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, reduce
from typing import Any, ClassVar, NoReturn

import yaml
from lightning import Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy

from ser_zoo.data import CorpusData
from ser_zoo.data.splits import Split, speakers_heard
from ser_zoo.errors import UserError, require
from ser_zoo.evaluation import recipes
from ser_zoo.evaluation.callbacks import SafeCheckpointIO, TrainingProgress
from ser_zoo.evaluation.device import announce_device, usable_device
from ser_zoo.evaluation.nulls import dump, with_empty_settings_filled
from ser_zoo.evaluation.settings import with_absolute_paths
from ser_zoo.models import EmotionModel
from ser_zoo.progress import notice
from ser_zoo.recognizer import model_file
from ser_zoo.recognizer.recognizer import Recognizer

Grid = dict[str, list[Any]]

TRAINER_DEFAULTS = {
    "devices": 1,
    "max_epochs": 50,
    "logger": False,
    "enable_checkpointing": False,  # a run saves its own last.ckpt
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
}


class Parser(LightningArgumentParser):
    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        """Keep the option's name and the innermost cause of jsonargparse's nested report."""
        lines = [line.strip(" -") for line in str(message).splitlines()]
        keys = ".".join(dict.fromkeys(re.findall(r'Parser key "([\w.]+)"', str(message))))
        noise = r"^(Parser key|Problem with|Does not validate|Subtypes|Errors|Given value|See `|$)|NoneType"
        causes = [re.sub(r"<class '(\w+)'>", r"\1", line) for line in lines if not re.search(noise, line)]
        cause = "; ".join(dict.fromkeys(causes))[:400] or lines[0]
        raise UserError(f"{f'--{keys}: ' if keys else ''}{cause}\nSee `{self.prog} --help` for the options.")


def corpus_from(arguments: Sequence[str]) -> CorpusData:
    """A corpus from --data and its options alone."""
    parser = Parser(prog="ser-zoo fit")
    parser.add_argument("--config", action="config")
    parser.add_subclass_arguments(CorpusData, "data")
    return parser.instantiate_classes(
        with_empty_settings_filled(parser, parser.parse_args(arguments))[0]
    ).data


class Experiment(LightningCLI):
    """One configuration. Callbacks and models keep state, so each fit needs a fresh one."""

    model: EmotionModel
    datamodule: CorpusData
    _shared_parser: ClassVar[LightningArgumentParser | None] = None

    def __init__(
        self,
        arguments: Sequence[str],
        command: str = "fit",
        description: str | None = None,
        reuses_parser: bool = False,
    ) -> None:
        self.command = command
        self.reuses_parser = reuses_parser
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "LightningCLI's args parameter")
            try:
                super().__init__(
                    EmotionModel,
                    CorpusData,
                    subclass_mode_model=True,
                    subclass_mode_data=True,
                    args=list(arguments),
                    run=False,  # its own subcommands would take class names from a checkpoint
                    parser_class=Parser,
                    parser_kwargs={"prog": f"ser-zoo {command}", "description": description},
                    trainer_defaults=TRAINER_DEFAULTS,
                    seed_everything_default=0,
                    save_config_callback=None,
                    load_from_checkpoint_support=False,
                )
            except (ValueError, MisconfigurationException) as error:
                cause = error.__cause__ if isinstance(error.__cause__, UserError) else error
                raise UserError(str(cause)) from error
        self.datamodule.run_seed = int(self.config.seed_everything)

    @classmethod
    def from_settings(
        cls, settings: dict[str, Any], changes: Mapping[str, Any] | None = None
    ) -> "Experiment":
        return cls([recipes.as_argument(settings), *recipes.as_options(changes or {})], reuses_parser=True)

    def setup_parser(self, *arguments: Any) -> None:  # type: ignore[override]
        """Folds and candidates share a parser, which can take longer to build than a small model to fit."""
        if self.reuses_parser and Experiment._shared_parser:
            self.parser = Experiment._shared_parser
            return
        super().setup_parser(*arguments)
        if self.reuses_parser:
            Experiment._shared_parser = self.parser

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        super().parse_arguments(parser, args)
        self.nulls: list[str] = []
        if not self.reuses_parser or any("null" in argument for argument in args):
            self.config, self.nulls = with_empty_settings_filled(parser, self.config)

    def vary(self, changes: Mapping[str, Any]) -> "Experiment":
        """A fresh experiment on the same clips, which are not read again."""
        varied = self.from_settings(self.settings, changes)
        varied.datamodule.corpus = self.datamodule.corpus
        return varied

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        if self.command not in ("validate", "test"):
            parser.add_argument(
                "--out", type=str | None, help="The run's folder. By default, a new one in runs/."
            )
            parser.add_argument("--wandb", type=str | None, help="Log to this Weights & Biases project.")
        if self.command in ("crossval", "search"):
            parser.add_argument(
                "--jobs", type=int, default=1, help="Run this many folds at once, on cores or GPUs."
            )
            parser.add_argument(
                "--ray", type=str | None, help="Run folds on the Ray cluster at this address, or auto."
            )
            parser.add_argument(
                "--task",
                type=int | None,
                help="Run only this fold of the whole list, from 0: for a job array.",
            )
            parser.add_argument(
                "--seeds", type=int, default=1, help="Repeat with this many consecutive seeds."
            )
        else:
            parser.add_argument("--ckpt_path", type=str | None, help="A run's last.ckpt.")
        parser.add_argument(
            "--init", type=str | None, help="Start from this pretrained model or model file, with any labels."
        )
        parser.add_argument(
            "--grid",
            type=Grid | list[Grid] | None,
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

    def instantiate_trainer(self, **overrides: Any) -> Trainer:
        options = self.config_init.trainer
        callbacks = options.callbacks if isinstance(options.callbacks, list) else [options.callbacks]
        callbacks = [callback for callback in callbacks if callback]
        if options.enable_progress_bar is not False and not any(
            isinstance(c, ProgressBar) for c in callbacks
        ):
            callbacks.append(TrainingProgress())
        saves = options.enable_checkpointing or any(
            isinstance(callback, Checkpoint) for callback in callbacks
        )
        overrides["use_distributed_sampler"] = False  # it would repeat clips; the DataModule deals them out
        if self.command in ("validate", "test"):  # a config may come from a fit on several devices
            overrides |= dict(devices=1, num_nodes=1, strategy="auto")
        overrides |= usable_device(options.accelerator)
        if options.devices == 1 and options.num_nodes == 1 and not options.plugins:
            # The tasks of a job array are not ranks of one fit.
            overrides["plugins"] = [LightningEnvironment()]
        trainer = super().instantiate_trainer(callbacks=callbacks, enable_checkpointing=saves, **overrides)
        if trainer.world_size > 1:
            one_device = (
                "runs on one device; set --trainer.devices 1, and spread folds with `crossval --jobs`"
            )
            require(self.command == "fit", f"each fold of {self.command} {one_device}")
            require(not self.config.grid, f"a search {one_device}")
            require(self.model.needs_epochs, f"a model without epochs {one_device}")
            require(
                isinstance(trainer.strategy, DDPStrategy) and trainer.strategy._start_method == "popen",
                "several devices need --trainer.strategy ddp",
            )
        require(
            trainer.precision == "32-true" or trainer.precision.endswith("-mixed"),
            "--trainer.precision must be 32, 16-mixed or bf16-mixed: a model file holds float32 weights",
        )
        trainer.strategy.checkpoint_io = SafeCheckpointIO()
        return trainer

    def _add_configure_optimizers_method_to_model(self, subcommand: str | None) -> None:
        """Put off until `build`: there are no parameters for --optimizer before the labels are known."""

    def announce_device(self) -> None:
        announce_device(self.trainer, self.config.trainer.accelerator)

    def starting_point(self, splits: Iterable[Split]) -> Recognizer:
        """The model of --init, unless it has heard a test speaker of these splits."""
        source, tested = model_file.load(self.config.init), [clip for split in splits for clip in split.test]
        heard = speakers_heard(source.provenance, tested, self.datamodule.protocol_used)
        require(
            not heard,
            f"--init {self.config.init} was trained on the test speakers {', '.join(heard[:8])}, "
            "so the score would leak.\nStart from a model that has not heard them, or leave them out.",
        )
        return source

    def build(self) -> None:
        optimizer = self.config.get("optimizer")
        require(optimizer or not self.config.get("lr_scheduler"), "--lr_scheduler needs --optimizer")
        require(self.model.needs_epochs or not optimizer, "this model has no use for --optimizer")
        self.model.build(self.datamodule)
        if self.config.init:
            source, data = self.starting_point([self.datamodule.split]), self.datamodule
            if speakers_heard(source.provenance, data.split.val, data.protocol_used):
                notice(
                    f"Warning: {self.config.init} has heard the validation speakers, so the validation "
                    "scores are too high and the probabilities too sure."
                )
            self.model.start_from(source)
            self.model.recognizer.needs_speech = data.is_speech(expected=source.needs_speech)
        super()._add_configure_optimizers_method_to_model(None)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The resolved config, which describes the same run from any working directory."""
        config = self.config.clone()
        for name in recipes.DESTINATIONS:
            config.pop(name)
        settings = yaml.safe_load(dump(self.parser, config))
        for *sections, name in (key.split(".") for key in self.nulls):
            reduce(lambda outer, section: outer.setdefault(section, {}), sections, settings)[name] = None
        return with_absolute_paths(settings)
