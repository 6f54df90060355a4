"""DDE: variational modes and harmonic-percussive images, through two VGG16 trunks and gated fusion."""

from typing import Any, Literal

from ser_zoo.audio import Framing
from ser_zoo.audio.augmentation import PitchShift, WhiteNoise
from ser_zoo.errors import require
from ser_zoo.frontends import FrozenVgg, HarmonicPercussiveImage, ModeImage
from ser_zoo.models.gradient import GradientModel
from ser_zoo.networks.base import Network
from ser_zoo.networks.fusion import Fusion, GatedFusion
from ser_zoo.networks.vgg import VggTrunk


class Dde(GradientModel):
    """Dual decomposition with gated fusion.

    Args:
        framing: How recordings are cut into windows.
        vmd: The settings of the branch of variational modes.
        hpss: The settings of the harmonic-percussive branch.
        branches: Both branches, or either one alone.
        fusion: Gate and add the branches, or concatenate them.
        pool: Each trunk's output is max-pooled to pool x pool x 512 values.
        frozen: Keep the ImageNet trunks as they are and cache their outputs, which suits a CPU.
        augment: Also train on each clip two semitones up, and with noise at 0.5% of its peak.
    """

    family = "dde"

    def __init__(
        self,
        framing: Framing = Framing(seconds=4.0),
        vmd: ModeImage = ModeImage(),
        hpss: HarmonicPercussiveImage = HarmonicPercussiveImage(),
        branches: Literal["both", "vmd", "hpss"] = "both",
        fusion: Fusion = "gated",
        pool: int = 2,
        frozen: bool = False,
        augment: bool = True,
        **training: Any,
    ) -> None:
        require(1 <= pool <= 4, "`model.pool` must be from 1 to 4")
        images = [image for name, image in (("vmd", vmd), ("hpss", hpss)) if branches in (name, "both")]
        super().__init__(
            framing, [FrozenVgg(image, pool) if frozen else image for image in images], **training
        )
        self.fusion = fusion
        self.pool = pool
        self.frozen = frozen
        self.augmentations = (PitchShift(2.0), WhiteNoise(0.005)) if augment else ()

    def build_network(self, classes: int) -> Network:
        network = GatedFusion(classes, len(self.front_ends), self.fusion, self.pool, trunks=not self.frozen)
        for trunk in network.trunks:
            if isinstance(trunk, VggTrunk):
                trunk.load_pretrained()
        return network
