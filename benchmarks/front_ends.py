"""Each complete image front end, from file to image, beside the same steps done with librosa and vmdpy."""

import time
from collections.abc import Callable
from pathlib import Path

import librosa
import numpy as np
from scipy.ndimage import zoom
from vmdpy import VMD

from ser_zoo.audio import Framing, read
from ser_zoo.data import EmoDB
from ser_zoo.frontends import FeatureImage, HarmonicPercussiveImage, ModeImage

CLIPS = 6


def speech(path: Path, rate: int, seconds: float) -> np.ndarray:
    samples = librosa.effects.trim(librosa.load(path, sr=rate)[0], top_db=35)[0][: round(rate * seconds)]
    return 0.1 * (samples - samples.mean()) / samples.std()


def log_mel(magnitudes: np.ndarray) -> np.ndarray:
    power = librosa.feature.melspectrogram(S=magnitudes**2, sr=16_000)
    return librosa.util.fix_length(1 + librosa.power_to_db(power, ref=np.max) / 80, size=128)


def reference_dde(path: Path) -> list[np.ndarray]:
    samples = speech(path, 16_000, 4)
    modes = VMD(samples, 1000, 0, 3, False, 1, 1e-7)[0]
    parts = log_mel(np.stack(librosa.decompose.hpss(np.abs(librosa.stft(samples)), margin=1.2)))
    return [log_mel(np.abs(librosa.stft(modes))), np.stack([*parts, parts.mean(axis=0)])]


def unit_range(values: np.ndarray, clipped: float = 1) -> np.ndarray:
    return np.interp(values, np.percentile(values, [clipped, 100 - clipped]), [0, 1])


def reference_optivmd(path: Path) -> np.ndarray:
    rate = 88_200
    samples = librosa.util.fix_length(speech(path, rate, 2.9), size=round(rate * 2.9))
    power = np.abs(librosa.stft(samples, hop_length=256)) ** 2
    mel = librosa.power_to_db(librosa.feature.melspectrogram(S=power, sr=rate))
    maps = (
        mel,
        librosa.feature.mfcc(S=mel, n_mfcc=40),
        librosa.feature.chroma_stft(S=power, sr=rate, tuning=0),
    )
    resized = [zoom(values, np.divide(128, values.shape), order=1) for values in maps]
    image = np.stack(list(map(unit_range, resized, (1, 5, 1))), axis=-1)
    return unit_range(max(VMD(image.ravel(), 2000, 0, 6, False, 1, 1e-9)[0], key=np.var).reshape(image.shape))


def ours(framing: Framing, *front_ends: Callable) -> Callable[[Path], object]:
    def extract(path: Path) -> object:
        windows = framing.windows(read(path))
        return [front_end(windows, framing) for front_end in front_ends]

    return extract


def seconds_per_clip(extract: Callable[[Path], object], paths: list[Path]) -> float:
    extract(paths[0])  # loads libraries and kernels
    start = time.perf_counter()
    for path in paths:
        extract(path)
    return (time.perf_counter() - start) / len(paths)


def measure() -> list[dict]:
    paths = [clip.path for clip in EmoDB().corpus.clips if clip.seconds < 4][::70][:CLIPS]
    races = {
        "DDE's two images": (
            ours(Framing(seconds=4.0), ModeImage(), HarmonicPercussiveImage()),
            reference_dde,
        ),
        "VGG16-optiVMD's image": (ours(Framing(88_200, 2.9), FeatureImage()), reference_optivmd),
    }
    return [
        {
            "work": f"{name}, per EMO-DB clip",
            "seconds": seconds_per_clip(extract, paths),
            "peer": "librosa and vmdpy",
            "peer_seconds": seconds_per_clip(reference, paths),
        }
        for name, (extract, reference) in races.items()
    ]
