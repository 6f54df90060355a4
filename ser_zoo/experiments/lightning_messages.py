"""Lightning's logs, warnings and errors, as a user of ser-zoo should meet them."""

import logging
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
    "Be aware that when using `ckpt_path`",
    ".*smaller than the logging interval",
    "Checkpoint directory .* exists",
    ".*isinstance.treespec, LeafSpec",
    ".*when logging on epoch level in distributed setting",
    ".*was called before the .*update.* method",
    "Grad strides do not match bucket view strides",
    "The `srun` command is available",
)
# How Lightning's messages begin for the settings that it can check only once a fit has started.
LATE_CHECKS = ("Early stopping conditioned on", "`val_check_interval`", " `val_check_interval`")


@contextmanager
def plain_lightning_messages() -> Iterator[None]:
    levels = {
        logger: logger.level for logger in map(logging.getLogger, ("lightning.pytorch", "lightning.fabric"))
    }
    for logger in levels:
        logger.setLevel(logging.WARNING)
    with warnings.catch_warnings():
        for message in EXPECTED_WARNINGS:
            warnings.filterwarnings("ignore", message)
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise UserError("the GPU is out of memory; lower `data.batch_size`") from error
        except (MisconfigurationException, RuntimeError, ValueError) as error:
            if not isinstance(error, MisconfigurationException) and not str(error).startswith(LATE_CHECKS):
                raise
            raise UserError(" ".join(str(error).split())) from error
        except SIGTERMException:
            raise SystemExit(143) from None  # Lightning's own exit would report success
        finally:
            for logger, level in levels.items():
                logger.setLevel(level)
