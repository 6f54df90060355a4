"""Train and score one fold, in a run's folder."""

import os
from pathlib import Path

from lightning import Trainer

from ser_zoo.errors import require
from ser_zoo.experiments import fold, resuming, tracking
from ser_zoo.experiments.experiment import Experiment
from ser_zoo.experiments.lightning_messages import plain_lightning_messages
from ser_zoo.experiments.training import Training
from ser_zoo.progress import notice
from ser_zoo.run_folder.run import Run

FOLDER_OF_RANK_ZERO = "SER_ZOO_RUN"  # for the processes that Lightning starts for further devices


@plain_lightning_messages()
def fit(
    experiment: Experiment, out: Path | None = None, resume: Path | None = None, project: str | None = None
) -> Run | None:
    """Of several processes, only the first returns the run."""
    if out is None and resume and (stopped := Run(resume.parent)).has("clips") and not stopped.is_finished:
        out = stopped.folder
    training = Training(experiment)
    if _is_helping_rank(training.trainer, out):
        training.build().train(Run(out or Path(os.environ[FOLDER_OF_RANK_ZERO])), resume)
        return None
    never_twice = f"{out} holds a finished run, which is never overwritten; {resuming.ELSEWHERE}"
    require(not (out and Run(out).is_finished), never_twice)
    tracking.check_login(project)
    inputs = fold.inputs_of(experiment)
    fold.announce(training)
    experiment.check_grid()
    training.build()
    if resume:
        resuming.check_checkpoint(resume, training, out)
    run = Run(out) if out else fold.new_run(experiment)
    with run.locked():
        require(not run.is_finished, never_twice)
        require(
            not (run.folder / "folds").exists(), f"{run.folder} belongs to `crossval`; {resuming.ELSEWHERE}"
        )
        resuming.check_folder(run, inputs, from_checkpoint=bool(resume))
        notice(f"Writing to {run.folder}")
        if training.trainer.world_size > 1:
            os.environ[FOLDER_OF_RANK_ZERO] = str(run.folder)
        fold.run_fold(training, run, project, resume=resume)
    return Run(run.folder)


def _is_helping_rank(trainer: Trainer, out: Path | None) -> bool:
    """Ranks above zero only train: they write nothing and score nothing."""
    if trainer.world_size == 1:
        return False
    cluster = trainer.strategy.cluster_environment  # type: ignore[attr-defined]
    started_apart = trainer.num_nodes > 1 or cluster.creates_processes_externally
    require(
        out or FOLDER_OF_RANK_ZERO in os.environ or not started_apart,
        "processes that are started separately must agree on a folder; give each the same `out`",
    )
    return not trainer.is_global_zero
