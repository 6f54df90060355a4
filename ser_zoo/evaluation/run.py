"""A run's folder: what it holds, and who may write to it."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from filelock import FileLock, Timeout

from ser_zoo import tables
from ser_zoo.errors import UserError, require
from ser_zoo.evaluation.metrics import LEAST_UNITS
from ser_zoo.files import write_text

FORMAT = 1
TEXT_COLUMNS = {
    "id",
    "speaker",
    "label",
    "predicted",
    "split",
    "sex",
    "intensity",
    "sentence",
    "audio_digest",
    "settings",
}


def write_table(path: Path, table: pd.DataFrame) -> None:
    write_text(path, as_csv(table))


def as_csv(table: pd.DataFrame) -> str:
    return tables.columns_as_csv({name: table[name].tolist() for name in table.columns})


class Run:
    """metrics.json is written last, so a run that has it is finished."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.resolve().name
        self.config = folder / "config.yaml"
        self.model = folder / "model.safetensors"
        self.checkpoint = folder / "last.ckpt"
        self.metrics_file = folder / "metrics.json"

    @classmethod
    def new(cls, name: str) -> "Run":
        stem = f"runs/{time.strftime('%Y%m%d-%H%M%S')}-{name}"
        for attempt in count(1):
            folder = Path(stem if attempt == 1 else f"{stem}-{attempt}")
            try:
                folder.mkdir(parents=True)
            except FileExistsError:
                require(folder.parent.is_dir(), "runs is a file, not a folder; choose a folder with --out")
                continue
            break
        return cls(folder)

    @classmethod
    def open(cls, folder: str | Path) -> "Run":
        """A finished run that has test scores."""
        run = cls(Path(folder).expanduser())
        require(run.config.is_file(), f"{folder} is not a run's folder: it has no config.yaml")
        require(run.is_finished, f"{folder} has not finished; repeat its command to continue it")
        require(run.metrics["uar"] is not None, f"{folder} has no test clips (--data.protocol no-test)")
        return run

    @property
    def is_finished(self) -> bool:
        return self.metrics_file.exists()

    def fold(self, seed: int, fold: int) -> "Run":
        return Run(self.folder / "folds" / f"seed{seed}-fold{fold}")

    @property
    def folds(self) -> dict[tuple[int, int], "Run"]:
        """The run of each seed and fold. That of a `fit` is the run itself."""
        keys = [
            (int(seed), int(fold))
            for seed, fold in self.table("splits")[["seed", "fold"]].drop_duplicates().to_numpy()
        ]
        return {key: self.fold(*key) if (self.folder / "folds").is_dir() else self for key in keys}

    @cached_property
    def settings(self) -> dict[str, Any]:
        return yaml.safe_load(self.config.read_bytes())

    @cached_property
    def metrics(self) -> dict[str, Any]:
        try:
            metrics = json.loads(self.metrics_file.read_bytes())
            newer = metrics["format"] > FORMAT
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{self.metrics_file} is damaged, or was not written by ser-zoo") from error
        require(not newer, f"{self.folder} was written by a newer ser-zoo; upgrade ser-zoo")
        # Releases up to 0.3 gave an interval for as few as two speakers.
        if metrics.get("intervals", {}).get("resampled") == "speakers" and metrics["speakers"] < LEAST_UNITS:
            metrics["intervals"] = dict.fromkeys(metrics["intervals"]) | {"resampled": "speakers"}
        return metrics

    def has(self, name: str) -> bool:
        return (self.folder / f"{name}.csv").exists()

    def table(self, name: str) -> pd.DataFrame:
        converters = dict.fromkeys(TEXT_COLUMNS, tables.from_csv_cell)
        table = pd.read_csv(
            self.folder / f"{name}.csv",
            converters=converters,
            keep_default_na=False,
        )
        numbers = [column for column in table.columns if column not in TEXT_COLUMNS]
        return table.assign(**{column: pd.to_numeric(table[column]) for column in numbers})

    def write(self, name: str, table: pd.DataFrame) -> None:
        write_table(self.folder / f"{name}.csv", table)

    @contextmanager
    def locked(self, wait: bool = False) -> Iterator[None]:
        require(not self.folder.is_file(), f"--out {self.folder} is a file; name a folder")
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / ".lock").acquire(blocking=wait)
        except Timeout:
            raise UserError(
                f"another process is running in {self.folder}; wait, or choose another --out"
            ) from None
        with lock:
            yield
