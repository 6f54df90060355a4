"""`fit`, `crossval` and `search`, as Python callers know them."""

import os
from typing import Unpack

from ser_zoo.experiments import crossval as all_folds
from ser_zoo.experiments import fit as one_fold
from ser_zoo.experiments.assembling import DataOrName, ModelOrRecipe, Options, experiment_from
from ser_zoo.experiments.workers import Workers
from ser_zoo.files import optional_path
from ser_zoo.run_folder.run import Run

PathOrText = str | os.PathLike[str]


def fit(
    model: ModelOrRecipe = None,
    data: DataOrName = None,
    *,
    out: PathOrText | None = None,
    ckpt_path: PathOrText | None = None,
    wandb: str | None = None,
    **options: Unpack[Options],
) -> Run:
    """Train a model on one fold, and score it on that fold's test speakers.

    Args:
        model: A recipe's name, a YAML file, or a model such as `Cnn()`. The object stays as it is, and a
            copy is trained; `ser_zoo.load(run)` opens the result.
        data: A corpus such as `EmoDB()`, or its name. By default, the recipe's own.
        out: The run's folder. By default, a new one in runs/.
        ckpt_path: A checkpoint to resume from.
        wandb: A Weights & Biases project to log to.
        options: Any of the shared `Options`.
    """
    experiment = experiment_from(model, data, options)
    if run := one_fold.fit(experiment, optional_path(out), optional_path(ckpt_path), wandb):
        return run
    raise SystemExit  # a helping process must not run the rest of the caller's script


def crossval(
    model: ModelOrRecipe = None,
    data: DataOrName = None,
    *,
    out: PathOrText | None = None,
    seeds: int = 1,
    jobs: int = 1,
    ray: str | None = None,
    task: int | None = None,
    wandb: str | None = None,
    **options: Unpack[Options],
) -> Run:
    """Train and score a model on every fold, so that each speaker is tested once.

    Args:
        model: As for `fit`.
        data: As for `fit`.
        out: The run's folder. The same call with the same folder continues a run that was stopped.
        seeds: Repeat all the folds with this many consecutive seeds.
        jobs: Run this many folds at once, each in its own process.
        ray: The address of a Ray cluster to run the folds on, or "auto".
        task: Run only this fold, counted from 0 through all the seeds. It is for a job array.
        wandb: A Weights & Biases project to log to.
        options: Any of the shared `Options`.
    """
    experiment = experiment_from(model, data, options)
    return all_folds.crossval(experiment, optional_path(out), seeds, wandb, Workers(jobs, ray, task))


def search(
    model: ModelOrRecipe = None,
    data: DataOrName = None,
    *,
    out: PathOrText | None = None,
    seeds: int = 1,
    jobs: int = 1,
    ray: str | None = None,
    task: int | None = None,
    wandb: str | None = None,
    **options: Unpack[Options],
) -> Run:
    """Cross-validate, and within each fold choose from a `grid` on the validation speakers.

    The arguments are those of `crossval`. `run.table("search")` has every candidate's validation scores.
    """
    experiment = experiment_from(model, data, options)
    experiment.grid.check_not_empty()
    return all_folds.crossval(experiment, optional_path(out), seeds, wandb, Workers(jobs, ray, task))
