"""The peak memory of `predict --timeline` on six minutes and on an hour."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from ser_zoo import audio
from ser_zoo.data import EmoDB

RATE = 16_000
# The process reports its own peak, since the one in getrusage starts from its parent's.
REPORTING = (
    "import sys, ser_zoo; assert not ser_zoo.run(*sys.argv[1:]); print(open('/proc/self/status').read())"
)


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
            start, command = (
                time.perf_counter(),
                [sys.executable, "-c", REPORTING, "predict", path, "--timeline"],
            )
            megabytes = (
                int(re.findall(r"VmHWM:\s*(\d+)", subprocess.check_output(command, text=True))[0]) / 1024
            )
            seconds = time.perf_counter() - start
            work = f"predict --timeline, default model, {minutes} minutes, a quarter of them speech"
            rows.append(
                {
                    "work": work,
                    "seconds": seconds,
                    "peer": "",
                    "peer_seconds": "",
                    "peak_megabytes": megabytes,
                }
            )
    return rows
