"""Frequency warping, SpecAugment, mixup and focal loss."""

import torch
from torch import Tensor
from torchaudio.functional import mask_along_axis_iid


def warp_frequencies(spectrograms: Tensor, limit: float) -> Tensor:
    """Stretch or squeeze each example's Mel axis by up to `limit`, as another vocal tract would."""
    count, mels, _ = spectrograms.shape
    device = spectrograms.device
    factors = 1 + limit * (2 * torch.rand(count, 1, device=device) - 1)
    sources = (torch.arange(mels, device=device) * factors).clamp(max=mels - 1)
    rows = (sources.long() + mels * torch.arange(count, device=device)[:, None]).flatten()
    bands = spectrograms.flatten(0, 1)
    below, above = bands.index_select(0, rows), bands.index_select(0, rows + (sources.frac() > 0).flatten())
    return below.lerp_(above, sources.frac().view(-1, 1).to(bands)).view_as(spectrograms)


def spec_augment(spectrograms: Tensor, bands: int, frames: int) -> Tensor:
    """Blank up to `bands` rows and `frames` columns of each [mels, time] example, each in its own place."""
    masked = mask_along_axis_iid(spectrograms, min(bands, spectrograms.shape[1] // 2), 0.0, axis=1)
    return mask_along_axis_iid(masked, min(frames, spectrograms.shape[2] // 2), 0.0, axis=2)


def mixup(inputs: Tensor, targets: Tensor, alpha: float) -> tuple[Tensor, Tensor]:
    """Blend each example, and its soft target, with its neighbour in the shuffled batch."""
    share = torch.distributions.Beta(alpha, alpha).sample((len(inputs),)).to(inputs)

    def blend(values: Tensor) -> Tensor:
        return torch.lerp(values.roll(1, 0), values, share.view(-1, *[1] * (values.ndim - 1)).to(values))

    return blend(inputs), blend(targets)


def focal_loss(logits: Tensor, targets: Tensor, gamma: float, weights: Tensor | None = None) -> Tensor:
    """Focal loss for soft targets [batch, classes]. With gamma 0 it is cross-entropy."""
    log_p = logits.float().log_softmax(1)
    # Below gamma 1 the power's gradient is infinite at 0.
    losses = -targets * (1 - log_p.exp()).clamp(min=1e-7) ** gamma * log_p
    return (losses if weights is None else losses * weights).sum(1).mean()
