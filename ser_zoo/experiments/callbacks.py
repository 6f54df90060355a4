"""What a trainer needs besides the model: a progress bar, and checkpoints that are safe to write and read."""

import io
import time
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.plugins.io import TorchCheckpointIO

from ser_zoo.files import write_bytes
from ser_zoo.models import checkpoints
from ser_zoo.progress import progress


class SafeCheckpointIO(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, *_: Any, **__: Any) -> None:
        content = io.BytesIO()
        torch.save(checkpoint, content)  # straight to a file, a full disk would surface as a RuntimeError
        write_bytes(Path(path), content.getvalue())

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return checkpoints.read(path)


class SaveLast(Checkpoint):
    """Saves after an epoch, unless saving would then take more than a twentieth of the run's time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.due = 0.0

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        start = time.monotonic()
        if trainer.strategy.broadcast(start >= self.due):  # all ranks take part in saving
            trainer.save_checkpoint(self.path, weights_only=False)
            self.due = start + 20 * (time.monotonic() - start)


class TrainingProgress(ProgressBar):
    """One bar for the whole fit, on standard error."""

    def disable(self) -> None:
        pass

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        steps = trainer.estimated_stepping_batches
        total = steps if 0 < steps < float("inf") else None
        self.bar = progress(
            None,
            "Training",
            total=total,
            initial=trainer.global_step,
            unit="step",
            disable=not trainer.is_global_zero,
        )

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self.bar.update(trainer.global_step - self.bar.n)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            uar = float(trainer.callback_metrics["val_uar"])
            self.bar.set_postfix_str(
                f"epoch {trainer.current_epoch + 1}, validation UAR {100 * uar:.1f}", False
            )

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.bar.close()
