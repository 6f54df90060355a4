"""`ser-zoo explain`."""

import json
from pathlib import Path
from typing import Any

from ser_zoo.cli.arguments import Parser
from ser_zoo.errors import require
from ser_zoo.extras import check_installed
from ser_zoo.files import write_bytes
from ser_zoo.progress import notice
from ser_zoo.tables import percent, printable


def explain_command(arguments: list[str], summary: str) -> None:
    parser = Parser("explain", summary, ("table", "json"))
    parser.add_argument("path", type=Path, metavar="FILE", help="A recording.")
    parser.add_argument("--model", help="A name from `ser-zoo list`, or a model file.")
    parser.add_argument(
        "--out", type=Path, help="A .png file, or a folder. By default <FILE>-explained.png here."
    )
    parser.add_argument("--text", default="", help="What is said, in English: adds the pitch of each word.")
    options = parser.parse_args(arguments)
    out = options.out or Path()
    if out.is_dir() or not out.suffix:
        out /= f"{options.path.stem}-explained.png"
    require(out.suffix.lower() == ".png", f"--out {out} must end in .png, or be a folder")
    if options.text:
        check_installed("parselmouth", "transformers")

    from ser_zoo import audio
    from ser_zoo.recognizer.model_file import read
    from ser_zoo.reports import plots
    from ser_zoo.reports.explain import explain, plot

    model = read(options.model)
    explanation = explain(model, audio.read(options.path), options.text, options.path)
    for warning in explanation.prediction.warnings:
        notice(printable(f"Warning: {options.path}: {warning}"))
    label, probabilities = explanation.prediction.label, explanation.prediction.probabilities
    title = printable(f"{options.path.name}: {label} ({percent(probabilities[label])}%), by {model.family}")
    with plots.style():
        write_bytes(out, plots.png(plot.draw(explanation), title))
    gates = {name: float(values.mean()) for name, values in explanation.gates.items()}
    if options.format == "json":
        result: dict[str, Any] = {"path": str(options.path), "label": label, "probabilities": probabilities}
        if tree := explanation.tree:
            result["tree"] = {"path": tree.path, "labels": tree.labels, "counts": tree.counts.tolist()}
        if explanation.words:
            result["words"] = explanation.words.words
        print(json.dumps(result | {"gates": gates, "picture": str(out)}, indent=2))
    else:
        print(
            title,
            *(f"Mean gate, {name}: {gate:.2f}" for name, gate in gates.items()),
            f"Picture: {out}",
            sep="\n",
        )
