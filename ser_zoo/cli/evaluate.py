"""`ser-zoo evaluate`."""

import json
from pathlib import Path
from typing import Any

from ser_zoo.cli.arguments import Parser, split_off_corpus_options
from ser_zoo.errors import require
from ser_zoo.files import write_text
from ser_zoo.progress import notice
from ser_zoo.tables import as_csv, print_table, printable


def _parser(summary: str) -> Parser:
    parser = Parser("evaluate", summary, ("table", "json", "csv"))
    parser.allow_abbrev = False
    parser.epilog = (
        "The corpus takes the options of `fit`: --data.root, --data.labels, --data.merge and so on."
    )
    parser.add_argument(
        "source", nargs="?", metavar="MODEL|RUN", help="A pretrained name, model file or run folder."
    )
    parser.add_argument("--model", help="The same, as an option.")
    parser.add_argument("--data", metavar="CLASS", help="The corpus. Without it, a run's own test clips.")
    parser.add_argument("--noise", type=Path, metavar="DIR", help="A folder of noise recordings to mix in.")
    parser.add_argument("--snr", type=float, nargs="+", metavar="DB", help="For --noise. By default 0 5 10.")
    parser.add_argument("--telephone", action="store_true", help="Also score through a telephone band.")
    parser.add_argument("--gain", type=float, nargs="+", default=[], metavar="DB", help="Changes of level.")
    parser.add_argument(
        "--enrol",
        type=int,
        default=0,
        metavar="N",
        help="Also score after enrolling each speaker on N clips.",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="A new folder for scores.csv and predictions.csv."
    )
    return parser


def evaluate_command(arguments: list[str], summary: str) -> None:
    arguments, corpus_options = split_off_corpus_options(arguments)
    options = _parser(summary).parse_args(arguments)
    require(options.noise or not options.snr, "--snr needs --noise, a folder of noise recordings")
    require(options.enrol >= 0, "--enrol takes a number of clips")
    if options.out and options.out.exists():
        require(
            options.out.is_dir() and not any(options.out.iterdir()),
            f"--out {options.out} must be a new folder",
        )

    from ser_zoo.evaluation import evaluate
    from ser_zoo.evaluation.compare import readable
    from ser_zoo.evaluation.conditions import conditions
    from ser_zoo.evaluation.run import write_table

    under = conditions(options.noise, options.snr or [0, 5, 10], options.telephone, options.gain)
    tasks, protocol = evaluate.plan(options.source or options.model, options.data, corpus_options)
    left_out: dict[str, Any] = {
        "speakers": sorted({speaker for task in tasks for speaker in task.speakers_left_out}),
        "labels": sorted({label for task in tasks for label in task.labels_left_out}),
        "clips": max(task.clips_left_out for task in tasks),
    }
    notice("Device: CPU")
    predictions = evaluate.predict(tasks, under, options.enrol)
    scores = evaluate.scores(predictions, protocol)
    if options.out:
        write_table(options.out / "predictions.csv", predictions)
        write_text(options.out / "scores.csv", as_csv(scores))

    say: Any = print if options.format == "table" else notice
    if left_out["speakers"]:
        say(f"Left out speakers that the model was trained on: {printable(', '.join(left_out['speakers']))}")
    if left_out["labels"]:
        say(f"Left out labels that model and corpus do not share: {printable(', '.join(left_out['labels']))}")
    if left_out["clips"]:
        say(f"Left out {left_out['clips']} clips in all\n")
    if options.format == "json":
        print(json.dumps({"scores": scores, "left_out": left_out}, indent=2))
    elif options.format == "csv":
        print(as_csv(scores), end="")
    else:
        print_table([readable(row) for row in scores])
