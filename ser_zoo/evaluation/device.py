"""Which device a run uses."""

import os
import warnings
from functools import cache
from typing import Any

import torch
from lightning import Trainer

from ser_zoo.errors import require
from ser_zoo.progress import notice


@cache
def _why_cuda_fails() -> str:
    """Lightning counts a card even if this build of torch, or the driver, cannot run anything on it."""
    with warnings.catch_warnings(action="ignore"):
        if not (cards := torch.cuda.device_count()):
            return ""
        try:
            ones = torch.ones(1, 1, 4, device=f"cuda:{int(os.environ.get('LOCAL_RANK', 0)) % cards}")
            torch.nn.functional.conv1d(ones, ones).sum().item()
        except (RuntimeError, AssertionError) as error:
            return (str(error).splitlines() or [type(error).__name__])[0]
    return ""


def usable_device(accelerator: Any) -> dict[str, Any]:
    """The trainer's options that must change, if it would choose a card that cannot be used."""
    if accelerator not in ("auto", "gpu", "cuda") or not (reason := _why_cuda_fails()):
        return {}
    require(
        accelerator == "auto",
        f"torch cannot use the GPU ({reason}).\n"
        "Install a build of torch that suits it and its driver, or give --trainer.accelerator cpu.",
    )
    return {"accelerator": "cpu", "devices": 1}


def announce_device(trainer: Trainer, accelerator: Any) -> None:
    device = trainer.strategy.root_device
    if usable_device(accelerator):
        notice(f"torch cannot use the GPU ({_why_cuda_fails()}), so this runs on the CPU")
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type.upper()
    notice(f"Device: {name}" + (f" x {trainer.world_size}" if trainer.world_size > 1 else ""))
