"""`ser-zoo predict`."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ser_zoo.cli.arguments import Parser
from ser_zoo.errors import AudioError, require
from ser_zoo.files import write_bytes
from ser_zoo.progress import notice
from ser_zoo.tables import as_csv, percent, print_table, printable

if TYPE_CHECKING:
    from ser_zoo.recognizer.recognizer import Prediction, Recognizer

Result = dict[str, Any]


def _parser(summary: str) -> Parser:
    parser = Parser("predict", summary, ("table", "json", "csv"))
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="Audio files, or folders to search for them."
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
        "--any-sound", action="store_true", help="Label a file even if no speech is found in it."
    )
    parser.add_argument("--text", default="", help="What is said, for a model that cuts clips into words.")
    return parser


def predict_command(arguments: list[str], summary: str) -> int:
    options = _parser(summary).parse_intermixed_args(arguments)
    require(not (options.plot and options.plot.is_file()), f"--plot {options.plot} is a file; name a folder")

    from ser_zoo.recognizer.model_file import load

    model = load(options.model)
    model.needs_speech &= not options.any_sound
    if options.enrol:
        model = model.enrol(_files(options.enrol))
    paths = _files(options.paths)
    pipes = [path for path in paths if Path(path).is_fifo()] if options.timeline or options.plot else []
    require(
        not pipes, f"a timeline reads its file twice, so {''.join(pipes[:1])} cannot be a pipe; save it first"
    )
    results = list(map(_result, paths, model.predict_many(paths, text=options.text)))
    if options.timeline or options.plot:
        results = _with_timelines(model, results, options.plot)
    failures = [result for result in results if "error" in result]
    if options.format == "json":
        print(json.dumps(results, indent=2))
    elif options.format == "csv":
        times = ["start", "end"] if options.timeline or options.plot else []
        columns = ["path", *times, "label", *(f"p_{label}" for label in model.labels), "error"]
        rows = [
            row | {f"p_{k}": p for k, p in row.get("probabilities", {}).items()} for row in _rows(results)
        ]
        print(as_csv(rows, columns), end="")
    elif len(failures) < len(results):
        print_table([_table_row(row) for row in _rows(results) if "error" not in row])
    for failure in failures:
        notice(f"ser-zoo: error: {printable(failure['error'])}")
    return int(bool(failures))


def _files(paths: list[str]) -> list[str]:
    from ser_zoo.audio import audio_files

    found = ([*map(str, audio_files(Path(path)))] if os.path.isdir(path) else [] for path in paths)
    return [file for path, files in zip(paths, found, strict=True) for file in files or [path]]


def _result(path: str, outcome: "Prediction | AudioError") -> Result:
    if os.path.isdir(path):
        return {"path": path, "error": f"{path}: this folder holds no audio files"}
    return {"path": path} | ({"error": str(outcome)} if isinstance(outcome, AudioError) else asdict(outcome))


def _with_timelines(model: "Recognizer", results: list[Result], plots: Path | None) -> list[Result]:
    from ser_zoo.parallel import on_all_cores
    from ser_zoo.recognizer.recognizer import NO_SPEECH

    def timed(result: Result) -> Result:
        if "error" in result:
            return result
        try:
            if segments := model.timeline(result["path"]):
                return result | {"segments": list(map(asdict, segments))}
            raise AudioError(result["path"], NO_SPEECH)
        except AudioError as error:
            return _result(result["path"], error)

    results = on_all_cores(timed, results, "Timelines")
    if plots:
        _draw([result for result in results if "segments" in result], plots)
    return results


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
