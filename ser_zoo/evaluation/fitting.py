"""`fit` runs one fold; `crossval` runs the same steps for every fold and seed."""

from pathlib import Path

import pandas as pd

from ser_zoo.data.splits import describe, speakers_overlap
from ser_zoo.errors import require
from ser_zoo.evaluation import report, search, tracking
from ser_zoo.evaluation.experiment import Experiment
from ser_zoo.evaluation.metrics import join_predictions, summarise
from ser_zoo.evaluation.plan import Plan
from ser_zoo.evaluation.run import FORMAT, Run
from ser_zoo.evaluation.training import check_resumable, predict_clips, train
from ser_zoo.files import write_json
from ser_zoo.progress import notice
from ser_zoo.recognizer import model_file, registry
from ser_zoo.tables import percent

MAX_SEEDS = 100


def fit(
    experiment: Experiment, out: Path | None = None, resume: Path | None = None, project: str | None = None
) -> Run:
    if out is None and resume and (stopped := Run(resume.parent)).has("clips") and not stopped.is_finished:
        out = stopped.folder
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
    run = Run(out) if out else _new_run(experiment)
    with run.locked():
        require(not run.is_finished, never_twice)
        require(
            not (run.folder / "folds").exists(), f"{run.folder} belongs to `crossval`; choose another --out"
        )
        plan.check(run, resuming=bool(resume))
        notice(f"Writing to {run.folder}")
        _run_fold(plan, run, project, resume=resume)
    return run


def crossval(
    experiment: Experiment, out: Path | None = None, seeds: int = 1, project: str | None = None
) -> Run:
    """Folds that are finished are kept, so the same call continues a stopped run or adds seeds to one."""
    data = experiment.datamodule
    require(1 <= seeds <= MAX_SEEDS, f"--seeds must be from 1 to {MAX_SEEDS}")
    require(data.protocol != "no-test", "--data.protocol no-test has nothing to cross-validate; use `fit`")
    tracking.check_login(project)
    splits = {
        (seed, fold): split
        for seed in range(data.run_seed, data.run_seed + seeds)
        for fold, split in enumerate(data.splits(seed))
    }
    plan = Plan(experiment, splits)
    plan.announce()
    search.check_grid(experiment)
    run = Run(out) if out else _new_run(experiment)
    with run.locked():
        fitted = any(path.exists() for path in (run.checkpoint, run.model, run.folder / "candidates"))
        require(not fitted, f"{run.folder} belongs to `fit`; choose another --out")
        plan.check(run)
        if run.is_finished and len(run.metrics["folds"]) == len(splits):
            notice(f"{run.folder} is already finished")
            return run
        notice(f"Writing to {run.folder}. After a stop, repeat the command with --out {run.folder}")
        group = tracking.group_name(run, experiment.settings)
        for number, (seed, fold) in enumerate(splits, 1):
            part, step = run.fold(seed, fold), f"Fold {number}/{len(splits)} (seed {seed}, fold {fold})"
            if not part.is_finished:
                notice(step)
                fresh = experiment.vary({"seed_everything": seed, "data.fold": fold})
                fresh.build()
                part_plan = Plan.of_one_fold(fresh)
                part_plan.check(part)
                if not run.is_finished:  # one that is gaining seeds stays whole until they are done
                    plan.write(run)
                _run_fold(part_plan, part, project, group=group)
                part.checkpoint.unlink(missing_ok=True)
            else:
                Plan.of_one_fold(experiment.vary({"seed_everything": seed, "data.fold": fold})).check(part)
            notice(f"{step}: UAR {percent(part.metrics['uar'])}, {describe(data.protocol)}")
        run.metrics_file.unlink(missing_ok=True)
        plan.write(run)
        run = Run(run.folder)
        _gather(run)
        with tracking.tracked(project, run, group, "summary") as logger:
            _finish(experiment, run, with_report=True)
            tracking.log_results(logger, run)
    return run


def _new_run(experiment: Experiment) -> Run:
    return Run.new(f"{experiment.model.family}-{experiment.datamodule.name}")


def _run_fold(
    plan: Plan, run: Run, project: str | None, group: str | None = None, resume: Path | None = None
) -> None:
    experiment = plan.experiment
    (((seed, fold), split),) = plan.splits.items()
    plan.write(run)
    with tracking.tracked(project, run, group, "fold" if group else "fit") as logger:
        if not search.candidates(experiment):
            train(experiment, run, resume, logger)
        elif not run.has("search"):
            search.search(experiment, run, logger)
        # Scoring the saved file shows that it holds all that prediction needs.
        recognizer = model_file.load(run.model).to(experiment.trainer.strategy.root_device)
        run.write("predictions", predict_clips(recognizer, split.test, seed, fold))
        _finish(experiment, run, with_report=group is None)
        tracking.log_results(logger, run)


def _gather(run: Run) -> None:
    folds = run.folds
    run.write("predictions", join_predictions([part.table("predictions") for part in folds.values()]))
    for name in ("history", "search"):
        found = [
            part.table(name).assign(seed=seed, fold=fold)
            for (seed, fold), part in folds.items()
            if part.has(name)
        ]
        if found:
            run.write(name, pd.concat(found, ignore_index=True))


def _finish(experiment: Experiment, run: Run, with_report: bool) -> None:
    data, predictions = experiment.datamodule, run.table("predictions")
    metrics = {
        "format": FORMAT,
        "family": experiment.model.family,
        "corpus": type(data).__name__,
        "protocol": data.protocol,
        "speakers_overlap": speakers_overlap(data.protocol),
        "synthetic": data.corpus.is_synthetic,
        "warnings": data.corpus.warnings,
        **summarise(predictions, run.table("clips")),
    }
    if run.model.exists():
        metrics["validation"] = registry.read_description(run.model)["provenance"]["validation"]
    if with_report and len(predictions):
        report.write(run, metrics)
    write_json(run.metrics_file, metrics)
