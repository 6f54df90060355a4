"""A small head on the pooled layers of a frozen speech encoder."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor

from ser_zoo.audio import Framing
from ser_zoo.audio.surroundings import Surroundings
from ser_zoo.errors import require
from ser_zoo.frontends import SpeechEncoder
from ser_zoo.handover import Part
from ser_zoo.models.gradient import GradientModel
from ser_zoo.networks.base import Network
from ser_zoo.networks.linear import Linear
from ser_zoo.networks.small import Mlp
from ser_zoo.recognizer.recognizer import Recognizer

RIDGE_BLOCK = 1024  # windows; smaller products would wait for memory


class Encoder(GradientModel):
    """A frozen speech encoder, such as Whisper or w2v-BERT, under a ridge classifier or a small trained head.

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
        require(min(penalty, hidden) > 0, "`model.penalty` and `model.hidden` must be above 0")
        require(0 <= dropout < 1, "`model.dropout` must be from 0 to below 1")
        require(0 <= surroundings <= 20, "`model.surroundings` must be from 0 to 20")
        require(head == "ridge" or not corpus_shares, "`model.corpus_shares` is for `model.head=ridge`")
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

    def hand_over(self, source: Recognizer, new: Recognizer) -> None:
        super().hand_over(source, new)
        if isinstance(source.network, Linear):
            weights, ours = source.network.weights, new.targets
            self.prior = torch.zeros(len(weights), ours.outputs)
            for own, same in ours.shared_outputs(source.targets).items():
                self.prior[:, own] = weights[:, same]

    def fit_head(self, parts: Sequence[Part]) -> None:
        if isinstance(network := self.recognizer.network, Linear):
            blocks = partial(self.windows, parts, augmented=True, size=RIDGE_BLOCK)
            targets = torch.cat([self.supply.examples(part, True).window_targets for part in parts])
            network.fit_ridge(blocks, targets, self._example_weights(parts), self.penalty, self.prior)

    def _example_weights(self, parts: Sequence[Part]) -> Tensor:
        """Each class counts the same, and within it each corpus counts by its share."""
        corpora = [name for part in parts for name in self.supply.examples(part, True).window_corpora]
        sizes = Counter(corpora)
        shares = self.corpus_shares if self.corpus_shares and len(sizes) > 1 else sizes
        require(
            all(shares.get(corpus, 0) > 0 for corpus in sizes),
            f"`model.corpus_shares` needs a share above 0 for each of {', '.join(sizes)}",
        )
        weights = torch.tensor([shares[corpus] / sizes[corpus] for corpus in corpora])
        classes = self.window_classes(parts, augmented=True)
        return weights / classes.bincount(weights)[classes]
