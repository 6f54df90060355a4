"""`ser-zoo fit`, `validate`, `test`, `crossval` and `search`: the commands that take a config."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ser_zoo.data.feature_set import features_held
from ser_zoo.errors import UserError, require
from ser_zoo.evaluation import crossval, fitting, recipes, search, wording
from ser_zoo.evaluation.engine import lightning_tamed
from ser_zoo.evaluation.experiment import Experiment
from ser_zoo.evaluation.run import Run
from ser_zoo.evaluation.spread import Spread
from ser_zoo.evaluation.training import score_checkpoint
from ser_zoo.protocols import describe
from ser_zoo.tables import percent, print_table, printable


@contextmanager
def _experiment(command: str, arguments: list[str], summary: str) -> Iterator[Experiment]:
    informs = any(argument.endswith(("-h", "help")) or ".help" in argument for argument in arguments)
    names = ", ".join(recipes.bundled_recipes())
    expanded = recipes.expand(arguments)
    require(
        informs or any(argument.startswith(("--config=", "--model")) for argument in expanded),
        f"{command} needs --config: a run's config.yaml, a YAML file of your own, or one of {names}",
    )
    with lightning_tamed(), features_held():
        yield Experiment(expanded, command, f"{summary} --config takes a YAML file or one of {names}.")


def _path(text: str | None) -> Path | None:
    return Path(text).expanduser() if text else None


def fit_command(arguments: list[str], summary: str) -> None:
    with _experiment("fit", arguments, summary) as experiment:
        options = experiment.config
        run = fitting.fit(experiment, _path(options.out), _path(options.ckpt_path), options.wandb)
    if not experiment.trainer.is_global_zero:
        return
    _print_summary(run)
    print(f"Model:  {run.model}")
    if run.metrics["synthetic"]:
        print("\nNext, train on real speech (a 40 MB download):\n  ser-zoo fit --config cnn --data EmoDB")
    else:
        print(f"\nNext, label a recording:\n  ser-zoo predict FILE --model {shlex.quote(str(run.model))}")


def crossval_command(arguments: list[str], summary: str, command: str = "crossval") -> None:
    with _experiment(command, arguments, summary) as experiment:
        options = experiment.config
        if command == "search":
            require(
                search.candidates(experiment),
                "search needs a grid, such as --grid '{model.svm.c: [1, 3, 10]}'",
            )
        spread = Spread(options.jobs, options.ray, options.task)
        run = crossval.crossval(experiment, _path(options.out), options.seeds, options.wandb, spread)
    if options.task is None:
        _print_summary(run)


def search_command(arguments: list[str], summary: str) -> None:
    crossval_command(arguments, summary, "search")


def validate_command(arguments: list[str], summary: str) -> None:
    _score("validate", "val", arguments, summary)


def test_command(arguments: list[str], summary: str) -> None:
    _score("test", "test", arguments, summary)


def _score(command: str, part: str, arguments: list[str], summary: str) -> None:
    with _experiment(command, arguments, summary) as experiment:
        path = _path(experiment.config.ckpt_path)
        if path is None:
            raise UserError(f"{command} needs trained weights: --ckpt_path RUN/last.ckpt")
        scores = score_checkpoint(experiment, path, part)
    data = experiment.datamodule
    print(f"{type(data).__name__}, fold {data.fold} of {describe(data.protocol_used)}")
    print_table([{"score": name, "value": f"{value:.4f}"} for name, value in sorted(scores.items())])


def _print_summary(run: Run) -> None:
    metrics = run.metrics
    if metrics["uar"] is None:
        print(f"No clips were held out for testing. Validation UAR: {percent(metrics['validation']['uar'])}")
        return
    print(wording.heading(metrics))
    print(f"{wording.tested(metrics)}\n")
    print_table(wording.headline_rows(metrics))
    if "windows" in metrics:
        print(f"\n{wording.per_window(metrics)}")
    if run.has("search"):
        trials = run.table("search")
        print()
        for settings, folds in trials[trials["chosen"] == 1]["settings"].value_counts().items():
            print(f"Chosen in {folds} of {len(metrics['folds'])} folds: {printable(settings)}")
    print("", *wording.cautions(metrics), f"Report: {run.folder / 'report.html'}", sep="\n")
