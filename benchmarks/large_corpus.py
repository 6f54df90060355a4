"""A manifest of 75,000 clips under a memory cap. Only the peak is kept: the clips overlap."""

from functools import partial
from pathlib import Path

import numpy as np
from common import TIMINGS, measured, remembered

from ser_zoo import audio
from ser_zoo.data import CremaD
from ser_zoo.data.corpora.synthetic import write_wav
from ser_zoo.files import write_text
from ser_zoo.tables import as_csv

CLIPS, RATE, CAP = 75_000, 16_000, 5 * 2**30
FOLDER = TIMINGS / "large"
TINY = "--model.encoder '{repository: openai/whisper-tiny, first_layer: 1, last_layer: 1}'"
FITS = {
    "mfcc-svm": "--config mfcc-svm",
    "cnn, 100 steps": "--config cnn --trainer.max_epochs 1 --trainer.limit_train_batches 100",
    "whisper-small's recipe on one layer of whisper-tiny": f"--config whisper-small {TINY}",
}


def write_corpus(manifest: Path) -> None:
    """Seconds cut from CREMA-D's clips at staggered places."""
    clips, rows = CremaD().corpus.clips, []
    for numbers, clip in zip(np.array_split(range(CLIPS), len(clips)), clips, strict=True):
        samples = audio.read(clip.path).at(RATE).clip(-1, 1)
        for number, start in zip(numbers, np.linspace(0, len(samples) - RATE, len(numbers)), strict=True):
            rows.append(
                {"path": f"{clip.speaker}/{number}.wav", "label": clip.label, "speaker": clip.speaker}
            )
            write_wav(manifest.parent / rows[-1]["path"], samples[int(start) :][:RATE])
    write_text(manifest, as_csv(rows))


def measure() -> list[dict]:
    if not (manifest := FOLDER / "clips.csv").exists():
        write_corpus(manifest)
    commands = {"data": f"data Manifest {manifest}"} | {
        f"fit, {name}": f"fit {options} --data Manifest --data.root {manifest} --out {FOLDER}/run{number}"
        for number, (name, options) in enumerate(FITS.items())
    }
    capped = partial(measured, memory_cap=CAP, SER_ZOO_CACHE=str(FOLDER / "cache"))
    return [
        {
            "work": name,
            "peak_megabytes": remembered(f"large {name}", partial(capped, command))["peak_megabytes"],
        }
        for name, command in commands.items()
    ]
