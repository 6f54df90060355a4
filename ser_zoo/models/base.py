"""What every model does under Lightning: fit, score, predict, and be saved and loaded."""

import copy
import os
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, Self

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from ser_zoo import devices
from ser_zoo.arguments import RemembersArguments
from ser_zoo.audio import Framing
from ser_zoo.describing import described, plain_part
from ser_zoo.errors import UserError, require
from ser_zoo.frontends import FrontEnd
from ser_zoo.handover import Batch, Supplies, Supply
from ser_zoo.inference.predictor import Predictor
from ser_zoo.models import checkpoints
from ser_zoo.models.family import ModelFamily
from ser_zoo.models.scoring import ClipScores, clip_outputs
from ser_zoo.progress import notice
from ser_zoo.recognizer import model_file
from ser_zoo.recognizer.backend import predictor_of

NEEDS_A_CORPUS = "give the Trainer a DataModule from ser_zoo.data, such as EmoDB(), and not a loader"


class _PrepareFirst(Callback):
    """Lightning sets callbacks up before the model, and some of them look at its weights."""

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        pl_module.setup(stage)


class EmotionModel(RemembersArguments, ModelFamily):
    """The base of every model. On its own it is fitted in one go; `GradientModel` adds epochs before that.

    A model does not know its labels until it meets a corpus, so its network is built when a fit starts.
    A fit ends by calibrating the probabilities on the validation clips.

    Args:
        framing: How recordings are cut into windows.
        front_ends: What turns each window into features.
    """

    def __init__(self, framing: Framing, front_ends: Sequence[FrontEnd]) -> None:
        super().__init__(framing, front_ends)
        require(isinstance(framing, Framing), "`model.framing` takes a Framing, such as Framing(seconds=2)")
        self.save_hyperparameters(self.all_arguments())
        self.history: list[dict[str, float]] = []
        self.clip_scores = ClipScores()
        self._prepared_for: Supply | None = None

    def forward(
        self, clips: Tensor | Batch, lengths: Tensor | None = None, sample_rate: int = 16_000
    ) -> Tensor:
        """Return each clip's probabilities, as [clips, labels]. Any numbers follow as further columns.

        Each clip is taken to be speech, and is cut as in training.

        Args:
            clips: Waveforms as [clips, samples]. A Trainer passes their features instead.
            lengths: Each waveform's number of samples, if they are padded.
            sample_rate: The waveforms' rate in Hz. The default is that of a corpus's loaders.
        """
        self._check_built()
        if isinstance(clips, Batch):
            return clip_outputs(self.recognizer, clips)
        require(isinstance(clips, Tensor), "a model takes waveforms as a tensor, such as batch.waveforms")
        waveforms, was_training = torch.atleast_2d(clips), self.recognizer.training
        ends = [None] * len(waveforms) if lengths is None else lengths.tolist()
        predictor, rows = predictor_of(self.recognizer), []
        try:
            for waveform, end in zip(waveforms, ends, strict=True):
                result = predictor.predict(waveform[:end], sample_rate, needs_speech=False)
                rows.append([*result.probabilities.values(), *result.values.values()])
        finally:
            self.recognizer.train(was_training)
        return torch.tensor(rows).to(self.recognizer.device)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the trained model as one .safetensors file, which `ser_zoo.load` opens."""
        self._check_finished()
        model_file.save(self.recognizer, Path(path).expanduser())

    def predictor(self) -> Predictor:
        """Return a copy of the trained model that labels files, as `ser_zoo.load` would give it."""
        self._check_finished()
        return predictor_of(copy.deepcopy(self.recognizer))

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | os.PathLike[str] | IO[bytes],
        map_location: Any = None,
        strict: bool | None = None,
        weights_only: bool | None = True,
        **changes: Any,
    ) -> Self:
        """Open a .ckpt file as a finished, calibrated model.

        Args:
            checkpoint_path: The file.
            map_location: The device to put the model on. By default, the CPU.
            strict: Has no effect: the checkpoint says which weights the model has.
            weights_only: Has no effect: nothing in a checkpoint is ever run or imported.
            changes: Settings for further training, such as `learning_rate`, in place of the stored ones.
        """
        checkpoint = checkpoints.read(checkpoint_path)
        model = cls(**checkpoints.stored_arguments(cls, checkpoint) | changes)
        model._adopt_checkpoint(checkpoint)
        stored = model.recognizer
        for name, value in changes.items():
            is_part = isinstance(value, Framing | FrontEnd) and value not in (
                stored.framing,
                *stored.front_ends,
            )
            is_shape = name in stored.network.arguments and stored.network.arguments[name] != described(value)
            require(
                not (is_part or is_shape),
                f"`model.{name}` is part of the trained model, and cannot be changed",
            )
        device = map_location if isinstance(map_location, str | torch.device) else "cpu"
        return model.to(devices.choose(device)).eval()

    def current_arguments(self) -> dict[str, Any]:
        """An attribute such as `learning_rate` may have been set since the model was made."""
        arguments = self.all_arguments()
        as_made, now = vars(type(self)(**self.given_arguments())), vars(self)
        changed = (name for name in arguments.keys() & as_made.keys() if as_made[name] != now[name])
        return arguments | {name: now[name] for name in changed}

    # Setting up

    @property
    def _offered(self) -> Supply | None:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        require(isinstance(data, Supplies), NEEDS_A_CORPUS)
        return data.supply

    def configure_callbacks(self) -> list[Callback]:
        callbacks = self.trainer.callbacks  # type: ignore[attr-defined]
        if not any(isinstance(each, _PrepareFirst) for each in callbacks):
            callbacks.insert(0, _PrepareFirst())  # those that are returned come last
        return []

    def check_trainer(self, trainer: Trainer) -> None:
        if trainer.world_size > 1:
            require(self.needs_epochs, "a model without epochs runs on one device; set `trainer.devices=1`")
            # A process that is forked or spawned would build a network that its parent never gets.
            launcher = type(trainer.strategy.launcher).__name__
            require("Multiprocessing" not in launcher, "several devices need `trainer.strategy=ddp`")
        require(
            trainer.precision == "32-true" or trainer.precision.endswith("-mixed"),
            "`trainer.precision` must be 32, 16-mixed or bf16-mixed: a model file holds float32 weights",
        )

    def setup(self, stage: str) -> None:
        supply = self._offered
        if supply is not None and supply is not self._prepared_for:  # there is one only for a fit
            self.prepare(supply)
            self._prepared_for = supply

    def prepare(self, supply: Supply) -> None:
        """All that a first training step needs."""
        self.check_trainer(self.trainer)
        if self._is_built_for(supply):
            self._supply = supply
        else:
            self.build(supply)
        drawn = int(torch.randint(2**31, ())) if self.fixed_seed is None else self.fixed_seed
        self.fit_seed = self.trainer.strategy.broadcast(drawn)
        self.fit_scalers()
        self.train()

    def teardown(self, stage: str) -> None:
        self._supply = self._prepared_for = None

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_supply": None, "_prepared_for": None}

    # Fitting

    def on_fit_start(self) -> None:
        origin = self.recognizer.provenance
        origin.validation, origin.refitted = {}, False
        self.recognizer.temperature.fill_(1)
        self.recognizer.neutral_shift = 0.0
        if not self.needs_epochs:
            self.finish()
            self.train()  # or Lightning would warn of it

    def on_fit_end(self) -> None:
        self.eval()

    def configure_optimizers(self) -> Any:
        """Lightning saves no checkpoint before a step, so a model without epochs takes an idle one."""
        self._idle = torch.zeros((), device=self.device, requires_grad=True)
        return torch.optim.SGD([self._idle])

    def training_step(self, batch: Batch) -> Tensor:
        self.trainer.should_stop = True
        return self._idle * 0

    # Scoring

    @property
    def _was_refitted_on_validation(self) -> bool:
        origin, supply = self.recognizer.provenance, self._offered
        return origin.refitted and supply is not None and supply.provenance.split == origin.split

    def validation_step(self, batch: Batch) -> None:
        if not self._was_refitted_on_validation:
            self.test_step(batch)

    def test_step(self, batch: Batch) -> None:
        self.clip_scores.add(self(batch), batch)

    def predict_step(self, batch: Batch) -> Tensor:
        return self(batch)

    def _check_batch(self, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> None:
        require(isinstance(batch, Batch), NEEDS_A_CORPUS)

    on_train_batch_start = on_validation_batch_start = _check_batch
    on_test_batch_start = on_predict_batch_start = _check_batch

    def on_validation_epoch_end(self) -> None:
        if not self._was_refitted_on_validation:
            self.validated(self.clip_scores.collect(self.recognizer.targets))
            return
        if self.trainer.state.fn != "fit":
            notice(
                "This model was refitted on the validation clips, so these are its scores from before that."
            )
        self.validated(self.recognizer.provenance.validation)

    def validated(self, scores: dict[str, float]) -> None:
        self.log_dict({f"val_{name}": value for name, value in scores.items()}, sync_dist=True)

    def on_test_epoch_end(self) -> None:
        scores = self.clip_scores.collect(self.recognizer.targets)
        self.log_dict({f"test_{name}": value for name, value in scores.items()}, sync_dist=True)

    # Checkpoints

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["recognizer"] = checkpoints.description_of(self.recognizer)
        checkpoint["hyper_parameters"] = plain_part(self.hparams)
        checkpoint["history"], checkpoint["seed"] = self.history, self.fit_seed

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= checkpoints.upgraded(checkpoint, "the checkpoint")
        if self.trainer.state.fn != "fit":
            self._adopt_checkpoint(checkpoint)
            return
        checkpoints.check_resumable(checkpoint, self.recognizer, "the checkpoint")
        checkpoint["state_dict"] = checkpoint.get("latest_weights", checkpoint["state_dict"])
        self.history, self.fit_seed = checkpoint["history"], checkpoint.get("seed", self.fit_seed)

    def _adopt_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        recognizer = checkpoints.recognizer_in(checkpoint)
        if recognizer.family != getattr(self, "family", None):
            raise UserError(f"that checkpoint holds a {recognizer.family} model, not a {type(self).__name__}")
        self.adopt(recognizer)
        self.history = checkpoint["history"]
