"""MFCC statistics and an SVM."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from ser_zoo.audio import Framing
from ser_zoo.errors import require
from ser_zoo.frontends import MfccStatistics
from ser_zoo.handover import Part
from ser_zoo.models.base import EmotionModel
from ser_zoo.networks.base import Network
from ser_zoo.networks.estimators.svm import Kernel, Svm, SvmHead


@dataclass(frozen=True)
class SvmSettings:
    """The settings of a support vector machine.

    Args:
        kernel: The SVM's kernel.
        c: The penalty on training errors.
        gamma: The RBF kernel's sharpness, as a multiple of 1 / the number of features.
    """

    kernel: Kernel = "rbf"
    c: float = 3.0
    gamma: float = 0.5

    def __post_init__(self) -> None:
        require(min(self.c, self.gamma) > 0, "`model.svm.c` and `model.svm.gamma` must be above 0")

    def fit(self, head: SvmHead, vectors: Tensor, targets: Tensor, rows: int = 0) -> None:
        head.fit(vectors, targets, self.kernel, self.c, self.gamma, rows)


class MfccSvm(EmotionModel):
    """A one-vs-rest SVM on the mean and SD of MFCCs.

    Args:
        framing: How recordings are cut into windows.
        front_end: The MFCCs' settings.
        svm: The SVM's settings.
    """

    family = "mfcc-svm"
    refits = True

    def __init__(
        self,
        framing: Framing = Framing(),
        front_end: MfccStatistics = MfccStatistics(),
        svm: SvmSettings = SvmSettings(),
    ) -> None:
        super().__init__(framing, [front_end])
        self.svm = svm

    def build_network(self, classes: int) -> Network:
        return Svm(classes)

    def fit_head(self, parts: Sequence[Part]) -> None:
        network = self.recognizer.network
        assert isinstance(network, Svm)
        self.svm.fit(network.head, *self.table(parts), self.refit_windows)
