"""The one path from audio to probabilities, for training, evaluation and prediction alike."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ser_zoo import audio
from ser_zoo.audio import Framing, Recording
from ser_zoo.errors import require
from ser_zoo.frontends import FrontEnd
from ser_zoo.networks.base import Network
from ser_zoo.networks.scaler import Scaler

WINDOWS_AT_ONCE = 16  # bounds the features held for a long recording


class Batch(NamedTuple):
    inputs: tuple[Tensor, ...]  # per front end, [windows, ...]
    owners: Tensor  # for each window, its clip's place in `targets`
    targets: Tensor

    def to(self, device: torch.device, **_: Any) -> "Batch":
        return Batch(
            tuple(x.to(device) for x in self.inputs), self.owners.to(device), self.targets.to(device)
        )


@dataclass(frozen=True)
class Prediction:
    label: str
    probabilities: dict[str, float]


@dataclass
class Provenance:
    """Where a model came from. "Trained on" includes the validation clips, which chose things."""

    trained_on: list[str]
    speakers: list[str]  # as corpus/speaker
    audio: list[str]  # fingerprints of the clips
    licence: str
    split: str  # a digest of the training and validation clips
    seed: int
    validation: dict[str, float] = field(default_factory=dict)  # scores before any refit on those clips
    refitted: bool = False  # whether it was then fitted on the validation clips too
    chosen: dict[str, Any] = field(default_factory=dict)  # the settings that a search chose
    score: dict[str, Any] = field(default_factory=dict)  # of a published model: its recipe's uar and protocol


class Recognizer(nn.Module):
    """Framing, front ends, scalers, network and labels."""

    temperature: Tensor

    def __init__(
        self,
        family: str,
        framing: Framing,
        front_ends: Sequence[FrontEnd],
        network: Network,
        labels: Sequence[str],
        provenance: Provenance,
    ) -> None:
        super().__init__()
        self.family = family
        self.framing = framing
        self.front_ends = tuple(front_ends)
        self.scalers = nn.ModuleList(Scaler() for _ in front_ends)
        self.network = network
        self.labels = list(labels)
        self.provenance = provenance
        self.register_buffer("temperature", torch.ones(()))

    def scale(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        return [scaler(x) for scaler, x in zip(self.scalers, inputs, strict=True)]

    def forward(self, *inputs: Tensor) -> Tensor:
        """Each window's class scores, before calibration."""
        return self.network(*self.scale(inputs)).float()

    def pool(self, scores: Tensor, owners: Tensor) -> Tensor:
        """Each clip's probabilities: the mean over its windows."""
        windows = (scores / self.temperature).softmax(1)
        counts = owners.bincount()
        return (
            windows.new_zeros(len(counts), windows.shape[1]).index_add(0, owners, windows) / counts[:, None]
        )

    @torch.no_grad()
    def window_scores(self, batches: Iterable[Batch]) -> tuple[Tensor, Tensor]:
        """The scores of all windows, and the clip that each belongs to."""
        self.eval()
        scores, owners, clips = [], [], 0
        for batch in batches:
            batch = batch.to(self.temperature.device)
            scores.append(self(*batch.inputs))
            owners.append(batch.owners + clips)
            clips += len(batch.targets)
        return torch.cat(scores), torch.cat(owners)

    def probabilities(self, batches: Iterable[Batch]) -> Tensor:
        return self.pool(*self.window_scores(batches)).cpu()

    def features(self, windows: list[audio.Waveform]) -> tuple[Tensor, ...]:
        return tuple(torch.from_numpy(front_end(windows, self.framing)) for front_end in self.front_ends)

    def predict(self, source: Any, sample_rate: float | None = None) -> Prediction:
        """Label a file, or an array of samples at `sample_rate`. Unusable audio raises `AudioError`."""
        if isinstance(source, str | os.PathLike):
            source = audio.read(source)
        elif not isinstance(source, Recording):
            require(sample_rate, "an array needs its sample rate: predict(array, sample_rate=16000)")
            source = audio.from_array(source, sample_rate or 0)
        windows = self.framing.windows(source)
        parts = [
            windows[start : start + WINDOWS_AT_ONCE] for start in range(0, len(windows), WINDOWS_AT_ONCE)
        ]
        # No part counts as a clip of its own, so every window belongs to clip 0.
        batches = (
            Batch(self.features(part), torch.zeros(len(part)).long(), torch.empty(0)) for part in parts
        )
        probabilities = self.probabilities(batches)[0]
        label = self.labels[int(probabilities.argmax())]
        return Prediction(label, dict(zip(self.labels, probabilities.tolist(), strict=True)))
