"""openSMILE's feature sets."""

import weakref
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Literal

import numpy as np

from ser_zoo.audio import Framing, Waveform
from ser_zoo.extras import check_installed, optional
from ser_zoo.frontends.base import Features, FrontEnd
from ser_zoo.parallel import once

HEADROOM = 0.25  # the peaks of a levelled window can pass 1, where openSMILE's 16-bit samples wrap round
LEAST_SECONDS = 0.15  # anything shorter gives NaN
CLIPS_PER_ENGINE = 200  # it keeps a little from each
INCLUDES = {
    "source": "standard_external_wave_input",
    "sink": "standard_external_data_output_single",
    "bufferModeRbConf": "BufferModeRb",
    "frameModeFunctionalsConf": "FrameModeFunctionals",
}


class _Engine:
    """openSMILE's `Smile` sets a new engine up for every clip. Resetting one takes a tenth less time."""

    def __init__(self, feature_set: str, sample_rate: int) -> None:
        opensmile = optional("opensmile")
        configs = Path(opensmile.__file__).parent / "core/config"
        stem = configs / opensmile.FeatureSet[feature_set].value
        options: dict[str, object] = {
            name: configs / f"shared/{file}.conf.inc" for name, file in INCLUDES.items()
        }
        options |= {"sampleRate": sample_rate, "nBits": 16}
        config = str(Path(__file__).with_suffix(".conf"))
        if "ComParE" in stem.name and config.isascii():  # openSMILE can open no other path
            options |= {
                "descriptors": f"{stem}_core.lld.conf.inc",
                "statistics": f"{stem}_core.func.conf.inc",
            }
        else:
            config = f"{stem}.conf"
        self.smile, self.clips = optional("opensmile.core.lib").OpenSMILE(), 0
        self.smile.initialize(config, options)
        weakref.finalize(self, self.smile.free)

    def extract(self, samples: Waveform) -> Features:
        rows: list[Features] = []
        self.smile.external_sink_set_callback_ex("extsink", lambda row, _: rows.append(row.copy()))
        self.smile.external_audio_source_write_data("extsource", (samples * 2**15).astype(np.int16).tobytes())
        self.smile.external_audio_source_set_eoi("extsource")
        self.smile.run()
        self.smile.reset()
        self.clips += 1
        return rows.pop().ravel()


@once
def _idle_engines(feature_set: str, sample_rate: int) -> SimpleQueue[_Engine]:
    return SimpleQueue()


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
        idle = _idle_engines(self.feature_set, framing.sample_rate)
        try:
            engine = idle.get_nowait()
        except Empty:
            engine = _Engine(self.feature_set, framing.sample_rate)
        features = engine.extract(samples)
        if engine.clips < CLIPS_PER_ENGINE:
            idle.put(engine)
        return features
