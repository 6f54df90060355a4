"""openSMILE's feature sets."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ser_zoo.audio import Framing, Waveform
from ser_zoo.extras import check_installed, optional
from ser_zoo.frontends.base import Features, FrontEnd
from ser_zoo.parallel import once

HEADROOM = 0.25  # the peaks of a levelled window can pass 1, where openSMILE's 16-bit samples wrap round
LEAST_SECONDS = 0.15  # anything shorter gives NaN


@once
def _extractor(feature_set: str) -> Any:
    opensmile = optional("opensmile")
    plain, config = (
        opensmile.Smile(opensmile.FeatureSet[feature_set]),
        str(Path(__file__).with_suffix(".conf")),
    )
    if not config.isascii():  # openSMILE cannot open it
        return plain
    return opensmile.Smile(config, "unnamed", options={"original": plain.config_path})


@dataclass(frozen=True)
class OpenSmile(FrontEnd):
    """Statistics over a window of openSMILE's low-level descriptors.

    Args:
        feature_set: IS13 and ComParE_2016 have 6,373 values, and eGeMAPSv02 has 88.
    """

    libraries = ("opensmile",)
    licence = "non-commercial use only (openSMILE)"

    feature_set: Literal["IS13", "ComParE_2016", "eGeMAPSv02"] = "IS13"

    def check(self, framing: Framing) -> None:
        check_installed("opensmile")

    def extract(self, window: Waveform, framing: Framing) -> Features:
        samples = np.clip(window * np.float32(HEADROOM if framing.level else 1), -1, 1 - 2**-15)
        samples = np.pad(samples, (0, max(0, round(LEAST_SECONDS * framing.sample_rate) - len(samples))))
        return _extractor(self.feature_set)(samples, framing.sample_rate).ravel()
