"""Train one model on one split. No test clip is read."""

import copy
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import pandas as pd
from lightning import seed_everything
from lightning.pytorch.cli import LightningCLI, instantiate_class
from lightning.pytorch.loggers import Logger

from ser_zoo.data.leaks import warn_of_validation
from ser_zoo.errors import UserError, require
from ser_zoo.experiments.callbacks import SaveLast
from ser_zoo.experiments.experiment import Experiment
from ser_zoo.experiments.trainer import new_trainer
from ser_zoo.models import GradientModel
from ser_zoo.progress import notice
from ser_zoo.run_folder.run import Run

ONE_DEVICE = "runs on one device; set `trainer.devices=1`, and spread the folds of `crossval` with `jobs`"


class Training:
    """A fresh model and Trainer for an experiment. Making one shows most mistakes, and writes nothing."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.model = copy.deepcopy(experiment.model)
        self.model.fixed_seed = experiment.seed
        self.trainer = new_trainer(experiment.trainer)
        self.model.check_trainer(self.trainer)
        require(self.trainer.world_size == 1 or not experiment.grid.candidates, f"a search {ONE_DEVICE}")

    def build(self) -> "Training":
        experiment, data, start = self.experiment, self.experiment.data, self.experiment.init
        experiment.check_init([data.split])
        if start:
            warn_of_validation(start.recognizer.provenance, data, start.name)
        seed_everything(experiment.seed, workers=True, verbose=False)
        supplier = data.supplier(self.model.request.for_training(), self.trainer.strategy.root_device)
        self.model.build(supplier.supply, start.recognizer if start else None)
        self._set_optimizer()
        return self

    def _set_optimizer(self) -> None:
        wanted, schedule, model = self.experiment.optimizer, self.experiment.lr_scheduler, self.model
        require(wanted or not schedule, "`lr_scheduler` needs `optimizer`")
        if not wanted:
            return
        if not (isinstance(model, GradientModel) and model.needs_epochs):
            raise UserError("this model has no use for `optimizer`")
        try:
            optimizer = instantiate_class(model.parameters(), wanted)
            scheduler = instantiate_class(optimizer, schedule) if schedule else None
        except ValueError as error:
            raise UserError(" ".join(str(error).split())) from error
        model.make_optimizers = partial(
            LightningCLI.configure_optimizers, optimizer=optimizer, lr_scheduler=scheduler
        )

    def train(
        self,
        run: Run,
        resume: Path | None = None,
        logger: Logger | None = None,
        keeps_checkpoint: bool = True,
    ) -> None:
        """Write the run's last.ckpt, history.csv and model.safetensors."""
        model, trainer = self.model, self.trainer
        resume = resume or (run.checkpoint if run.checkpoint.exists() else None)
        if resume and trainer.is_global_zero:
            notice(f"Resuming from {resume}")
        if isinstance(model, GradientModel) and model.needs_epochs:
            model.finishes_checkpoints = bool(trainer.checkpoint_callbacks)
            trainer.callbacks.append(SaveLast(run.checkpoint))  # type: ignore[attr-defined]
        else:
            trainer.limit_train_batches = 0  # its one idle step serves only a ModelCheckpoint
        trainer.loggers = [*trainer.loggers, *([logger] if logger else [])]
        with redirect_stdout(sys.stderr):
            trainer.fit(model, datamodule=self.experiment.data, ckpt_path=resume, weights_only=True)
        if keeps_checkpoint:
            trainer.save_checkpoint(run.checkpoint, weights_only=False)
        if not trainer.is_global_zero:
            return
        if model.history:
            run.write("history", pd.DataFrame(model.history))
        model.save(run.model)
