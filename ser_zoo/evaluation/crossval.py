"""Run every fold and seed, and gather their results."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ser_zoo.data.clip import Corpus
from ser_zoo.errors import require
from ser_zoo.evaluation import search, tracking
from ser_zoo.evaluation.engine import lightning_tamed
from ser_zoo.evaluation.experiment import Experiment
from ser_zoo.evaluation.fitting import finish, new_run, train_and_score
from ser_zoo.evaluation.metrics import join_predictions
from ser_zoo.evaluation.plan import Plan
from ser_zoo.evaluation.run import Run
from ser_zoo.evaluation.spread import Spread
from ser_zoo.progress import notice
from ser_zoo.protocols import describe
from ser_zoo.tables import percent

MAX_SEEDS = 100
Key = tuple[int, int]  # seed and fold


def run_fold(
    settings: dict[str, Any], corpus: Corpus, folder: Path, project: str | None, group: str, key: Key
) -> None:
    """Finish one fold of the run in `folder`. It can be repeated, after a kill or on another machine."""
    part = Run(folder).fold(*key)
    with lightning_tamed(), part.locked(wait=True):
        experiment = Experiment.from_settings(settings, {"seed_everything": key[0], "data.fold": key[1]})
        experiment.datamodule.corpus = corpus
        plan = Plan.of_one_fold(experiment)
        plan.check(part)
        if not part.is_finished:
            experiment.build()
            train_and_score(plan, part, project, group)
        part.checkpoint.unlink(missing_ok=True)


def crossval(
    experiment: Experiment,
    out: Path | None = None,
    seeds: int = 1,
    project: str | None = None,
    spread: Spread = Spread(),
) -> Run:
    """Folds that are finished are kept, so the same call continues a stopped run or adds seeds to one."""
    data = experiment.datamodule
    require(1 <= seeds <= MAX_SEEDS, f"--seeds must be from 1 to {MAX_SEEDS}")
    require(
        data.protocol_used != "no-test", "--data.protocol no-test has nothing to cross-validate; use `fit`"
    )
    require(
        out or spread.task is None, "the tasks of an array must agree on a folder; give each the same --out"
    )
    tracking.check_login(project)
    splits = {
        (seed, fold): split
        for seed in range(data.run_seed, data.run_seed + seeds)
        for fold, split in enumerate(data.splits(seed))
    }
    require(all(split.test for split in splits.values()), "no clip is marked test; give --data.protocol")
    require(0 <= (spread.task or 0) < len(splits), f"--task must be from 0 to {len(splits) - 1} here")
    plan = Plan(experiment, splits)
    plan.announce()
    search.check_grid(experiment)
    if experiment.config.init:
        experiment.starting_point(splits.values())
    experiment.vary({"data.fold": 0}).build()  # a mistake shows before any folder is made
    run = Run(out) if out else new_run(experiment)
    group = tracking.group_name(run, experiment.settings)
    # A worker may have another working directory.
    corpus = replace(
        data.corpus, clips=[replace(clip, path=clip.path.absolute()) for clip in data.corpus.clips]
    )
    work = partial(run_fold, experiment.settings, corpus, run.folder.resolve(), project, group)
    with run.locked(wait=spread.task is not None):
        fitted = any(path.exists() for path in (run.checkpoint, run.model, run.folder / "candidates"))
        require(not fitted, f"{run.folder} belongs to `fit`; choose another --out")
        plan.check(run)
        if run.is_finished and len(run.metrics["folds"]) == len(splits):
            notice(f"{run.folder} is already finished")
            return run
        if not run.is_finished:  # one that is gaining seeds stays whole until they are done
            plan.write(run)
        if spread.task is None:
            notice(f"Writing to {run.folder}. After a stop, repeat the command with --out {run.folder}")
            _run_folds(work, list(splits), plan, run, spread)
            return _gather(plan, run, project, group)
    _run_folds(work, [list(splits)[spread.task]], plan, run, Spread())
    notice("When every task is done, repeat the command without --task to gather the results.")
    return run


def _run_folds(work: Callable[[Key], None], keys: list[Key], plan: Plan, run: Run, spread: Spread) -> None:
    data = plan.experiment.datamodule
    for done, (seed, fold) in enumerate(spread.run(work, keys), 1):
        uar = percent(run.fold(seed, fold).metrics["uar"])
        notice(
            f"Seed {seed}, fold {fold}: UAR {uar}, {describe(data.protocol_used)}; {done} of {len(keys)} done"
        )


def _gather(plan: Plan, run: Run, project: str | None, group: str) -> Run:
    run.metrics_file.unlink(missing_ok=True)
    plan.write(run)
    run = Run(run.folder)
    folds = run.folds
    for name in ("predictions", "windows", "history", "search"):
        found = [
            part.table(name).assign(seed=seed, fold=fold)
            for (seed, fold), part in folds.items()
            if part.has(name)
        ]
        if found:
            run.write(name, join_predictions(found))
    with tracking.tracked(project, run, group, "summary") as logger:
        finish(plan.experiment, run, with_report=True)
        tracking.log_results(logger, run)
    return run
