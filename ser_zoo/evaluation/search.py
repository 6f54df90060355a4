"""Choose settings within one fold, on its validation speakers alone."""

import itertools
import json
import shutil
from typing import Any

import pandas as pd
from lightning.pytorch.loggers import Logger

from ser_zoo.errors import require
from ser_zoo.evaluation.experiment import Experiment
from ser_zoo.evaluation.run import Run
from ser_zoo.evaluation.training import train
from ser_zoo.files import write_bytes
from ser_zoo.progress import notice
from ser_zoo.recognizer import model_file, registry

MAX_CANDIDATES = 1_000
# Anything else could change the split, and so move a test speaker into training.
SEARCHABLE = ("model", "trainer", "optimizer", "lr_scheduler", "data.batch_size")


def candidates(experiment: Experiment) -> list[dict[str, Any]]:
    """Every combination of the grid, or of each grid in a list, in order. Empty if there is no search."""
    grids = experiment.config.grid or []
    found: list[dict[str, Any]] = []
    for grid in grids if isinstance(grids, list) else [grids]:
        for name in (*grid, *(experiment.config.grid_trial or {})):
            require(
                name.startswith(SEARCHABLE), f"--grid cannot vary {name}; it takes {', '.join(SEARCHABLE)}"
            )
        both = grid.keys() & (experiment.config.grid_trial or {}).keys()
        require(not both, f"--grid_trial would override the grid's {', '.join(both)}")
        require(all(grid.values()), "--grid needs at least one value for each setting")
        for values in itertools.product(*grid.values()):
            if (candidate := dict(zip(grid, values, strict=True))) and candidate not in found:
                found.append(candidate)
            require(len(found) <= MAX_CANDIDATES, f"--grid has more than {MAX_CANDIDATES} combinations")
    return found


def check_grid(experiment: Experiment) -> None:
    """Try each value once, so that a mistyped one is reported before any training."""
    seen: set[str] = set()
    for candidate in candidates(experiment):
        if not (values := set(map(repr, candidate.items()))) <= seen:
            seen |= values
            experiment.vary(candidate | (experiment.config.grid_trial or {}))


def search(experiment: Experiment, run: Run, logger: Logger | None = None) -> None:
    """Leave the best candidate's model in the run, and every candidate's scores in search.csv."""
    trial, patience = experiment.config.grid_trial or {}, experiment.config.grid_patience
    options = candidates(experiment)
    trials = [Run(run.folder / "candidates" / str(number)) for number in range(len(options))]
    scores: list[dict[str, float]] = []
    best = 0
    for number, (candidate, attempt) in enumerate(zip(options, trials, strict=True)):
        if not attempt.model.exists():
            _train_candidate(experiment.vary(candidate | trial), attempt)
        scores.append(registry.read_description(attempt.model)["provenance"]["validation"])
        step = f"Candidate {number + 1}/{len(options)} {json.dumps(candidate)}"
        notice(f"{step}: validation UAR {100 * scores[-1]['uar']:.1f}")
        best = max(range(len(scores)), key=lambda index: (scores[index]["uar"], -scores[index]["loss"]))
        if patience and number - best >= patience:
            break

    if trial:
        _train_candidate(experiment.vary(options[best]), run, logger)
    else:
        for name in (run.checkpoint.name, run.model.name, "history.csv"):
            if (trials[best].folder / name).exists():
                write_bytes(run.folder / name, (trials[best].folder / name).read_bytes())
        for row in run.table("history").to_dict("records") if logger and run.has("history") else []:
            logger.log_metrics(row)  # type: ignore[union-attr, arg-type]
    recognizer = model_file.load(run.model)
    recognizer.provenance.chosen = options[best]
    model_file.save(recognizer, run.model)
    rows = [
        {"settings": json.dumps(candidate), **{f"val_{name}": value for name, value in score.items()}}
        | {"chosen": int(number == best)}
        for number, (candidate, score) in enumerate(zip(options, scores, strict=False))
    ]
    run.write("search", pd.DataFrame(rows))
    shutil.rmtree(run.folder / "candidates")


def _train_candidate(experiment: Experiment, run: Run, logger: Logger | None = None) -> None:
    experiment.build()
    train(experiment, run, logger=logger)
    for front_end in experiment.model.front_ends:  # the next candidate may need another encoder
        front_end.release()
