"""A small head on the pooled layers of a frozen speech encoder."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor

from ser_zoo.audio import Framing
from ser_zoo.audio.surroundings import Surroundings
from ser_zoo.errors import require
from ser_zoo.frontends import SpeechEncoder
from ser_zoo.labels import counterparts
from ser_zoo.models.gradient import GradientModel
from ser_zoo.networks.base import Network
from ser_zoo.networks.linear import Linear
from ser_zoo.networks.small import Mlp
from ser_zoo.recognizer.recognizer import Recognizer

RIDGE_BLOCK = 1024  # windows; smaller products would wait for memory


class Encoder(GradientModel):
    """Whisper, wav2vec2, HuBERT or WavLM, frozen, under a ridge classifier or a small trained head.

    Args:
        framing: How recordings are cut into windows.
        encoder: The hub model, and the layers to read.
        second_encoder: Another, whose features join the first's.
        head: Closed-form ridge, or one trained hidden layer. The training settings apply to the second.
        penalty: The ridge penalty, per feature.
        corpus_shares: For ridge on pooled corpora, the share of the loss that each gets, such as
            {emodb: 1, cremad: 1}. By default, every clip counts the same.
        hidden: The trained head's units.
        dropout: Dropout on the trained head's features and units.
        surroundings: Also train on this many copies of each clip with generated rooms, noise and codecs.
    """

    family = "encoder"

    def __init__(
        self,
        framing: Framing = Framing(seconds=8.0),
        encoder: SpeechEncoder = SpeechEncoder(),
        second_encoder: SpeechEncoder | None = None,
        head: Literal["ridge", "mlp"] = "ridge",
        penalty: float = 1.0,
        corpus_shares: dict[str, float] | None = None,
        hidden: int = 128,
        dropout: float = 0.3,
        surroundings: int = 0,
        **training: Any,
    ) -> None:
        super().__init__(framing, [encoder, *filter(None, [second_encoder])], **training)
        require(min(penalty, hidden) > 0, "--model.penalty and --model.hidden must be above 0")
        require(0 <= dropout < 1, "--model.dropout must be from 0 to below 1")
        require(0 <= surroundings <= 20, "--model.surroundings must be from 0 to 20")
        require(head == "ridge" or not corpus_shares, "--model.corpus_shares is for --model.head ridge")
        self.penalty = penalty
        self.corpus_shares = corpus_shares
        self.hidden = hidden
        self.dropout = dropout
        self.augmentations = [Surroundings(copy) for copy in range(surroundings)]
        self.refits = head == "ridge"
        self.needs_epochs = not self.refits
        self.prior: Tensor | None = None

    def build_network(self, classes: int) -> Network:
        if self.needs_epochs:
            return Mlp(classes, self.vector_size(), [self.hidden], self.dropout, self.dropout)
        return Linear(classes)

    def start_from(self, source: Recognizer) -> None:
        super().start_from(source)
        if isinstance(source.network, Linear):
            columns = dict(zip(source.labels, source.network.weights.T, strict=True))
            known = {own: columns[other] for own, other in counterparts(self.labels, source.labels).items()}
            unknown = torch.zeros(len(source.network.weights))
            self.prior = torch.stack([known.get(label, unknown) for label in self.labels], 1).cpu()

    def fit_head(self, parts: Sequence[str]) -> None:
        if isinstance(network := self.recognizer.network, Linear):
            blocks = self.windows(parts, augmented=True, size=RIDGE_BLOCK)
            targets = self.window_targets(parts, augmented=True)
            network.fit_ridge(blocks, targets, self._emphasis(parts), self.penalty, self.prior)

    def _emphasis(self, parts: Sequence[str]) -> Tensor:
        sets = [self.data.features(part, augmented=True) for part in parts]
        corpora = [features.clips[clip].corpus for features in sets for clip in features.owners]
        sizes = Counter(corpora)
        shares = self.corpus_shares if self.corpus_shares and len(sizes) > 1 else sizes
        require(
            all(shares.get(corpus, 0) > 0 for corpus in sizes),
            f"--model.corpus_shares needs a share above 0 for each of {', '.join(sizes)}",
        )
        return torch.tensor([shares[corpus] / sizes[corpus] for corpus in corpora])
