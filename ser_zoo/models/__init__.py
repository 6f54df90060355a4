"""One thin LightningModule per family."""

from ser_zoo.models.base import EmotionModel
from ser_zoo.models.cnn import Cnn
from ser_zoo.models.dde import Dde
from ser_zoo.models.hybrid import Hybrid
from ser_zoo.models.svm import MfccSvm
from ser_zoo.models.vgg_optivmd import VggOptiVmd

__all__ = ["Cnn", "Dde", "EmotionModel", "Hybrid", "MfccSvm", "VggOptiVmd"]
