"""The peak memory of `predict --timeline` on six minutes and on an hour."""

import tempfile
from pathlib import Path

import numpy as np
import soundfile
from common import measured

from ser_zoo import audio
from ser_zoo.data import EmoDB

RATE = 16_000


def write_talk(path: Path, minutes: int, pause_seconds: int) -> None:
    """EMO-DB's clips in turn, with a pause after each."""
    clips = EmoDB().corpus.clips
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        while file.frames < minutes * 60 * RATE:
            file.write(audio.read(clips[file.frames % len(clips)].path).at(RATE))
            file.write(np.zeros(pause_seconds * RATE))


def measure() -> list[dict]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for minutes in (6, 60):
            write_talk(path := Path(folder, "talk.wav"), minutes, pause_seconds=9)
            work = f"predict --timeline, default model, {minutes} minutes, a quarter of them speech"
            rows.append({"work": work} | measured(f"predict {path} --timeline"))
    return rows
