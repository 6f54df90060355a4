"""EMO-DB, leaving one speaker out, against nkululeko: first from cold, then a second classifier.

$NKULULEKO_PYTHON must be the Python of an environment that has nkululeko installed.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ser_zoo.data import EmoDB
from ser_zoo.tables import as_csv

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
    "--config acoustic-svc --data EmoDB --data.protocol loso --model.front_end OpenSmile "
    "--model.front_end.feature_set ComParE_2016 --model.svm.gamma 1 --model.svm.kernel"
)


def timed(command: list[str], folder: str) -> float:
    start, cold = time.perf_counter(), os.environ | {"SER_ZOO_CACHE": f"{folder}/cache"}
    subprocess.run(command, cwd=folder, env=cold, check=True, stdout=sys.stderr)
    return time.perf_counter() - start


def measure() -> list[dict]:
    python, rows = os.environ["NKULULEKO_PYTHON"], []
    version = [python, "-c", "from importlib.metadata import version; print(version('nkululeko'))"]
    peer = f"nkululeko {subprocess.check_output(version, text=True).strip()}"
    clips = [
        {
            "file": str(clip.path.resolve()),
            "speaker": f"s{clip.speaker}",
            "gender": clip.sex,
            "emotion": clip.label,
        }
        for clip in EmoDB().corpus.clips
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "emodb.csv").write_text(as_csv(clips))
        for work, kernel in (("a linear SVM, from cold", "linear"), ("then an RBF SVM", "rbf")):
            Path(folder, "theirs.ini").write_text(THEIR_CONFIG.format(kernel))
            crossval = [sys.executable, "-m", "ser_zoo", "crossval", *OURS.split(), kernel]
            rows.append(
                {
                    "work": f"ComParE 2016 and {work}",
                    "seconds": timed(crossval, folder),
                    "peer": peer,
                    "peer_seconds": timed(
                        [python, "-m", "nkululeko.nkululeko", "--config", "theirs.ini"], folder
                    ),
                }
            )
    return rows
