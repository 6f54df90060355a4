"""Train the pretrained models. benchmarks/cards.py then scores them, and writes their cards.

    python benchmarks/publish.py [NAME...]

The corpora must be under $SER_ZOO_DATA, and benchmarks/accuracy.py must have run.
"""

import sys

import torch
from common import PROJECT, fitted, load, replace_rows
from pretrained import FIRST_HOLDOUTS, MODELS

from ser_zoo.recognizer import model_file
from ser_zoo.run_folder.run import Run


def publish(name: str) -> None:
    _, study, _ = MODELS[name]
    run = f"runs/{study}/folds/seed0-fold0" if name in FIRST_HOLDOUTS else fitted(name, f"--config {name}")
    model, pooled = model_file.read(run), load(study)[-1]
    model.provenance.score = {"uar": float(pooled["uar"]), "protocol": pooled["protocol"].split()[0]}
    model_file.save(model, PROJECT / f"checkpoints/{name}.safetensors")
    method = {key: pooled[key] for key in ("command", "hardware")}
    rows = [
        {key: row[key] for key in ("sex", "uar", "calibration_error")} | method
        for row in Run.open(f"runs/{study}").metrics["slices"]["sex"]
    ]
    replace_rows("cards-sexes", "model", name, rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for model_name in sys.argv[1:] or MODELS:
        publish(model_name)
