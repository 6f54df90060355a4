"""Time VMD and HPSS beside vmdpy and librosa."""

import json
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.signal
from numpy.typing import NDArray

from ser_zoo.dsp import hpss, vmd

RATE = 16_000
REPEATS = 5

Row = dict[str, Any]


def speech_like(length: int, seed: int = 0) -> NDArray[np.float32]:
    """A gliding buzz with breath noise, through three formants, in syllables."""
    rng = np.random.default_rng(seed)
    seconds = np.arange(length) / RATE
    pitch = rng.uniform(100, 220) * (1 + 0.2 * np.sin(2 * np.pi * 0.7 * seconds))
    source = scipy.signal.sawtooth(2 * np.pi * np.cumsum(pitch) / RATE) + 0.1 * rng.standard_normal(length)
    formants = np.array([500, 1500, 2500]) * rng.uniform(0.8, 1.2, 3)
    voice = sum(scipy.signal.lfilter(*scipy.signal.iirpeak(hz, 5, fs=RATE), source) for hz in formants)
    voice = voice * np.sin(2 * np.pi * 2 * seconds) ** 2
    return (voice / np.abs(voice).max()).astype(np.float32)


def feature_image() -> NDArray[np.float32]:
    """Log-Mel, MFCC and chroma maps as a flattened 128 x 128 x 3 image."""
    import librosa

    power = np.abs(librosa.stft(speech_like(127 * 256), hop_length=256)) ** 2
    log_mel = librosa.power_to_db(librosa.feature.melspectrogram(S=power, sr=RATE))
    mfcc = librosa.feature.mfcc(S=log_mel, n_mfcc=128)
    chroma = librosa.feature.chroma_stft(S=power, sr=RATE, n_chroma=128, tuning=0)
    return np.stack([log_mel, mfcc, chroma], axis=-1).ravel()


def best_seconds(call: Callable[[], object], repeats: int) -> float:
    """The fastest of several calls, which leaves out the first one's compilation."""
    return min(timeit.repeat(call, number=1, repeat=repeats))


def compare_vmd(
    work: str, signal: NDArray[np.float32], modes: int = 3, alpha: float = 1000, tol: float = 1e-7
) -> Row:
    from vmdpy import VMD

    def reference() -> None:
        for samples in np.atleast_2d(signal):
            VMD(samples, alpha, 0, modes, False, 1, tol)

    return {
        "work": work,
        "seconds": best_seconds(lambda: vmd(signal, modes, alpha, tol), REPEATS),
        "peer": "vmdpy",
        # Fewer repeats, because vmdpy takes seconds.
        "peer_seconds": best_seconds(reference, 2),
    }


def compare_vmd_on_speech() -> list[Row]:
    """Clips that converge in few iterations gain least, so the worst one gets a row of its own."""
    from ser_zoo.audio import read
    from ser_zoo.data import EmoDB

    # Even lengths, since vmdpy drops a sample otherwise.
    clips = [read(clip.path).samples for clip in EmoDB().corpus.clips[::45]]
    rows = [compare_vmd("", samples[: len(samples) // 2 * 2]) for samples in clips]
    rows.sort(key=lambda row: row["peer_seconds"] / row["seconds"])
    total = {key: sum(row[key] for row in rows) for key in ("seconds", "peer_seconds")}
    return [
        rows[0] | total | {"work": f"VMD, {len(rows)} EMO-DB clips, one at a time"},
        rows[0] | {"work": "VMD, the one of those that gains least"},
    ]


def compare_hpss(frames: int) -> Row:
    import librosa

    magnitude = np.abs(librosa.stft(speech_like((frames - 1) * 512)))
    return {
        "work": f"HPSS, {len(magnitude)} x {frames}",
        "seconds": best_seconds(lambda: hpss(magnitude), REPEATS),
        "peer": "librosa",
        "peer_seconds": best_seconds(lambda: librosa.decompose.hpss(magnitude), REPEATS),
    }


def peak_megabytes() -> float | None:
    """This process's peak resident memory, on Linux. getrusage would include its parent's."""
    status = Path("/proc/self/status")
    if not status.exists():
        return None
    fields = dict(line.split(":", 1) for line in status.read_text().splitlines())
    return int(fields["VmHWM"].split()[0]) * 1024 / 1e6


def ten_minutes() -> Row:
    """Needs a process of its own. vmdpy has no time here: it would allocate over 600 GB."""
    signal = np.resize(speech_like(4 * RATE), 9_600_011)
    vmd(signal[:1009])  # Loads the kernels.
    start = time.perf_counter()
    vmd(signal)
    return {
        "work": "VMD, ten minutes (prime length)",
        "seconds": time.perf_counter() - start,
        "peer": None,
        "peer_seconds": None,
        "peak_megabytes": peak_megabytes(),
    }


def measure() -> list[Row]:
    """Rows of `work, seconds, peer, peer_seconds`. The last has no peer, and adds `peak_megabytes`."""
    batch = np.stack([speech_like(3 * RATE, seed) for seed in range(8)])
    rows = [
        *compare_vmd_on_speech(),
        compare_vmd("VMD, one generated 3 s signal", batch[0]),
        compare_vmd("VMD, one generated 3 s signal of awkward length (2 x 24,001)", speech_like(48_002)),
        compare_vmd("VMD, batch of eight generated 3 s signals", batch),
        compare_vmd("VMD, 128 x 128 x 3 image, 6 modes", feature_image(), modes=6, alpha=2000, tol=1e-9),
        compare_hpss(126),
        compare_hpss(1876),
    ]
    # multiprocessing would import the caller, and with it torch, into the process that is weighed.
    script = "import json, decompositions; print(json.dumps(decompositions.ten_minutes()))"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent)
    return [*rows, json.loads(output)]
