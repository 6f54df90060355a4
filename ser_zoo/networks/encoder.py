"""A frozen speech encoder, with each layer's output summarised over time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from ser_zoo import hub
from ser_zoo.errors import require
from ser_zoo.networks.conformer import ConformerEncoder
from ser_zoo.networks.pretrained import transformers_model
from ser_zoo.networks.whisper import WhisperEncoder

WAV2VEC2_STYLE = ("wav2vec2", "hubert", "wavlm")


class Wav2Vec2Encoder(nn.Module):
    """The lower layers of wav2vec2, HuBERT or WavLM. Clips run singly: padding would change them."""

    def __init__(self, repository: str, revision: str, depth: int) -> None:
        super().__init__()
        self.model: Any = transformers_model("AutoModel", repository, revision, num_hidden_layers=depth)
        self.normalises = hub.settings(repository, revision, "preprocessor_config.json").get("do_normalize")
        if self.model.config.do_stable_layer_norm:
            self.model.encoder.layer_norm = nn.Identity()  # it belongs after the layers that were left out

    def _layers(self, waveform: Tensor) -> list[tuple[Tensor]]:
        if self.normalises:
            waveform = _standardised(waveform)
        layers = self.model(waveform[None], output_hidden_states=True).hidden_states[1:]
        return [(states[0],) for states in layers]

    def forward(self, waveforms: Sequence[Tensor]) -> Iterator[Iterable[tuple[Tensor, ...]]]:
        return zip(*map(self._layers, waveforms), strict=True)


class PooledEncoder(nn.Module):
    """The mean and SD over time of each layer-normalised output, from `first_layer` to `last_layer`."""

    def __init__(
        self,
        repository: str,
        revision: str,
        first_layer: int,
        last_layer: int,
        neurons: bool,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        """`dtype` is that of w2v-BERT's matrix products."""
        super().__init__()
        config = hub.settings(repository, revision)
        kind = config.get("model_type")
        depth = config.get("encoder_layers") or config.get("num_hidden_layers")
        require(
            kind in ("whisper", "wav2vec2-bert", *WAV2VEC2_STYLE),
            f"{repository} is a {kind} model, and not Whisper, w2v-BERT, wav2vec2, HuBERT or WavLM",
        )
        require(
            last_layer <= (depth or 0), f"last_layer is {last_layer}, but {repository} has {depth} layers"
        )
        require(kind == "whisper" or not neurons, "neurons are read from Whisper models only")
        self.neurons = neurons
        self.skipped = first_layer - 1
        self.trunk: WhisperEncoder | ConformerEncoder | Wav2Vec2Encoder
        if kind == "whisper":
            self.trunk = WhisperEncoder(config, hub.weights_file(repository, revision), last_layer)
        elif kind == "wav2vec2-bert":
            self.trunk = ConformerEncoder(config, hub.weights_file(repository, revision), last_layer, dtype)
        else:
            self.trunk = Wav2Vec2Encoder(repository, revision, last_layer)

    def forward(self, *waveforms: Tensor) -> Tensor:
        layers = islice(self.trunk(waveforms), self.skipped, None)
        return torch.cat([torch.stack([self._pool(*clip) for clip in clips]) for clips in layers], 1)

    def _pool(self, frames: Tensor, neurons: Tensor | None = None) -> Tensor:
        frames = layer_norm(frames, frames.shape[1:])
        mean = frames.mean(0)
        pooled = [mean, (frames - mean).square().mean(0).sqrt()]
        return torch.cat([*pooled, neurons.mean(0)] if self.neurons and neurons is not None else pooled)


def _standardised(waveform: Tensor) -> Tensor:
    centred = waveform - waveform.mean(0)
    return centred / (centred.square().mean(0) + 1e-7).sqrt()
