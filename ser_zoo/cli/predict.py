"""`ser-zoo predict`."""

import json
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ser_zoo.cli.arguments import Parser
from ser_zoo.errors import AudioError
from ser_zoo.progress import notice
from ser_zoo.tables import as_csv, percent, print_table, printable

if TYPE_CHECKING:
    from ser_zoo.recognizer.recognizer import Recognizer


def predict_command(arguments: list[str], summary: str) -> int:
    parser = Parser("predict", summary, ("table", "json", "csv"))
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="Audio files, or folders to search for them."
    )
    parser.add_argument("--model", help="A name from `ser-zoo list`, or a model file.")
    options = parser.parse_intermixed_args(arguments)

    from ser_zoo.audio import audio_files
    from ser_zoo.parallel import on_all_cores
    from ser_zoo.recognizer.model_file import load

    model = load(options.model)
    paths = [
        str(file)
        for path in options.paths
        for file in ((os.path.isdir(path) and audio_files(Path(path))) or [path])
    ]
    results = on_all_cores(partial(_label, model), paths, "Predicting")
    failures = [result for result in results if "error" in result]
    if options.format == "json":
        print(json.dumps(results, indent=2))
    elif options.format == "csv":
        columns = ["path", "label", *(f"p_{label}" for label in model.labels), "error"]
        rows = [
            row | {f"p_{label}": p for label, p in row.get("probabilities", {}).items()} for row in results
        ]
        print(as_csv(rows, columns), end="")
    elif len(failures) < len(results):
        print_table([_table_row(result) for result in results if "error" not in result])
    for failure in failures:
        notice(f"ser-zoo: error: {printable(failure['error'])}")
    return int(bool(failures))


def _label(model: "Recognizer", path: str) -> dict[str, Any]:
    if os.path.isdir(path):
        return {"path": path, "error": f"{path}: this folder holds no audio files"}
    try:
        prediction = model.predict(path)
    except AudioError as error:
        return {"path": path, "error": str(error)}
    return {"path": path, "label": prediction.label, "probabilities": prediction.probabilities}


def _table_row(result: dict[str, Any]) -> dict[str, str]:
    (_, first), *others = sorted(result["probabilities"].items(), key=lambda item: -item[1])
    return {
        "path": result["path"],
        "label": result["label"],
        "probability": f"{percent(first)}%",
        "next": ", ".join(f"{label} {percent(p)}%" for label, p in others[:2]),
    }
