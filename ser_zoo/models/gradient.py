"""The base of the models that learn by gradient descent."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot
from torchmetrics import MeanMetric

from ser_zoo.audio import Framing
from ser_zoo.errors import require
from ser_zoo.frontends import FrontEnd
from ser_zoo.models.base import EmotionModel
from ser_zoo.networks.regularisation import focal_loss
from ser_zoo.recognizer.recognizer import Batch


class GradientModel(EmotionModel):
    """Trains with AdamW, and ends with the weights of the epoch that did best on the validation clips.

    Args:
        learning_rate: The peak rate.
        weight_decay: AdamW's decay; 0 gives plain Adam.
        cosine_schedule: Warm up over a tenth of the run, then decay to zero; the best epoch is then chosen
            from the last third. Otherwise the rate is constant.
        balance_classes: Weight the loss so that each class counts the same.
        patience: Stop after this many epochs that are no better; 0 never stops early.
        compiled: Compile the training step, which takes a minute and can pay off on a GPU.
        best_by: Whether the validation UAR or the validation loss decides which epoch is best.
    """

    def __init__(
        self,
        framing: Framing,
        front_ends: Sequence[FrontEnd],
        learning_rate: float = 3e-3,
        weight_decay: float = 0.05,
        cosine_schedule: bool = True,
        balance_classes: bool = True,
        patience: int = 0,
        compiled: bool = False,
        best_by: Literal["uar", "loss"] = "uar",
    ) -> None:
        super().__init__(framing, front_ends)
        require(learning_rate > 0, "--model.learning_rate must be above 0")
        require(
            min(weight_decay, patience) >= 0, "--model.weight_decay and --model.patience cannot be negative"
        )
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.cosine_schedule = cosine_schedule
        self.balance_classes = balance_classes
        self.patience = patience
        self.best_by = best_by
        self.step_loss = torch.compile(self.loss) if compiled else self.loss
        self.needs_epochs = True
        self.train_loss = MeanMetric(nan_strategy="disable")  # a check would wait for the GPU at each step
        self.class_weights: Tensor | None = None
        self.settles_at = 0.0
        self.best: dict[str, Any] = {}

    def loss(self, inputs: list[Tensor], targets: Tensor) -> Tensor:
        """The loss for scaled inputs and one-hot targets."""
        return focal_loss(self.recognizer.network(*inputs), targets, 0, self.class_weights)

    def configure_optimizers(self) -> Any:
        if not self.needs_epochs:
            return None
        optimizer = torch.optim.AdamW(
            self.parameters(),
            self.learning_rate,
            weight_decay=self.weight_decay,
            fused=not self._clips_in_fp16,
        )
        if not self.cosine_schedule:
            return optimizer
        steps = self.trainer.estimated_stepping_batches
        require(math.isfinite(steps) and steps >= 0, "the cosine schedule needs --trainer.max_epochs")
        self.settles_at = 2 * steps / 3

        def factor(step: int) -> float:
            done = (step + 0.5) / max(1, steps)
            return min(10 * done, (1 + math.cos(math.pi * (done - 0.1) / 0.9)) / 2)

        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    @property
    def _clips_in_fp16(self) -> bool:
        """Lightning cannot clip the gradients of a fused optimiser under mixed precision."""
        return bool(self.trainer.gradient_clip_val) and "mixed" in self.trainer.precision

    def on_fit_start(self) -> None:
        super().on_fit_start()
        if self.balance_classes and self.needs_epochs:
            counts = self.data.training_set.window_targets.bincount(minlength=len(self.labels))
            self.class_weights = (counts.sum() / len(counts) / counts.clamp(min=1)).to(self.device)

    def on_train_epoch_start(self) -> None:
        # A seed per epoch makes a resumed run equal to one that was never stopped.
        seed = np.random.default_rng([self.data.run_seed, self.current_epoch]).integers(2**62)
        torch.manual_seed(seed + self.global_rank)
        self.latest = {}

    def training_step(self, batch: Batch) -> Tensor:
        loss = self.step_loss(
            self.recognizer.scale(batch.inputs), one_hot(batch.targets, len(self.labels)).float()
        )
        self.train_loss.update(loss.detach())
        return loss

    def on_train_epoch_end(self) -> None:
        loss = float(self.train_loss.compute())
        self.train_loss.reset()
        self.log("train_loss", loss)
        self.history.append({"epoch": self.current_epoch + 1, "train_loss": loss, **self.latest})
        if not self.latest:
            return
        # While the rate is high, scores on a few speakers swing so widely that the best one is a fluke.
        settled = self.global_step >= self.settles_at
        rank = [settled, self.latest["val_uar"] if self.best_by == "uar" else 0, -self.latest["val_loss"]]
        if not self.best or rank > self.best["rank"]:
            weights = {name: tensor.clone() for name, tensor in self.recognizer.network.state_dict().items()}
            self.best = {"rank": rank, "epoch": self.current_epoch + 1, "weights": weights}
        if self._out_of_patience:
            self.trainer.should_stop = True

    @property
    def _out_of_patience(self) -> bool:
        return bool(self.best) and 0 < self.patience <= self.history[-1]["epoch"] - self.best["epoch"]

    def on_fit_end(self) -> None:
        if self.best:
            self.recognizer.network.load_state_dict(self.best["weights"])
        super().on_fit_end()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["best"] = self.best

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.best = checkpoint["best"]
        if self._out_of_patience:
            self.trainer.should_stop = True
