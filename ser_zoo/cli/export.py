"""`ser-zoo export`."""

from pathlib import Path

from ser_zoo.cli.arguments import Parser
from ser_zoo.errors import require
from ser_zoo.tables import printable


def export_command(arguments: list[str], summary: str) -> None:
    parser = Parser("export", summary)
    parser.add_argument(
        "source", nargs="?", metavar="MODEL", help="A name from `ser-zoo list`, or a model file."
    )
    parser.add_argument("--model", help="The same, as an option.")
    parser.add_argument("--out", type=Path, default=Path("model.onnx"), help="A new .onnx file.")
    options = parser.parse_args(arguments)
    require(options.out.suffix.lower() == ".onnx", f"--out {options.out} must end in .onnx")
    require(not options.out.exists(), f"{options.out} exists; remove it, or choose another --out")

    from ser_zoo.recognizer.export import export
    from ser_zoo.recognizer.model_file import read

    model = read(options.source or options.model)
    export(model, options.out)
    print(f"Wrote {options.out}")
    print(f"Input:  waveform, mono float32 samples at {model.framing.sample_rate} Hz")
    print(f"Output: probabilities of {printable(', '.join(model.labels))}")
