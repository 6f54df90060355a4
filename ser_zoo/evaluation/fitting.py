"""Train and score one fold."""

import os
from pathlib import Path

from ser_zoo.errors import require
from ser_zoo.evaluation import report, search, tracking
from ser_zoo.evaluation.experiment import Experiment
from ser_zoo.evaluation.metrics import Outcomes, summarise
from ser_zoo.evaluation.plan import Plan
from ser_zoo.evaluation.run import FORMAT, Run
from ser_zoo.evaluation.training import check_resumable, train, write_predictions
from ser_zoo.files import write_json
from ser_zoo.progress import notice
from ser_zoo.protocols import speakers_overlap
from ser_zoo.recognizer import model_file, registry

FOLDER_OF_RANK_ZERO = "SER_ZOO_RUN"  # for the processes that Lightning starts for further devices


def fit(
    experiment: Experiment, out: Path | None = None, resume: Path | None = None, project: str | None = None
) -> Run:
    if out is None and resume and (stopped := Run(resume.parent)).has("clips") and not stopped.is_finished:
        out = stopped.folder
    if _is_helping_rank(experiment, out):
        run = Run(out or Path(os.environ[FOLDER_OF_RANK_ZERO]))
        experiment.build()
        train(experiment, run, resume)
        return run
    never_twice = f"{out} holds a finished run, which is never overwritten; choose another --out"
    require(not (out and Run(out).is_finished), never_twice)
    tracking.check_login(project)
    plan = Plan.of_one_fold(experiment)
    plan.announce()
    experiment.build()
    search.check_grid(experiment)
    if resume and search.candidates(experiment):
        require(
            out == resume.parent, "a search resumes in its own folder: repeat its command with the same --out"
        )
    elif resume:
        check_resumable(experiment, resume)
    run = Run(out) if out else new_run(experiment)
    with run.locked():
        require(not run.is_finished, never_twice)
        require(
            not (run.folder / "folds").exists(), f"{run.folder} belongs to `crossval`; choose another --out"
        )
        plan.check(run, resuming=bool(resume))
        notice(f"Writing to {run.folder}")
        if experiment.trainer.world_size > 1:
            os.environ[FOLDER_OF_RANK_ZERO] = str(run.folder)
        train_and_score(plan, run, project, resume=resume)
    return run


def _is_helping_rank(experiment: Experiment, out: Path | None) -> bool:
    """Ranks above zero only train: they write nothing and score nothing."""
    trainer = experiment.trainer
    if trainer.world_size == 1:
        return False
    cluster = trainer.strategy.cluster_environment  # type: ignore[attr-defined]
    started_apart = trainer.num_nodes > 1 or cluster.creates_processes_externally
    require(
        out or FOLDER_OF_RANK_ZERO in os.environ or not started_apart,
        "processes that are started separately must agree on a folder; give each the same --out",
    )
    return not trainer.is_global_zero


def new_run(experiment: Experiment) -> Run:
    return Run.new(f"{experiment.model.family}-{experiment.datamodule.name}")


def train_and_score(
    plan: Plan, run: Run, project: str | None, group: str | None = None, resume: Path | None = None
) -> None:
    experiment = plan.experiment
    (((seed, fold), split),) = plan.splits.items()
    plan.write(run)
    with tracking.tracked(project, run, group, "fold" if group else "fit") as logger:
        if not search.candidates(experiment):
            train(experiment, run, resume, logger, keeps_checkpoint=group is None)
        elif not run.has("search"):
            search.search(experiment, run, logger)
        # Scoring the saved file shows that it holds all that prediction needs.
        recognizer = model_file.load(run.model).to(experiment.trainer.strategy.root_device)
        write_predictions(run, recognizer, split.test, seed, fold)
        finish(experiment, run, with_report=group is None)
        tracking.log_results(logger, run)


def finish(experiment: Experiment, run: Run, with_report: bool) -> None:
    data, predictions = experiment.datamodule, run.table("predictions")
    metrics = {
        "format": FORMAT,
        "family": experiment.model.family,
        "corpus": type(data).__name__,
        "protocol": data.protocol_used,
        "speakers_overlap": speakers_overlap(data.protocol_used),
        "synthetic": data.corpus.is_synthetic,
        "warnings": data.corpus.warnings,
        **summarise(predictions, run.table("clips")),
    }
    if run.has("windows") and len(windows := run.table("windows")):
        metrics["windows"] = {"count": len(windows), **Outcomes(windows).scores()}
    if run.model.exists():
        metrics["validation"] = registry.read_description(run.model)["provenance"]["validation"]
    if with_report and len(predictions):
        report.write(run, metrics)
    write_json(run.metrics_file, metrics)
