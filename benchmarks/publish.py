"""Train the pretrained models. benchmarks/cards.py then scores them, and writes their cards.

    python benchmarks/publish.py [NAME...]

The corpora must be under $SER_ZOO_DATA, and benchmarks/accuracy.py must have run. A general model needs
benchmarks/everyday_speech.py instead, and the folders that benchmarks/both_worlds.py lists. dde.emodb needs
`benchmarks/dde_study.py gated`.
"""

import sys
from pathlib import Path

import both_worlds
import torch
from common import PROJECT, fitted, load, replace_rows
from everyday_speech import SOURCES
from pretrained import EIGHT_BIT, HELD_OUT, MODELS

from ser_zoo.data.names import OWN_CORPUS
from ser_zoo.data.reader import UNLABELLED_LICENCE
from ser_zoo.recognizer import model_file
from ser_zoo.run_folder.run import Run


def publish_general(name: str) -> None:
    model = model_file.read(run := fitted(name, f"--config {name}"))
    figures, origin = both_worlds.measure(run, brief=False), model.provenance
    both_worlds.record(name, figures, brief=False)
    origin.score = {"uar": round(figures[-1]["uar"], 5), "protocol": "unseen-corpora"}
    origin.trained_on = [corpus for corpus in origin.trained_on if corpus != OWN_CORPUS]
    licences = "; ".join(dict.fromkeys(licence for _, _, licence in SOURCES.values()))
    origin.licence = origin.licence.replace(UNLABELLED_LICENCE, licences)
    origin.add_licence("Apache 2.0 (Whisper)" if model.family == "student" else "")
    model_file.save(model, PROJECT / f"checkpoints/{name}.safetensors")


def publish(name: str) -> None:
    _, study, _ = MODELS[name]
    run = f"runs/{HELD_OUT[name][0]}" if name in HELD_OUT else fitted(name, f"--config {name}")
    model, pooled = model_file.read(run), load(study)[-1]
    model.provenance.score = {"uar": float(pooled["uar"]), "protocol": pooled["protocol"].split()[0]}
    model.provenance.add_licence("BSD 3-Clause (VGG16)" if model.family == "dde" else "")
    model_file.stored_form(model, name in EIGHT_BIT).write(PROJECT / f"checkpoints/{name}.safetensors")
    method = {key: pooled[key] for key in ("command", "hardware")}
    scored = Run(Path("runs", study))  # DDE's ten folds take too long to repeat for this table
    rows = [
        {key: row[key] for key in ("sex", "uar", "calibration_error")} | method
        for row in (scored.metrics["slices"]["sex"] if scored.is_finished else ())
    ]
    replace_rows("cards-sexes", "model", name, rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for model_name in sys.argv[1:] or MODELS:
        (publish if MODELS[model_name][1] else publish_general)(model_name)
