"""EMO-DB, leaving one speaker out, against nkululeko: first from cold, then with a second classifier.

$SER_ZOO_PYTHON and $NKULULEKO_PYTHON must be the Pythons of two environments: one with ser-zoo[opensmile]
installed, and one with nkululeko.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ser_zoo.data import EmoDB
from ser_zoo.tables import as_csv

ROUNDS = 2
THEIR_CONFIG = """[EXP]
root = ./
name = theirs
[DATA]
databases = ['emodb']
emodb = ./emodb.csv
emodb.type = csv
emodb.audio_path = /
emodb.split_strategy = speaker_split
target = emotion
[FEATS]
type = ['os']
set = ComParE_2016
scale = standard
[MODEL]
type = svm
kernel = {}
logo = 10
"""
OURS = (
    "crossval --config acoustic-svc --data EmoDB --data.protocol loso --model.front_end OpenSmile "
    "--model.front_end.feature_set ComParE_2016 --model.svm.gamma 1 --model.svm.kernel {}"
)
# Runs the linear SVM and then the RBF one in one process, and prints the time of the second.
SESSION = """import time, {}
for kernel in ("linear", "rbf"):
    start = time.perf_counter()
    {}
print(time.perf_counter() - start)"""
SESSIONS = (
    SESSION.format("ser_zoo", f"ser_zoo.run(*{OURS!r}.format(kernel).split())"),
    SESSION.format("nkululeko.nkululeko", "nkululeko.nkululeko.doit(kernel + '.ini')"),
)
WORK = ("A linear SVM, from cold", "Then an RBF SVM", "The RBF SVM as a Python session's second model")


def one_round(pythons: list[str], manifest: str) -> list[list[float]]:
    """For each piece of work, our seconds and theirs."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "emodb.csv").write_text(manifest)
        cold = os.environ | {"SER_ZOO_CACHE": f"{folder}/cache"}

        def output_of(*command: str) -> str:
            return subprocess.check_output(command, cwd=folder, env=cold, text=True)

        def seconds_for(*command: str) -> float:
            start = time.perf_counter()
            print(output_of(*command), file=sys.stderr)
            return time.perf_counter() - start

        times = []
        for kernel in ("linear", "rbf"):
            Path(folder, f"{kernel}.ini").write_text(THEIR_CONFIG.format(kernel))
            ours = seconds_for(pythons[0], "-m", "ser_zoo", *OURS.format(kernel).split())
            theirs = seconds_for(pythons[1], "-m", "nkululeko.nkululeko", "--config", f"{kernel}.ini")
            times.append([ours, theirs])
        printed = [output_of(python, "-c", code) for python, code in zip(pythons, SESSIONS, strict=True)]
        return [*times, [float(text.splitlines()[-1]) for text in printed]]


def measure() -> list[dict]:
    pythons = [os.environ[f"{name}_PYTHON"] for name in ("SER_ZOO", "NKULULEKO")]
    version = "from importlib.metadata import version; print(version('nkululeko'))"
    peer = f"nkululeko {subprocess.check_output([pythons[1], '-c', version], text=True).strip()}"
    clips = [
        dict(file=str(clip.path.resolve()), speaker=f"s{clip.speaker}", gender=clip.sex, emotion=clip.label)
        for clip in EmoDB().corpus.clips
    ]
    rounds = [one_round(pythons, as_csv(clips)) for _ in range(ROUNDS)]
    rows = []
    for work, *times in zip(WORK, *rounds, strict=True):
        ours, theirs = map(statistics.mean, zip(*times, strict=True))
        rows.append({"work": work, "seconds": ours, "peer": peer, "peer_seconds": theirs})
    return rows
