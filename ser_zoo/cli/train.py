"""`ser-zoo fit`, `validate`, `test`, `crossval` and `search`: the commands that take a config."""

import logging
import shlex
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.utilities.exceptions import SIGTERMException

from ser_zoo.data.splits import describe
from ser_zoo.errors import UserError, require
from ser_zoo.evaluation import fitting, recipes, search, wording
from ser_zoo.evaluation.experiment import Experiment
from ser_zoo.evaluation.run import Run
from ser_zoo.evaluation.training import score_checkpoint
from ser_zoo.tables import percent, print_table, printable

# Lightning's advice on things that are deliberate here.
EXPECTED_WARNINGS = (
    ".*does not have many workers",
    ".*configure_optimizers. returned .None",
    ".*smaller than the logging interval",
    "Checkpoint directory .* exists",
    ".*isinstance.treespec, LeafSpec",
)


@contextmanager
def _experiment(command: str, arguments: list[str], summary: str) -> Iterator[Experiment]:
    informs = any(argument.endswith(("-h", "help")) or ".help" in argument for argument in arguments)
    names = ", ".join(recipes.bundled_recipes())
    expanded = recipes.expand(arguments)
    require(
        informs or any(argument.startswith(("--config=", "--model")) for argument in expanded),
        f"{command} needs --config: a run's config.yaml, a YAML file of your own, or one of {names}",
    )
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        for message in EXPECTED_WARNINGS:
            warnings.filterwarnings("ignore", message)
        try:
            yield Experiment(expanded, command, f"{summary} --config takes a YAML file or one of {names}.")
        except torch.OutOfMemoryError as error:
            raise UserError("the GPU is out of memory; lower --data.batch_size") from error
        except (MisconfigurationException, ValueError, RuntimeError) as error:
            # These two libraries check their own options. An error from anywhere else is a fault of ours.
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            if not frame.f_globals.get("__name__", "").startswith(("lightning.", "torch.optim")):
                raise
            raise UserError(" ".join(str(error).split())) from error
        except SIGTERMException:
            raise SystemExit(143) from None  # Lightning's own exit would report success


def _path(text: str | None) -> Path | None:
    return Path(text).expanduser() if text else None


def fit_command(arguments: list[str], summary: str) -> None:
    with _experiment("fit", arguments, summary) as experiment:
        options = experiment.config
        run = fitting.fit(experiment, _path(options.out), _path(options.ckpt_path), options.wandb)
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
        run = fitting.crossval(experiment, _path(options.out), options.seeds, options.wandb)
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
    print(f"{type(data).__name__}, fold {data.fold} of {describe(data.protocol)}")
    print_table([{"score": name, "value": f"{value:.4f}"} for name, value in sorted(scores.items())])


def _print_summary(run: Run) -> None:
    metrics = run.metrics
    if metrics["uar"] is None:
        print(f"No clips were held out for testing. Validation UAR: {percent(metrics['validation']['uar'])}")
        return
    print(wording.heading(metrics))
    print(f"{metrics['clips']} test clips by {metrics['speakers'] or 'unnamed'} speakers\n")
    print_table(wording.headline_rows(metrics))
    if run.has("search"):
        trials = run.table("search")
        print()
        for settings, folds in trials[trials["chosen"] == 1]["settings"].value_counts().items():
            print(f"Chosen in {folds} of {len(metrics['folds'])} folds: {printable(settings)}")
    print("", *wording.cautions(metrics), f"Report: {run.folder / 'report.html'}", sep="\n")
