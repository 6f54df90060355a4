"""Train one model on one split, and score checkpoints."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from lightning.pytorch.loggers import Logger

from ser_zoo.data.clip import Clip
from ser_zoo.data.feature_set import FeatureSet
from ser_zoo.data.splits import speakers_heard
from ser_zoo.errors import require
from ser_zoo.evaluation.callbacks import SaveLast, read_checkpoint
from ser_zoo.evaluation.experiment import Experiment
from ser_zoo.evaluation.metrics import predictions_table
from ser_zoo.evaluation.run import Run
from ser_zoo.evaluation.settings import differing, flatten
from ser_zoo.progress import notice
from ser_zoo.protocols import speakers_overlap
from ser_zoo.recognizer import model_file
from ser_zoo.recognizer.recognizer import Recognizer


def train(
    experiment: Experiment,
    run: Run,
    resume: Path | None = None,
    logger: Logger | None = None,
    keeps_checkpoint: bool = True,
) -> None:
    """Write the run's last.ckpt, history.csv and model.safetensors. No test clip is read."""
    model, trainer = experiment.model, experiment.trainer
    resume = resume or (run.checkpoint if run.checkpoint.exists() else None)
    if resume:
        check_resumable(experiment, resume)
        if trainer.is_global_zero:
            notice(f"Resuming from {resume}")
    trainer.callbacks.append(SaveLast(run.checkpoint))  # type: ignore[attr-defined]
    trainer.loggers = [*trainer.loggers, *([logger] if logger else [])]
    with redirect_stdout(sys.stderr):
        trainer.fit(model, datamodule=experiment.datamodule, ckpt_path=resume, weights_only=True)
    if keeps_checkpoint:
        trainer.save_checkpoint(run.checkpoint, weights_only=False)
    if not trainer.is_global_zero:
        return
    if model.history:
        run.write("history", pd.DataFrame(model.history))
    model_file.save(model.recognizer, run.model)


def check_resumable(experiment: Experiment, path: Path) -> None:
    checkpoint = read_checkpoint(path)
    stored = json.loads(checkpoint["recognizer"])
    ours = model_file.describe(experiment.model.recognizer)
    remedy = f"Resume it with its own config: --config {path.parent / 'config.yaml'}"
    require(
        stored["provenance"]["split"] == ours["provenance"]["split"],
        f"{path} was trained on another split, so it may have heard the test speakers.\n{remedy}",
    )
    require(
        stored["provenance"]["audio"] == ours["provenance"]["audio"],
        f"{path} was trained with another --init.\n{remedy}",
    )
    for part in ("family", "framing", "front_ends", "network"):
        require(stored[part] == ours[part], f"{path} differs from this config in its {part}.\n{remedy}")
    done, limit = len(checkpoint["history"]), experiment.trainer.max_epochs or -1
    require(not 0 < limit < done, f"{path} has trained for {done} epochs; raise --trainer.max_epochs")
    # The optimiser's state comes from the checkpoint, so other settings would be recorded but not used.
    if (origin := Run(path.parent)).config.exists() and not origin.has("search"):
        before = flatten(origin.settings)
        changed = differing(origin.settings, experiment.settings)
        fixed = [name for name in changed if name in before and name.startswith(("model.", "optimizer."))]
        require(not fixed, f"{path} was trained with another {', '.join(fixed[:3])}.\n{remedy}")


def write_predictions(run: Run, recognizer: Recognizer, clips: list[Clip], seed: int, fold: int) -> None:
    """A row per clip. Consecutive windows and words also get a row each, in windows.csv."""
    labels, per_clip, per_window, owners = recognizer.labels, [], [], []
    if clips:
        # Without TF32, a GPU gives the probabilities that `predict` gives on a CPU.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            scores, places = recognizer.window_scores(FeatureSet.for_scoring(recognizer, clips).batches())
        per_clip = recognizer.pool(scores, places).tolist()
        per_window = recognizer.calibrated(scores).tolist()
        owners = [clips[place] for place in places.tolist()]
    if recognizer.framing.cut != "equal":
        run.write("windows", predictions_table(owners, labels, per_window, seed, fold))
    run.write("predictions", predictions_table(clips, labels, per_clip, seed, fold))


def score_checkpoint(experiment: Experiment, path: Path, part: str) -> dict[str, Any]:
    """Lightning's validation or test loop, on a last.ckpt or a model file."""
    if path.suffix == ".safetensors":
        recognizer = model_file.load(path)
    else:
        checkpoint = read_checkpoint(path)
        tensors = {
            name.removeprefix("recognizer."): value for name, value in checkpoint["state_dict"].items()
        }
        recognizer = model_file.assemble(json.loads(checkpoint["recognizer"]), tensors, path)
    data, origin = experiment.datamodule, recognizer.provenance
    clips = data.split.parts()[part]
    require(clips, f"--data.protocol {data.protocol_used} has no {part} clips")
    if not origin.validation:
        notice("This fit has not finished: these are its latest weights, before calibration and any SVM.")
    if not origin.speakers and not speakers_overlap(data.protocol_used):
        notice("This model's training speakers were not named, so they may overlap with these.")
    if part == "val" and origin.split == data.provenance().split:
        if origin.refitted:
            notice(
                "This model was refitted on the validation clips, so these are its scores from before that."
            )
            return {f"val_{name}": value for name, value in origin.validation.items()}
    else:
        heard = speakers_heard(origin, clips, data.protocol_used)
        require(
            not heard,
            f"{path} was trained on {', '.join(heard[:8])}, so this score would leak.\n"
            "Use the run's own config.yaml, or `ser-zoo evaluate`, which leaves such speakers out.",
        )
    experiment.announce_device()
    experiment.model.adopt(recognizer)
    loop = experiment.trainer.validate if part == "val" else experiment.trainer.test
    with redirect_stdout(sys.stderr):
        return dict(loop(experiment.model, datamodule=data, verbose=False)[0])
