"""What a cross-validation of full DDE does not show. A stopped fold is continued.

    python benchmarks/dde_study.py [schedules] [gated] [concatenated]

schedules             what the validation speakers score with other rates and more epochs; this needs a GPU
gated, concatenated   one fold with that fusion: its score, what choosing the epoch by the test speaker would
                      add, and what 8-bit weights cost
"""

import json
import shlex
import sys
from functools import partial
from pathlib import Path

import numpy as np
from common import command, hardware, replace_rows
from lightning import Callback

import ser_zoo
from ser_zoo.cli.train import read_command
from ser_zoo.data import EmoDB
from ser_zoo.experiments.lightning_messages import plain_lightning_messages
from ser_zoo.experiments.training import Training
from ser_zoo.files import write_json
from ser_zoo.handover import Examples
from ser_zoo.models.scoring import clip_outputs
from ser_zoo.recognizer import model_file
from ser_zoo.recognizer.recognizer import Recognizer
from ser_zoo.run_folder.run import Run

SCHEDULES = [(rate, epochs) for rate in (1e-4, 3e-4) for epochs in (5, 12)]
SCHEDULE_FOLDS = 4
FOLD = 9  # its test speaker has the most clips


def trained(options: str, *callbacks: Callback) -> Training:
    with plain_lightning_messages():
        training = Training(read_command("fit", shlex.split(options))[0]).build()
        training.trainer.callbacks.extend(callbacks)
        training.trainer.fit(training.model, datamodule=training.experiment.data)
    return training


def schedule(rate: float, epochs: int) -> None:
    """No test clip is scored."""
    options = f"--config dde --model.learning_rate {rate} --trainer.max_epochs {epochs}"
    rows = []
    for fold in range(SCHEDULE_FOLDS):
        model = trained(f"{options} --data.protocol speaker-kfold --data.fold {fold}").model
        scores = model.recognizer.provenance.validation
        rows.append({"fold": fold, "validation_uar": scores["uar"], "hardware": hardware()})
    replace_rows("dde-schedules", "schedule", f"{epochs} epochs at {rate:g}", rows)


def schedules() -> None:
    for rate, epochs in SCHEDULES:
        schedule(rate, epochs)


def accuracy(recognizer: Recognizer, test: Examples) -> float:
    batches = (batch.to(recognizer.device) for batch in test.batches())
    hits = [(clip_outputs(recognizer, batch).argmax(1) == batch.classes).cpu() for batch in batches]
    return float(np.concatenate(hits).mean())


class Peeking(Callback):
    """Scores the test clips after each epoch. Training does not see that."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)

    def on_fit_start(self, trainer, model) -> None:
        self.test = model.supply.examples("test", False)

    def on_validation_epoch_start(self, trainer, model) -> None:
        if not trainer.sanity_checking:
            write_json(self.folder / f"{trainer.current_epoch}.json", accuracy(model.recognizer, self.test))


def one_fold(fusion: str) -> None:
    run, peeks = Run(Path(f"runs/dde-fold-{fusion}")), Path(f"runs/dde-peeks-{fusion}")
    options = f"--config dde --data.fold {FOLD} --model.fusion {fusion}"
    if not run.is_finished:
        peeking = f"--trainer.callbacks+=dde_study.Peeking --trainer.callbacks.folder {peeks}"
        command(f"fit {options} {peeking} --out {run.folder}")
    rounded = Path(f"runs/dde-{fusion}-8-bit.safetensors")
    model_file.stored_form(model_file.read(run.model), eight_bit=True).write(rounded)
    tested = run.table("predictions")
    paths = {clip.id: clip.path for clip in EmoDB().corpus.clips}
    results = ser_zoo.load(rounded).predict_many([paths[name] for name in tested["id"]], needs_speech=False)
    row = {"clips": len(tested), "accuracy": run.metrics["accuracy"], "uar": run.metrics["uar"]}
    row |= {"best_test_epoch": max(json.loads(path.read_bytes()) for path in peeks.iterdir())}
    row |= {"eight_bit": float((tested["label"] == [result.label for result in results]).mean())}
    replace_rows(
        "dde-fold", "fusion", fusion, [row | {"command": f"ser-zoo fit {options}", "hardware": hardware()}]
    )


if __name__ == "__main__":
    parts = {"schedules": schedules} | {name: partial(one_fold, name) for name in ("gated", "concatenated")}
    for name in sys.argv[1:] or parts:
        parts[name]()
