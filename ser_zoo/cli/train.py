"""`ser-zoo fit`, `validate`, `test`, `crossval` and `search`: the commands that take a config."""

import shlex
from typing import Any, Literal

from ser_zoo.cli.options import Options
from ser_zoo.errors import UserError, require
from ser_zoo.experiments import recipes
from ser_zoo.experiments.checkpoint_scores import score_checkpoint
from ser_zoo.experiments.corpus_settings import corpus_path
from ser_zoo.experiments.crossval import crossval
from ser_zoo.experiments.experiment import Experiment
from ser_zoo.experiments.fit import fit
from ser_zoo.experiments.parsing import parse
from ser_zoo.experiments.schema import ExperimentParser, experiment_parser
from ser_zoo.experiments.trainer import device_settings
from ser_zoo.experiments.workers import Workers
from ser_zoo.files import optional_path
from ser_zoo.protocols import describe
from ser_zoo.run_folder.run import Run
from ser_zoo.scoring import wording
from ser_zoo.tables import percent, print_table, printable


def _parser(command: str, summary: str) -> ExperimentParser:
    parser = experiment_parser(prog=f"ser-zoo {command}", description=summary)
    parser.advice = f"See `ser-zoo {command} --help` for the options."
    parser.add_argument("-c", "--config", action="config", help=f"A YAML file, or one of {_recipe_names()}.")
    parser.add_argument(
        "--device", type=str | None, help="cpu, cuda, cuda:N or mps. By default, a GPU if there is one."
    )
    if command not in ("validate", "test"):
        parser.add_argument(
            "--out", type=str | None, help="The run's folder. By default, a new one in runs/."
        )
        parser.add_argument("--wandb", type=str | None, help="Log to this Weights & Biases project.")
    if command in ("crossval", "search"):
        parser.add_argument(
            "--jobs", type=int, default=1, help="Run this many folds at once, on cores or GPUs."
        )
        parser.add_argument(
            "--ray", type=str | None, help="Run folds on the Ray cluster at this address, or auto."
        )
        parser.add_argument(
            "--task", type=int | None, help="Run only this fold of the whole list, from 0: for a job array."
        )
        parser.add_argument("--seeds", type=int, default=1, help="Repeat with this many consecutive seeds.")
    else:
        parser.add_argument("--ckpt_path", type=str | None, help="A run's last.ckpt.")
    return parser


def _recipe_names() -> str:
    return ", ".join(recipes.bundled_recipes())


def read_command(command: str, arguments: list[str], summary: str = "") -> tuple[Experiment, Any]:
    """The experiment, and the options that say where and how it runs."""
    options = Options.of(arguments)
    informs = any(argument.endswith(("-h", "help")) or ".help" in argument for argument in arguments)
    require(
        informs or options.configs or options.init or any(name.startswith("model") for name in options.given),
        f"{command} needs --config: a run's config.yaml, a YAML file, or one of {_recipe_names()}",
    )
    layers = recipes.layers(options.configs, bool(options.corpus), options.init, options.given)
    require(
        not any("device" in layer for layer in layers), "in a config, set trainer.accelerator, not device"
    )
    if options.device:
        layers.append(device_settings(options.device))
    corpus = ["--data", corpus_path(options.corpus)] if options.corpus else []
    split = ["--data.use_split=false"] if recipes.follows_the_protocol(options.given) else []
    parsed = parse(_parser(command, summary), layers, [*corpus, *options.rest, *split])
    return Experiment.from_parsed(parsed), parsed.objects


def fit_command(arguments: list[str], summary: str) -> None:
    experiment, options = read_command("fit", arguments, summary)
    run = fit(experiment, optional_path(options.out), optional_path(options.ckpt_path), options.wandb)
    if run is None:
        return
    _print_summary(run)
    print(f"Model:  {run.model}")
    if run.metrics["synthetic"]:
        print("\nNext, train on real speech (a 40 MB download):\n  ser-zoo fit --config cnn --data EmoDB")
    else:
        print(f"\nNext, label a recording:\n  ser-zoo predict FILE --model {shlex.quote(str(run.model))}")


def crossval_command(arguments: list[str], summary: str, command: str = "crossval") -> None:
    experiment, options = read_command(command, arguments, summary)
    if command == "search":
        experiment.grid.check_not_empty()
    workers = Workers(options.jobs, options.ray, options.task)
    run = crossval(experiment, optional_path(options.out), options.seeds, options.wandb, workers)
    if options.task is None:
        _print_summary(run)


def search_command(arguments: list[str], summary: str) -> None:
    crossval_command(arguments, summary, "search")


def validate_command(arguments: list[str], summary: str) -> None:
    _score("validate", arguments, summary)


def test_command(arguments: list[str], summary: str) -> None:
    _score("test", arguments, summary)


def _score(command: Literal["validate", "test"], arguments: list[str], summary: str) -> None:
    experiment, options = read_command(command, arguments, summary)
    if (path := optional_path(options.ckpt_path)) is None:
        raise UserError(f"{command} needs trained weights: --ckpt_path RUN/last.ckpt")
    scores, data = score_checkpoint(experiment, path, command), experiment.data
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
    if "ccc" in metrics:
        print(f"\n{printable(wording.numbers(metrics))}")
    if run.has("search"):
        trials = run.table("search")
        print()
        for settings, folds in trials[trials["chosen"] == 1]["settings"].value_counts().items():
            print(f"Chosen in {folds} of {len(metrics['folds'])} folds: {printable(settings)}")
    print("", *wording.cautions(metrics), f"Report: {run.report}", sep="\n")
