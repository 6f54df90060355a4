"""Weights & Biases. Everything logged here is in the run's folder as well."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lightning.pytorch.loggers import WandbLogger

from ser_zoo.errors import UserError, require
from ser_zoo.run_folder.run import Run
from ser_zoo.scoring import wording
from ser_zoo.scoring.metrics import SCORES, Outcomes


def check_login(project: str | None) -> None:
    """Fail now, not at the first fold of a batch job."""
    if project is None:
        return
    import wandb

    require(
        re.fullmatch(r"[^/\\#?%:]{1,128}", project), "`wandb` takes a project name without / \\ # ? % or :"
    )
    if wandb.setup().settings.mode in ("offline", "dryrun", "disabled"):
        return
    remedy = "Run `wandb login` or set WANDB_API_KEY; or set WANDB_MODE=offline and sync later."
    try:
        logged_in = wandb.login(prompt=False)
    except wandb.Error as error:
        raise UserError(f"`wandb`: could not log in ({str(error).splitlines()[0]}).\n{remedy}") from error
    require(logged_in, f"`wandb`: you are not logged in to Weights & Biases.\n{remedy}")


def group_name(run: Run, settings: dict[str, Any]) -> str:
    """The same when a run is continued, and different for another run with a folder of the same name."""
    return f"{run.name}-{hashlib.sha256(repr((run.folder.resolve(), settings)).encode()).hexdigest()[:6]}"


@contextmanager
def tracked(project: str | None, run: Run, group: str | None, job: str) -> Iterator[WandbLogger | None]:
    """One W&B run, closed whatever happens, so that it cannot swallow the next fold."""
    if project is None:
        yield None
        return
    import wandb

    remote = wandb.init(
        project=project,
        name=run.name,
        group=group,
        job_type=job,
        dir=run.folder,
        config=run.settings,
        reinit="create_new",
        settings=wandb.Settings(console="off", quiet=True),
    )
    exit_code = 1
    try:
        yield WandbLogger(experiment=remote, save_dir=run.folder)
        exit_code = 0
    finally:
        remote.finish(exit_code)


def log_results(logger: WandbLogger | None, run: Run) -> None:
    if logger is None:
        return
    import wandb

    remote, metrics = logger.experiment, run.metrics
    remote.tags = (*remote.tags, "speakers overlap" if metrics["speakers_overlap"] else "unseen speakers")
    remote.summary["protocol"] = wording.conditions(metrics)
    logged: dict[str, Any] = {
        f"final_val_{name}": value for name, value in metrics.get("validation", {}).items()
    }
    if metrics["uar"] is not None:
        predictions = run.predictions
        labels = Outcomes(predictions).labels
        logged |= {f"test_{name}": metrics[name] for name in SCORES}
        logged["predictions"] = wandb.Table(dataframe=predictions.head(wandb.Table.MAX_ARTIFACT_ROWS))
        logged["confusion_matrix"] = wandb.plot.confusion_matrix(
            y_true=predictions["label"].map(labels.index).tolist(),
            preds=predictions["predicted"].map(labels.index).tolist(),
            class_names=labels,
            title=wording.heading(metrics),
        )
    if run.has("search"):
        logged["search"] = wandb.Table(dataframe=run.table("search"))
    remote.log(logged)
    if run.model.exists():
        artifact = wandb.Artifact(f"{metrics['family']}-{remote.id}", "model")
        artifact.add_file(str(run.model))
        remote.log_artifact(artifact)
