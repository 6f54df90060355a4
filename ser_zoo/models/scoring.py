"""A recognizer's scores on batches of features: while it trains, and to calibrate it."""

import numpy as np
import torch
from torch import Tensor, nn
from torchmetrics import CatMetric

from ser_zoo.errors import require
from ser_zoo.handover import Batch, Examples
from ser_zoo.inference.averaging import mean_by_group
from ser_zoo.recognizer.recognizer import Recognizer
from ser_zoo.recognizer.targets import TargetSpec

DIVERGED = "training diverged; lower `model.learning_rate`"


@torch.no_grad()
def clip_outputs(recognizer: Recognizer, batch: Batch) -> Tensor:
    if not len(batch.classes):  # this process's share of a batch
        return batch.targets
    windows = recognizer.outputs(batch.inputs).cpu().numpy()
    clips = mean_by_group(windows, batch.clip_of_window.cpu().numpy())
    return torch.from_numpy(clips).float().to(recognizer.device)


class ClipScores(nn.Module):
    """Gathers an epoch's outputs from every process, so that each clip counts once."""

    def __init__(self) -> None:
        super().__init__()
        self.rows = CatMetric(nan_strategy="disable")

    def add(self, outputs: Tensor, batch: Batch) -> None:
        require(outputs.isfinite().all(), DIVERGED)
        self.rows.update(torch.column_stack([outputs, batch.targets, batch.classes]).flatten())

    def collect(self, spec: TargetSpec) -> dict[str, float]:
        rows = self.rows.compute().cpu().numpy().reshape(-1, 2 * spec.outputs + 1)
        self.rows.reset()
        outputs, targets = np.hsplit(rows[:, :-1], 2)
        return spec.scores(outputs, targets, rows[:, -1].astype(int))


@torch.no_grad()
def calibrate(recognizer: Recognizer, validation: Examples) -> dict[str, float]:
    """Set the temperature, and return the scores that it gives."""
    # As lists: small tensors kept between large batches would pin the memory that those free.
    rows, clip_of_window, clips = [], [], 0
    for batch in validation.batches():
        rows += recognizer(*batch.to(recognizer.device).inputs).cpu().tolist()
        clip_of_window += (batch.clip_of_window + clips).tolist()
        clips += len(batch.classes)
    spec, scores, targets = recognizer.targets, torch.tensor(rows), validation.targets.numpy()
    require(not scores.isnan().any() and scores.amax(1).isfinite().all(), DIVERGED)
    temperature = spec.best_temperature(scores, np.array(clip_of_window), targets)
    recognizer.temperature.fill_(temperature)
    outputs = mean_by_group(spec.calibrated(scores, temperature).numpy(), clip_of_window)
    return spec.scores(outputs, targets, validation.classes.numpy())
