"""A Lightning Trainer for one fit."""

from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy

from ser_zoo import devices
from ser_zoo.errors import UserError, require
from ser_zoo.experiments.callbacks import SafeCheckpointIO, TrainingProgress
from ser_zoo.progress import notice

ON_ONE_DEVICE = {"devices": 1, "num_nodes": 1, "strategy": "auto"}


def device_settings(name: str) -> dict[str, Any]:
    """The Trainer's words for a device's name."""
    if name == "auto":
        return {"trainer.accelerator": "auto"}
    device = devices.choose(name)
    numbered = {"trainer.devices": [device.index]} if ":" in name and device.type == "cuda" else {}
    return {"trainer.accelerator": device.type} | numbered


def _usable_device(accelerator: Any) -> dict[str, Any]:
    """The options that must change, if the Trainer would choose a card that cannot be used."""
    if accelerator not in ("auto", "gpu", "cuda") or not (reason := devices.why_cuda_fails()):
        return {}
    require(
        accelerator == "auto",
        f"torch cannot use the GPU ({reason}).\n"
        "Install a build of torch that suits it and its driver, or give `trainer.accelerator=cpu`.",
    )
    return {"accelerator": "cpu", "devices": 1}


def new_trainer(arguments: dict[str, Any]) -> Trainer:
    options = arguments | _usable_device(arguments["accelerator"])
    given = options["callbacks"]
    callbacks = list(filter(None, given if isinstance(given, list) else [given]))
    if options["enable_progress_bar"] is not False and not any(isinstance(c, ProgressBar) for c in callbacks):
        callbacks.append(TrainingProgress())
    saves = options["enable_checkpointing"] or any(isinstance(c, Checkpoint) for c in callbacks)
    if options["devices"] == 1 and options["num_nodes"] == 1 and not options["plugins"]:
        options["plugins"] = [LightningEnvironment()]  # the tasks of a job array are not ranks of one fit
    options.update(callbacks=callbacks, enable_checkpointing=saves)
    try:
        trainer = Trainer(**options)
    except (ValueError, TypeError, RuntimeError) as error:  # it does nothing yet but check its arguments
        raise UserError(" ".join(str(error).split())) from error
    require(
        trainer.world_size == 1 or isinstance(trainer.strategy, DDPStrategy),
        "several devices need `trainer.strategy=ddp`",
    )
    trainer.strategy.checkpoint_io = SafeCheckpointIO()
    return trainer


def announce_device(trainer: Trainer, accelerator: Any) -> None:
    if accelerator == "auto":
        devices.announce_fallback()
    count = f" x {trainer.world_size}" if trainer.world_size > 1 else ""
    notice(f"Device: {devices.title(trainer.strategy.root_device)}{count}")
