"""What a trainer needs besides the model: a progress bar, and checkpoints that are safe to write and read."""

import io
import json
import time
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint, ProgressBar
from lightning.pytorch.plugins.io import TorchCheckpointIO

from ser_zoo.errors import UserError, require
from ser_zoo.files import write_bytes
from ser_zoo.progress import progress
from ser_zoo.recognizer.registry import upgraded


def read_checkpoint(path: Path) -> dict[str, Any]:
    """A local file's tensors and plain values. Nothing in it is run or imported."""
    require(path.is_file(), f"--ckpt_path {path} does not exist; it should be a run's last.ckpt")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        description = json.loads(checkpoint["recognizer"])
    except Exception as error:  # torch has no one error for a file that it cannot read
        raise UserError(
            f"{path} is not a ser-zoo checkpoint, or is damaged; use a run's last.ckpt"
        ) from error
    return checkpoint | {"recognizer": json.dumps(upgraded(description, path))}


class SafeCheckpointIO(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, *_: Any, **__: Any) -> None:
        content = io.BytesIO()
        torch.save(checkpoint, content)  # straight to a file, a full disk would surface as a RuntimeError
        write_bytes(Path(path), content.getvalue())

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return read_checkpoint(Path(path))


class SaveLast(ModelCheckpoint):
    """Saves after an epoch, unless saving would then take more than a twentieth of the run's time."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.parent, save_top_k=0)
        self.path = path
        self.due = 0.0

    def state_dict(self) -> dict[str, Any]:
        return {}  # Lightning's would put this machine's folder names into the checkpoint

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
