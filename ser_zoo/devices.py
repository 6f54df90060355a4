"""Which device a model runs on."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from ser_zoo.errors import UserError, require
from ser_zoo.progress import notice

CPU = torch.device("cpu")
_cuda_precision = threading.RLock()


def _why_it_fails(device: torch.device | str) -> str:
    """A card is counted even if this build of torch, or the driver, cannot run anything on it."""
    with warnings.catch_warnings(action="ignore"):
        try:
            ones = torch.ones(1, 1, 4, device=device)
            torch.nn.functional.conv1d(ones, ones).sum().item()
        except (RuntimeError, AssertionError, ImportError) as error:
            return (str(error).splitlines() or [type(error).__name__])[0].partition(". ")[0]
    return ""


@cache
def why_cuda_fails() -> str:
    """Empty if it works, or if there is no card."""
    with warnings.catch_warnings(action="ignore"):
        cards = torch.cuda.device_count()
    return _why_it_fails(f"cuda:{int(os.environ.get('LOCAL_RANK', 0)) % cards}") if cards else ""


def announce_fallback() -> None:
    if reason := why_cuda_fails():
        notice(f"torch cannot use the GPU ({reason}), so this runs on the CPU")


def choose(name: str | torch.device) -> torch.device:
    """A device that works: the one that is named, or for "auto" a GPU if there is one."""
    if name == "auto":
        announce_fallback()
        has_cuda = not why_cuda_fails() and torch.cuda.is_available()
        name = "cuda" if has_cuda else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        device = torch.device("cuda" if name == "gpu" else name)
    except RuntimeError as error:
        raise UserError(f"`device` takes cpu, cuda, cuda:N, mps or auto, not {name}") from error
    if device.type == "cpu":
        return CPU
    reason = _why_it_fails(device)
    require(not reason, f"torch cannot use the device {name} ({reason}); set `device` to cpu")
    return torch.empty(0, device=device).device  # with its number, as a tensor's device has it


def title(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type.upper()


@contextmanager
def exact_inference(device: torch.device) -> Iterator[None]:
    """Without gradients, and in true float32: a GPU then gives the features and scores that a CPU gives."""
    with torch.no_grad():
        if device.type != "cuda":
            yield
            return
        # The flag belongs to the whole process.
        with _cuda_precision, torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            yield
