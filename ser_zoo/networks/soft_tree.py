"""An LSTM step, a linear layer and a soft decision tree, with the tree's two losses."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, normalize

from ser_zoo.networks.base import Fitted, Network

LEAF_LEAD = 4.0  # each leaf starts with this logit for one class
OUTLIER = 3.0  # in standard deviations


def _bounded(vectors: Tensor) -> Tensor:
    """Thousands of unbounded inputs would saturate the gates within a few of Adam's steps."""
    return (vectors / OUTLIER).clamp(-1, 1)


class LstmStep(nn.Module):
    """An LSTM's first step, where the state is zero: the forget gate and recurrent weights do nothing."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.gates = nn.Linear(inputs, 3 * hidden)
        self.gates.weight.data *= 0.3  # a few hundred examples cannot train the random start away

    def forward(self, vectors: Tensor) -> Tensor:
        admit, candidate, emit = self.gates(vectors).chunk(3, 1)
        return emit.sigmoid() * (admit.sigmoid() * candidate.tanh()).tanh()


def _knockout(depth: int, classes: int) -> tuple[Tensor, Tensor]:
    """A tree's starting point: each node sets classes against each other, and the losers drop out.

    Returns each inner node's contrast between the classes, and each leaf's remaining class, one-hot.
    """
    level, contrasts = [list(range(classes))], []
    for levels_left in range(depth, 0, -1):
        below = []
        for rivals in level:
            needed = max(math.ceil((len(rivals) - 1) / levels_left), len(rivals) - 2 ** (levels_left - 1))
            count = min(needed, len(rivals) // 2)
            left, right, waiting = rivals[:count], rivals[count : 2 * count], rivals[2 * count :]
            contrast = torch.zeros(classes)
            contrast[left], contrast[right] = 1 / max(1, count), -1 / max(1, count)
            contrasts.append(contrast)
            below += [waiting + left, waiting + right]
        level = below
    return torch.stack(contrasts), torch.eye(classes)[[rivals[0] for rivals in level]]


class SoftTree(nn.Module):
    """Nodes are numbered level by level: the children of n are 2n + 1 (left) and 2n + 2."""

    turns: Tensor

    def __init__(self, inputs: int, depth: int, classes: int, beta: float) -> None:
        super().__init__()
        self.depth, self.beta, inner = depth, beta, 2**depth - 1
        self.decisions = nn.Linear(inputs, inner)
        contrasts, winners = _knockout(depth, classes)
        with torch.no_grad():
            self.decisions.weight.copy_(contrasts @ torch.randn(classes, inputs) / inputs**0.5)
            self.decisions.bias.zero_()
        # Adam moves a logit by about its learning rate a step, so leaves that start alike never become sure.
        self.leaves = nn.Parameter(LEAF_LEAD * winners)
        turns = torch.zeros(2 * inner, 2 * inner + 1)  # left turns, then right ones, on the way to each node
        for node in range(1, 2 * inner + 1):
            parent, right = divmod(node - 1, 2)
            turns[:, node] = turns[:, parent]
            turns[parent + right * inner, node] = 1
        self.register_buffer("turns", turns, persistent=False)

    def log_reach(self, features: Tensor, hard: bool = False) -> Tensor:
        """The log-probability of reaching each node. Hard routing takes each likelier turn."""
        with torch.autocast(features.device.type, enabled=False):
            left = self.beta * self.decisions(features.float())
            left = torch.where(left > 0, 1e4, -1e4) if hard else left
            return logsigmoid(torch.cat([left, -left], 1)) @ self.turns

    def log_reach_of_leaves(self, features: Tensor, hard: bool = False) -> Tensor:
        return self.log_reach(features, hard)[:, -len(self.leaves) :]

    def forward(self, features: Tensor, hard: bool = False) -> Tensor:
        """Log-probabilities of the classes: the mixture over leaves."""
        return (self.log_reach_of_leaves(features, hard)[:, :, None] + self.leaves.log_softmax(1)).logsumexp(
            1
        )


def recognition_loss(reach: Tensor, leaves: Tensor, targets: Tensor) -> Tensor:
    """The SER loss: each leaf's cross-entropy, weighted by the probability of reaching it."""
    return -(reach * (targets @ leaves.log_softmax(1).T)).sum(1).mean()


def enhancement_loss(reach: Tensor, features: Tensor) -> Tensor:
    """The SFE loss: the mean distance from a leaf to its sibling, less the mean distance to the others.

    A leaf lies at the reach-weighted mean of the batch's features, scaled to unit length.
    """
    places = normalize(reach.T @ features.float(), dim=1, eps=1e-20)
    distances = ((places[:, None] - places).square().sum(2) + 1e-12).sqrt()
    leaf = torch.arange(len(places), device=places.device)
    to_siblings, cousins = distances[leaf, leaf ^ 1], leaf[:, None] // 2 != leaf // 2
    return to_siblings.mean() - distances[cousins].mean()


class LstmSoftTree(Network):
    def __init__(
        self,
        classes: int,
        inputs: int,
        hidden: int,
        embedding: int,
        depth: int,
        beta: float,
        dropout: float,
        hard: bool,
    ) -> None:
        """With `hidden` 0 there is no LSTM."""
        shape = dict(classes=classes, inputs=inputs, hidden=hidden, embedding=embedding, depth=depth)
        super().__init__(**shape, beta=beta, dropout=dropout, hard=hard)
        self.hard = hard
        self.lstm = nn.Sequential(LstmStep(inputs, hidden), nn.Dropout(dropout)) if hidden else nn.Identity()
        self.linear = nn.Linear(hidden or inputs, embedding)
        self.tree = SoftTree(embedding, depth, classes, beta)
        self.survey = TreeSurvey()

    def representation(self, vectors: Tensor) -> Tensor:  # type: ignore[override]
        return self.linear(self.lstm(_bounded(vectors)))

    def forward(self, vectors: Tensor) -> Tensor:
        return self.tree(self.representation(vectors), self.hard)


class TreeSurvey(Fitted):
    """What `explain` shows of the training windows: where they go in the tree, and a sample for t-SNE."""

    SAMPLE, COMPONENTS = 500, 30
    counts: Tensor  # [nodes, classes], under hard routing
    before: Tensor  # the sample's principal components
    after: Tensor
    targets: Tensor

    def __init__(self) -> None:
        super().__init__("counts", "before", "after", "targets")

    @torch.no_grad()
    def fit(self, network: LstmSoftTree, blocks: Iterable[Tensor], targets: Tensor) -> None:
        sample = torch.linspace(0, len(targets) - 1, min(self.SAMPLE, len(targets))).long()
        routes, sampled, done = [], [], 0
        for vectors in blocks:
            routes.append(
                network.tree.log_reach(network.representation(vectors), hard=True).exp().round().cpu()
            )
            sampled.append(vectors[(sample[(done <= sample) & (sample < done + len(vectors))] - done)])
            done += len(vectors)
        reached, classes = torch.cat(routes), network.tree.leaves.shape[1]
        counts = reached.new_zeros(classes, reached.shape[1]).index_add(0, targets, reached)
        before = _bounded(torch.cat(sampled))
        after = network.lstm(before) if network.arguments["hidden"] else network.representation(before)
        self.store(
            counts=counts.T,
            before=self._principal(before),
            after=self._principal(after),
            targets=targets[sample],
        )

    def _principal(self, vectors: Tensor) -> Tensor:
        centred = (vectors - vectors.mean(0)).cpu().double()
        variances, directions = torch.linalg.eigh(centred @ centred.T)
        return (directions * variances.clamp(min=0).sqrt())[:, -self.COMPONENTS :]
