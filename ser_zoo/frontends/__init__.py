"""Deterministic, unfitted functions from a window of audio to features."""

from ser_zoo.frontends.base import FrontEnd
from ser_zoo.frontends.decompositions import HarmonicPercussiveImage, ModeImage
from ser_zoo.frontends.feature_image import FeatureImage
from ser_zoo.frontends.frozen_vgg import FrozenVgg
from ser_zoo.frontends.spectral import LogMel, MfccStatistics

__all__ = [
    "FeatureImage",
    "FrontEnd",
    "FrozenVgg",
    "HarmonicPercussiveImage",
    "LogMel",
    "MfccStatistics",
    "ModeImage",
]
