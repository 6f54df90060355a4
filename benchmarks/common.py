"""Where results go, and what machine they came from."""

import csv
import os
import platform
import re
import shlex
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ser_zoo.cli import main
from ser_zoo.files import write_text
from ser_zoo.tables import Rows, as_csv

PROJECT = Path(__file__).resolve().parent.parent
RESULTS = PROJECT / "benchmarks" / "results"


def command(arguments: str) -> None:
    """`ser-zoo`, in this process, which saves importing Lightning again for each study."""
    if status := main(shlex.split(arguments)):
        sys.exit(status)


def fitted(name: str, options: str) -> str:
    """A run's folder, for a model that holds no speaker out."""
    if not Path("runs", name, "metrics.json").exists():
        command(f"fit {options} --data.protocol no-test --out runs/{name}")
    return f"runs/{name}"


def hardware() -> str:
    import torch

    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = named[1] if named else platform.processor()
    gpu = f", {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ", no GPU"
    return f"{processor}, {torch.get_num_threads()} of {os.cpu_count()} cores{gpu}, torch {version('torch')}"


def save(name: str, rows: Rows, folder: Path = RESULTS) -> None:
    def rounded(value: Any) -> Any:
        return float(f"{value:.5g}") if isinstance(value, float) else value

    write_text(folder / f"{name}.csv", as_csv([{k: rounded(v) for k, v in row.items()} for row in rows]))


def load(name: str) -> list[dict[str, str]]:
    with (RESULTS / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
