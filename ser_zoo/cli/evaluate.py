"""`ser-zoo evaluate`."""

import json
from pathlib import Path

from ser_zoo.cli.arguments import Parser, split_off_corpus_options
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
    parser.add_argument(
        "--snr", type=float, nargs="+", default=[], metavar="DB", help="For --noise. By default 0 5 10."
    )
    parser.add_argument("--telephone", action="store_true", help="Also score through a telephone band.")
    parser.add_argument("--gain", type=float, nargs="+", default=[], metavar="DB", help="Changes of level.")
    parser.add_argument(
        "--enrol",
        type=int,
        default=0,
        metavar="N",
        help="Also score after enrolling each speaker on N clips.",
    )
    parser.add_device("auto")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="A new folder for the run. By default, one in runs/."
    )
    return parser


def evaluate_command(arguments: list[str], summary: str) -> None:
    arguments, corpus_options = split_off_corpus_options(arguments)
    options = _parser(summary).parse_args(arguments)

    from ser_zoo.cli.corpus import corpus_from
    from ser_zoo.experiments.evaluate import corpus_layer, run_evaluation
    from ser_zoo.scoring import wording
    from ser_zoo.scoring.conditions import Conditions

    model = options.source or options.model
    conditions = Conditions(
        options.noise, (*options.snr,), options.telephone, (*options.gain,), options.enrol
    )
    data = corpus_from(corpus_layer(model, options.data), corpus_options)
    run = run_evaluation(model, data, not options.data, conditions, options.device, options.out)

    scores, say = run.metrics["conditions"], print if options.format == "table" else notice
    for line in wording.left_out(run.metrics):
        say(printable(line))
    if options.format == "json":
        print(json.dumps({"scores": scores, "left_out": run.metrics["left_out"]}, indent=2))
    elif options.format == "csv":
        print(as_csv(scores), end="")
    else:
        print_table(list(map(wording.readable, scores)))
    if "ccc" in run.metrics:
        say(printable(wording.numbers(run.metrics)))
    say(f"Report: {run.report}")
