"""The log-Mel CNN."""

from typing import Any

from torch import Tensor, nn

from ser_zoo.audio import Framing
from ser_zoo.errors import require
from ser_zoo.frontends import LogMel
from ser_zoo.models.gradient import GradientModel
from ser_zoo.networks import regularisation
from ser_zoo.networks.base import Network
from ser_zoo.networks.cnn import LogMelCnn


class Cnn(GradientModel):
    """A compact CNN on standardised log-Mel spectrograms.

    Args:
        framing: How recordings are cut into windows.
        front_end: The spectrogram's settings.
        channels: Channels of the 2D convolutions, each of which halves both axes.
        width: Channels of the two 1D convolutions.
        embedding: Size of the penultimate layer.
        dropout: Dropout before each linear layer.
        epoch_windows: An epoch passes over a small corpus up to four times, to see about this many windows.
        warp: Stretch each example's Mel axis by up to this share, to imitate other voices; 0 turns it off.
        spec_augment: Blank a random band and a random stretch of time in each example.
        mask_bands: The widest blanked band, in Mel bands.
        mask_frames: The longest blanked stretch, in frames.
        mixup: Blend pairs of examples.
        mixup_alpha: The blend's share is drawn from Beta(alpha, alpha).
        focal_loss: Use focal loss in place of cross-entropy.
        focal_gamma: How strongly focal loss discounts easy examples.
    """

    family = "cnn"

    def __init__(
        self,
        framing: Framing = Framing(),
        front_end: LogMel = LogMel(),
        channels: tuple[int, ...] = (16, 32, 32),
        width: int = 96,
        embedding: int = 128,
        dropout: float = 0.2,
        epoch_windows: int = 1000,
        warp: float = 0.15,
        spec_augment: bool = True,
        mask_bands: int = 8,
        mask_frames: int = 15,
        mixup: bool = True,
        mixup_alpha: float = 0.1,
        focal_loss: bool = True,
        focal_gamma: float = 1.0,
        **training: Any,
    ) -> None:
        super().__init__(framing, [front_end], **training)
        require(min(*channels, width, embedding) > 0, "`model.channels`, width and embedding must be above 0")
        require(
            0 <= dropout < 1 and 0 <= warp < 1, "`model.dropout` and `model.warp` must be from 0 to below 1"
        )
        require(
            mixup_alpha > 0, "`model.mixup_alpha` must be above 0; to turn it off, use `model.mixup=false`"
        )
        self.shape = dict(
            mels=front_end.mels, channels=list(channels), width=width, embedding=embedding, dropout=dropout
        )
        self.epoch_windows = epoch_windows
        self.warp = warp
        self.masks = (mask_bands, mask_frames) if spec_augment else None
        self.mixup_alpha = mixup_alpha if mixup else 0
        self.focal_gamma = focal_gamma if focal_loss else 0

    def build_network(self, classes: int) -> Network:
        return LogMelCnn(classes, **self.shape)  # type: ignore[arg-type]

    @property
    def convolutions(self) -> nn.Module:
        return self.recognizer.network

    def loss(self, inputs: list[Tensor], targets: Tensor) -> Tensor:
        spectrograms, spec = inputs[0], self.recognizer.targets
        if self.warp:
            spectrograms = regularisation.warp_frequencies(spectrograms, self.warp)
        if self.masks:
            spectrograms = regularisation.spec_augment(spectrograms, *self.masks)
        if self.mixup_alpha:
            spectrograms, share = regularisation.mixup(spectrograms, self.mixup_alpha)
            targets = spec.blended(targets.roll(1, 0), targets, share)
        return spec.loss(self.convolutions(spectrograms), targets, self.class_weights, self.focal_gamma)
