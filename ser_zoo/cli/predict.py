"""`ser-zoo predict`."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ser_zoo.cli.arguments import Parser
from ser_zoo.errors import AudioError, require
from ser_zoo.files import write_bytes
from ser_zoo.progress import notice
from ser_zoo.tables import as_csv, percent, print_table, printable

if TYPE_CHECKING:
    from ser_zoo.inference.results import Prediction

Result = dict[str, Any]
STANDARD_INPUT = "-"


def _parser(summary: str) -> Parser:
    parser = Parser("predict", summary, ("table", "json", "csv"))
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="PATH",
        help="Audio files, folders to search for them, or - for standard input.",
    )
    parser.add_argument("--model", help="A name from `ser-zoo list`, a model file, or a hub repository.")
    parser.add_argument("--timeline", action="store_true", help="Also label each stretch of speech.")
    parser.add_argument(
        "--plot", type=Path, metavar="DIR", help="Draw each timeline as a PNG in this folder."
    )
    parser.add_argument(
        "--enrol",
        "--enroll",
        action="append",
        metavar="PATH",
        help="A folder of this speaker's clips in varied moods; or a file, given once per clip.",
    )
    parser.add_argument(
        "--any-sound", action="store_true", help="Hear the whole file as in training, speech or not."
    )
    parser.add_argument("--text", default="", help="What is said, for a model that cuts clips into words.")
    return parser


def predict_command(arguments: list[str], summary: str) -> int:
    options = _parser(summary).parse_intermixed_args(arguments)
    require(not (options.plot and options.plot.is_file()), f"--plot {options.plot} is a file; name a folder")
    require(options.paths.count(STANDARD_INPUT) < 2, "standard input (-) can be read only once")

    from ser_zoo.recognizer.model_file import load

    timed = bool(options.timeline or options.plot)
    model = load(options.model)
    if timed:
        model.check_timeline()
    model.needs_speech = timed or (model.needs_speech and not options.any_sound)
    if options.enrol:
        model = model.enrol(_files(options.enrol))
    paths = _files(options.paths)
    outcomes = model.predict_many(list(map(_source, paths)), text=options.text)
    results = [_result(path, outcome, timed) for path, outcome in zip(paths, outcomes, strict=True)]
    if options.plot:
        _draw([result for result in results if "segments" in result], options.plot)
    failures = [result for result in results if "error" in result]
    if options.format == "json":
        print(json.dumps(results, indent=2))
    elif options.format == "csv":
        times = ["start", "end"] if timed else []
        columns = ["path", *times, "label", *(f"p_{label}" for label in model.labels), "error"]
        rows = [
            row | {f"p_{k}": p for k, p in row.get("probabilities", {}).items()} for row in _rows(results)
        ]
        print(as_csv(rows, columns), end="")
    elif len(failures) < len(results):
        print_table([_table_row(row) for row in _rows(results) if "error" not in row])
    for result in results:
        for warning in result.get("warnings", ()):
            notice(printable(f"Warning: {result['path']}: {warning}"))
    for failure in failures:
        notice(f"ser-zoo: error: {printable(failure['error'])}")
    return int(bool(failures))


def _files(paths: list[str]) -> list[str]:
    from ser_zoo.audio import audio_files

    found = ([*map(str, audio_files(Path(path)))] if os.path.isdir(path) else [] for path in paths)
    return [file for path, files in zip(paths, found, strict=True) for file in files or [path]]


def _source(path: str) -> Any:
    from ser_zoo.audio.source import Source

    if path != STANDARD_INPUT:
        return path
    require(not sys.stdin.isatty(), "- reads a file from standard input: ser-zoo predict - < call.m4a")
    return Source(sys.stdin.buffer, "standard input")


def _result(path: str, outcome: "Prediction | AudioError", timed: bool) -> Result:
    from ser_zoo.inference.results import NO_SPEECH

    if os.path.isdir(path):
        return {"path": path, "error": f"{path}: this folder holds no audio files"}
    if isinstance(outcome, AudioError):
        remedy = "; --any-sound labels it anyway" if outcome.reason == NO_SPEECH and not timed else ""
        return {"path": path, "error": f"{outcome}{remedy}"}
    result: Result = {"path": path, "label": outcome.label, "probabilities": outcome.probabilities}
    if outcome.warnings:
        result["warnings"] = outcome.warnings
    return result | ({"segments": list(map(asdict, outcome.segments))} if timed else {})


def _draw(results: list[Result], folder: Path) -> None:
    from ser_zoo.evaluation import plots

    unique = len({Path(result["path"]).stem.lower() for result in results}) == len(results)
    for number, result in enumerate(results, 1):
        path = Path(result["path"])
        picture = folder / f"{'' if unique else f'{number}-'}{path.stem}-timeline.png"
        with plots.style():
            write_bytes(picture, plots.png(plots.timeline(result["segments"]), printable(path.name)))
        notice(f"Picture: {picture}")


def _rows(results: list[Result]) -> list[Result]:
    """Each file's row, and then a row for each of its segments."""
    return [
        row
        for result in results
        for row in (result, *({"path": result["path"]} | segment for segment in result.get("segments", ())))
    ]


def _table_row(row: Result) -> dict[str, str]:
    (_, first), *others = sorted(row["probabilities"].items(), key=lambda item: -item[1])
    seconds = f"{row['start']:.1f} to {row['end']:.1f}" if "start" in row else "all"
    return {
        "path": "" if "start" in row else row["path"],
        **({"seconds": seconds} if "start" in row or "segments" in row else {}),
        "label": row["label"],
        "probability": f"{percent(first)}%",
        "next": ", ".join(f"{label} {percent(p)}%" for label, p in others[:2]),
    }
