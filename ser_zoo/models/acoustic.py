"""The eight classifiers of the acoustic feature study."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

from ser_zoo.audio import Framing
from ser_zoo.errors import require
from ser_zoo.frontends import AcousticFeatures, FrontEnd
from ser_zoo.handover import Part
from ser_zoo.models.gradient import GradientModel
from ser_zoo.models.svm import SvmSettings
from ser_zoo.networks.base import Network
from ser_zoo.networks.estimators.svm import Svm
from ser_zoo.networks.estimators.trees import Trees
from ser_zoo.networks.linear import Linear
from ser_zoo.networks.small import AttentiveCnnLstm, Mlp, VectorCnn

Classifier = Literal["logistic", "forest", "svc", "boosting", "mlp", "deep-mlp", "cnn", "cnn-lstm"]
CLASSICAL = ("logistic", "forest", "svc", "boosting")
DROPOUT = 0.3


class Acoustic(GradientModel):
    """A classical or a small neural classifier on one vector of features.

    Args:
        framing: How recordings are cut into windows.
        front_end: Any front end that gives a vector. By default, the study's 41 features.
        classifier: Which of the eight. The training settings apply to the last four.
        svm: The settings of svc.
    """

    family = "acoustic"

    def __init__(
        self,
        framing: Framing = Framing(seconds=30.0),
        front_end: FrontEnd | None = None,
        classifier: Classifier = "logistic",
        svm: SvmSettings = SvmSettings(kernel="linear", c=1.0),
        **training: Any,
    ) -> None:
        super().__init__(framing, [front_end or AcousticFeatures()], **training)
        require(
            classifier in get_args(Classifier), f"`model.classifier` takes {', '.join(get_args(Classifier))}"
        )
        self.classifier = classifier
        self.svm = svm
        self.refits = classifier in CLASSICAL
        self.needs_epochs = self.learns_numbers_and_masks = not self.refits

    def build_network(self, classes: int) -> Network:
        inputs = self.vector_size()
        match self.classifier:
            case "logistic":
                return Linear(classes)
            case "svc":
                return Svm(classes)
            case "forest" | "boosting":
                return Trees(classes, self.classifier)
            case "mlp":
                return Mlp(classes, inputs, [128], DROPOUT)
            case "deep-mlp":
                return Mlp(classes, inputs, [256, 128, 64], DROPOUT)
            case "cnn":
                return VectorCnn(classes, inputs, DROPOUT)
            case "cnn-lstm":
                return AttentiveCnnLstm(classes, inputs)

    def fit_head(self, parts: Sequence[Part]) -> None:
        match network := self.recognizer.network:
            case Linear():
                network.fit_logistic(*self.table(parts))
            case Svm():
                self.svm.fit(network.head, *self.table(parts), self.refit_windows)
            case Trees():
                network.fit(*self.table(parts), self.fit_seed)
