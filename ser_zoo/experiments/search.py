"""Choose settings within one fold, on its validation speakers alone."""

import json
import shutil

import pandas as pd
from lightning.pytorch.loggers import Logger

from ser_zoo.data.targets import spec_for
from ser_zoo.experiments.experiment import Experiment
from ser_zoo.experiments.training import Training
from ser_zoo.files import write_bytes
from ser_zoo.inference import registry
from ser_zoo.progress import notice
from ser_zoo.recognizer import model_file
from ser_zoo.run_folder.run import Run


def search(experiment: Experiment, run: Run, logger: Logger | None = None) -> None:
    """Leave the best candidate's model in the run, and every candidate's scores in search.csv."""
    grid, merit = experiment.grid, spec_for(experiment.data).merit
    options = grid.candidates
    trials = [Run(run.folder / "candidates" / str(number)) for number in range(len(options))]
    scores: list[dict[str, float]] = []
    best = 0
    for number, (candidate, attempt) in enumerate(zip(options, trials, strict=True)):
        if not attempt.model.exists():
            _train(experiment.varied(candidate | grid.trial), attempt)
        scores.append(registry.read_description(attempt.model)["provenance"]["validation"])
        step = f"Candidate {number + 1}/{len(options)} {json.dumps(candidate)}"
        notice(f"{step}: validation UAR {100 * scores[-1]['uar']:.1f}")
        best = max(range(len(scores)), key=lambda index: merit(scores[index]))
        if grid.patience and number - best >= grid.patience:
            break

    if grid.trial:
        _train(experiment.varied(options[best]), run, logger)
    else:
        for name in (run.checkpoint.name, run.model.name, "history.csv"):
            if (trials[best].folder / name).exists():
                write_bytes(run.folder / name, (trials[best].folder / name).read_bytes())
        for row in run.table("history").to_dict("records") if logger and run.has("history") else []:
            logger.log_metrics(row)  # type: ignore[union-attr, arg-type]
    recognizer = model_file.read(run.model)
    recognizer.provenance.chosen = options[best]
    model_file.save(recognizer, run.model)
    rows = [
        {"settings": json.dumps(candidate), **{f"val_{name}": value for name, value in score.items()}}
        | {"chosen": int(number == best)}
        for number, (candidate, score) in enumerate(zip(options, scores, strict=False))
    ]
    run.write("search", pd.DataFrame(rows))
    shutil.rmtree(run.folder / "candidates")


def _train(experiment: Experiment, run: Run, logger: Logger | None = None) -> None:
    Training(experiment).build().train(run, logger=logger)
    for front_end in experiment.model.front_ends:  # the next candidate may need another encoder
        front_end.release()
