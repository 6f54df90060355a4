"""VGG16-optiVMD: a frozen VGG16 on a feature image's strongest variational mode."""

from collections.abc import Sequence
from typing import Any

from ser_zoo.audio import Framing
from ser_zoo.errors import require
from ser_zoo.frontends import FeatureImage, FrozenVgg
from ser_zoo.handover import Part
from ser_zoo.models.gradient import GradientModel
from ser_zoo.networks.base import Network
from ser_zoo.networks.estimators.svm import Svm
from ser_zoo.networks.vgg import CHANNELS, VggHead

PROBE_PENALTY = 1e-3


class VggOptiVmd(GradientModel):
    """Dense layers on a frozen VGG16. The recipe's grid searches for K and alpha.

    Args:
        framing: How recordings are cut into windows.
        image: The feature maps, and VMD's settings.
        layers: The sizes of the head's hidden layers.
        smote: Add blends of the training clips' trunk outputs until all classes are equally large.
        probe: Fit a linear SVM in place of the head. It takes a second, and so ranks a search's candidates.
    """

    family = "vgg-optivmd"

    def __init__(
        self,
        framing: Framing = Framing(sample_rate=88_200, seconds=2.9),
        image: FeatureImage = FeatureImage(),
        layers: tuple[int, ...] = (4096, 2048, 1024, 512, 256, 128),
        smote: bool = True,
        probe: bool = False,
        **training: Any,
    ) -> None:
        require(all(size > 0 for size in layers), "`model.layers` must be above 0")
        trunk = FrozenVgg(image)
        super().__init__(framing, [trunk], **training)
        self.inputs = CHANNELS * trunk.pool**2
        self.layers = list(layers)
        self.smote = smote and not probe
        self.needs_epochs = self.learns_numbers_and_masks = not probe

    def build_network(self, classes: int) -> Network:
        return VggHead(classes, self.inputs, self.layers) if self.needs_epochs else Svm(classes)

    def fit_head(self, parts: Sequence[Part]) -> None:
        if isinstance(network := self.recognizer.network, Svm):
            network.head.fit(*self.table(parts), "linear", PROBE_PENALTY, 1, primal=True)
