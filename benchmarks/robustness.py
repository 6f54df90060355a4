"""Score finished studies on other corpora, in noise, and with enrolled speakers.

    python benchmarks/robustness.py [enrolment] [tree-corpora] [tree-noise]

benchmarks/accuracy.py must have run, and $SER_ZOO_DATA/noise must hold the ten NOISEX-92 noises.
"""

import itertools
import sys

from common import fitted, hardware, save
from studies import TREE_ABLATIONS

from ser_zoo.evaluation import evaluate
from ser_zoo.evaluation.conditions import Conditions, conditions
from ser_zoo.files import corpora_folder

ENROLMENT_CLIPS = 8
ENROLLED = (
    "emodb-whisper-small",
    "ravdess-whisper-small",
    "ravdess-whisper-both",
    "cremad-whisper-small-neurons",
    "casia-whisper-small",
    "casia-whisper-large",
)


def scores(
    source: str, corpus: str | None = None, under: Conditions | None = None, enrol: int = 0
) -> list[dict]:
    tasks, protocol = evaluate.plan(source, corpus)
    return evaluate.scores(evaluate.predict(tasks, under or {}, enrol), protocol)


def enrolment() -> list[dict]:
    return [
        {"study": name} | row for name in ENROLLED for row in scores(f"runs/{name}", enrol=ENROLMENT_CLIPS)
    ]


def tree_corpora() -> list[dict]:
    rows = []
    for (source, target), (ablation, change) in itertools.product(
        (("EmoDB", "Casia"), ("Casia", "EmoDB")), (TREE_ABLATIONS | {"full": ""}).items()
    ):
        options = (
            f"--config soft-tree --data {source} --data.labels anger,fear,happiness,neutral,sadness{change}"
        )
        run = fitted(f"{source.lower()}-soft-tree-{ablation}-shared", options)
        rows += [{"from": source, "to": target, "model": ablation} | row for row in scores(run, target)]
    return rows


def tree_noise() -> list[dict]:
    under = conditions(corpora_folder() / "noise", [0, 5, 10], False, [])
    return scores("runs/emodb-soft-tree-full-random", under=under)


MEASUREMENTS = {
    "enrolment": enrolment,
    "tree-corpora": tree_corpora,
    "tree-noise": tree_noise,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or MEASUREMENTS:
        method = {"command": f"python benchmarks/robustness.py {name}", "hardware": hardware()}
        save(name, [row | method for row in MEASUREMENTS[name]()])
