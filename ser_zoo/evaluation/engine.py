"""Lightning's logs, warnings and errors, as a user of ser-zoo should meet them."""

import logging
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.utilities.exceptions import SIGTERMException

from ser_zoo.errors import UserError

# Lightning's advice on things that are deliberate here.
EXPECTED_WARNINGS = (
    ".*does not have many workers",
    ".*configure_optimizers. returned .None",
    ".*smaller than the logging interval",
    "Checkpoint directory .* exists",
    ".*isinstance.treespec, LeafSpec",
    ".*when logging on epoch level in distributed setting",
    ".*was called before the .*update.* method",
    "Grad strides do not match bucket view strides",
    "The `srun` command is available",
)


@contextmanager
def lightning_tamed() -> Iterator[None]:
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        for message in EXPECTED_WARNINGS:
            warnings.filterwarnings("ignore", message)
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise UserError("the GPU is out of memory; lower --data.batch_size") from error
        except (MisconfigurationException, ValueError, RuntimeError) as error:
            # These two libraries check their own options. An error from anywhere else is a fault of ours.
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            if not frame.f_globals.get("__name__", "").startswith(("lightning.", "torch.optim")):
                raise
            raise UserError(" ".join(str(error).split())) from error
        except SIGTERMException:
            raise SystemExit(143) from None  # Lightning's own exit would report success
