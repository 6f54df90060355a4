"""Clips as plain waveforms, for a LightningModule from outside the zoo."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, Dataset

from ser_zoo.data.clip import Clip
from ser_zoo.data.inspection import recording_of
from ser_zoo.data.reader import CorpusReader
from ser_zoo.handover import Part

SAMPLE_RATE = 16_000
UNKNOWN_LABEL = -100  # which torch's cross-entropy leaves out


class WaveformBatch(NamedTuple):
    """What a DataModule's loaders yield to a LightningModule of your own.

    Attributes:
        waveforms: Whole mono clips as float32 [clips, samples], padded with zeros to the longest.
        labels: Each clip's place in `data.classes`. A test clip whose label is not among them has -100.
        lengths: Each clip's number of samples, before the padding.
    """

    waveforms: Tensor
    labels: Tensor
    lengths: Tensor


class Waveforms(Dataset[tuple[Tensor, int]]):
    def __init__(self, clips: Sequence[Clip], classes: Sequence[str], sample_rate: int) -> None:
        self.clips, self.sample_rate = clips, sample_rate
        self.numbers = {label: number for number, label in enumerate(classes)}

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        clip = self.clips[index]
        return torch.tensor(recording_of(clip).at(self.sample_rate)), self.numbers.get(
            clip.label, UNKNOWN_LABEL
        )


def _padded(examples: list[tuple[Tensor, int]]) -> WaveformBatch:
    waveforms, labels = zip(*examples, strict=True)
    lengths = torch.tensor(list(map(len, waveforms)))
    return WaveformBatch(pad_sequence(list(waveforms), batch_first=True), torch.tensor(labels), lengths)


def waveform_loader(data: CorpusReader, part: Part) -> DataLoader[Any]:
    clips = Waveforms(data.split.parts()[part], data.classes, data.sample_rate or SAMPLE_RATE)
    return DataLoader(clips, data.batch_size, shuffle=part == "train", collate_fn=_padded)
