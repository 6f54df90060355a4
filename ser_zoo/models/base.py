"""What every model does under Lightning: fit, score, predict, and be saved and loaded."""

import copy
import os
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, Self

import torch
from lightning import Trainer
from torch import Tensor

from ser_zoo import devices
from ser_zoo.arguments import RemembersArguments
from ser_zoo.audio import Framing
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

    def forward(self, clips: Tensor | Batch, lengths: Tensor | None = None) -> Tensor:
        """Return each clip's probabilities, as [clips, labels]. Any numbers follow as further columns.

        Each clip is taken to be speech, and is cut as in training.

        Args:
            clips: Waveforms as [clips, samples], at the rate of the model's `framing`. A Trainer passes
                their features instead.
            lengths: Each waveform's number of samples, if they are padded.
        """
        self._check_built()
        if isinstance(clips, Batch):
            return clip_outputs(self.recognizer, clips)
        waveforms, was_training = torch.atleast_2d(clips), self.recognizer.training
        ends = [None] * len(waveforms) if lengths is None else lengths.tolist()
        predictor, rows = predictor_of(self.recognizer), []
        try:
            for waveform, end in zip(waveforms, ends, strict=True):
                result = predictor.predict(waveform[:end], self.framing.sample_rate, needs_speech=False)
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
        map_location: str | torch.device | None = None,
        weights_only: bool | None = True,
        **changes: Any,
    ) -> Self:
        """Open a .ckpt file as a finished, calibrated model.

        Args:
            checkpoint_path: The file.
            map_location: The device to put the model on. By default, the CPU.
            weights_only: Has no effect: nothing in a checkpoint is ever run or imported.
            changes: Arguments of the model, in place of the stored ones.
        """
        checkpoint = checkpoints.read(checkpoint_path)
        model = cls(**checkpoints.stored_arguments(cls, checkpoint) | changes)
        model._adopt_checkpoint(checkpoint)
        return model.to(devices.choose(map_location or "cpu")).eval()

    # Setting up

    @property
    def _offered(self) -> Supply | None:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        require(
            isinstance(data, Supplies),
            "a ser-zoo model needs a DataModule from ser_zoo.data, such as EmoDB()",
        )
        return data.supply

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
        if supply is None:  # not a fit
            return
        self.check_trainer(self.trainer)
        if self._is_built_for(supply):
            self._supply = supply
        else:
            self.build(supply)
        self.train()

    def teardown(self, stage: str) -> None:
        self._supply = None

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_supply": None}

    # Fitting

    def on_fit_start(self) -> None:
        origin = self.recognizer.provenance
        origin.validation, origin.refitted = {}, False
        self.recognizer.temperature.fill_(1)
        scalers = zip(self.front_ends, self.recognizer.scalers, strict=True)
        for index, (front_end, scaler) in enumerate(scalers):
            if front_end.needs_scaling and not scaler.is_fitted:
                scaler.fit(batch.inputs[index] for batch in self.supply.examples("train", False).batches())  # type: ignore[operator]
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
        checkpoint["hyper_parameters"] = checkpoints.plain_arguments(self.hparams)
        checkpoint["history"] = self.history

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= checkpoints.upgraded(checkpoint, "the checkpoint")
        if self.trainer.state.fn != "fit":
            self._adopt_checkpoint(checkpoint)
            return
        checkpoints.check_resumable(checkpoint, self.recognizer, "the checkpoint")
        checkpoint["state_dict"] = checkpoint.get("latest_weights", checkpoint["state_dict"])
        self.history = checkpoint["history"]

    def _adopt_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        recognizer = checkpoints.recognizer_in(checkpoint)
        if recognizer.family != getattr(self, "family", None):
            raise UserError(f"that checkpoint holds a {recognizer.family} model, not a {type(self).__name__}")
        self.adopt(recognizer)
        self.history = checkpoint["history"]
