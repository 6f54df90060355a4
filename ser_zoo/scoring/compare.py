"""Set runs side by side: scores, paired tests, what speaker overlap adds, and the settings that differ."""

import itertools
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtr

from ser_zoo.errors import require
from ser_zoo.run_folder.run import CLEAN, Run
from ser_zoo.run_folder.settings import differences
from ser_zoo.scores import HEADLINE
from ser_zoo.scoring import wording
from ser_zoo.scoring.metrics import Outcomes, interval, scores_by, summarise
from ser_zoo.scoring.summary import recipe_digest

Row = dict[str, Any]
RunOrFolder = str | os.PathLike[str]


def paired_p_value(differences: NDArray[Any], test_to_train: float = 0.0) -> float | None:
    """A two-sided paired t-test. Folds share training clips, so for them pass the ratio of test to training
    clips, which widens the variance as Nadeau and Bengio (2003) advise."""
    count = len(differences)
    if count < 2:
        return None
    error = np.sqrt(differences.var(ddof=1) * (1 / count + test_to_train))
    if error < 1e-12:
        return float(abs(differences.mean()) < 1e-12)
    return float(2 * stdtr(count - 1, -abs(differences.mean()) / error))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjust for testing several pairs at once."""
    ranked = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for rank, (p, place) in enumerate(ranked):
        adjusted[place] = largest = max(largest, min(1.0, p * (len(ranked) - rank)))
    return adjusted


@dataclass(frozen=True)
class Comparison:
    """Runs side by side. Scores are fractions.

    Attributes:
        runs: A row for each run with its scores, and for an evaluation a row for each condition.
        pairs: A row for each two runs that were tested on the same clips: their difference in UAR, its 95%
            interval, and p-values.
        gaps: A row for each recipe that was run both with and without speaker overlap: what overlap adds.
        settings: A row for each setting that differs, with a column for each run.
    """

    runs: pd.DataFrame
    pairs: pd.DataFrame
    gaps: pd.DataFrame
    settings: pd.DataFrame

    def _repr_html_(self) -> str:
        tables = {name: table for name, table in vars(self).items() if len(table)}
        return "".join(f"<h4>{name}</h4>{table.to_html(index=False)}" for name, table in tables.items())


class _Entry:
    """A run's predictions under one condition."""

    def __init__(self, run: Run, name: str, condition: str, predictions: pd.DataFrame) -> None:
        self.name = name if condition == CLEAN else f"{name}, {condition}"
        self.condition, self.predictions, self.is_evaluation = condition, predictions, run.is_evaluation
        clips = run.table("clips")
        self.metrics = run.metrics | ({} if condition == CLEAN else summarise(predictions, clips))
        self.recipe = recipe_digest(run)
        # Clips are matched by their audio, so runs on two copies of a corpus can be paired.
        self.splits = run.table("splits").merge(clips[["id", "audio_digest", "label"]], on="id")
        self.split_rows = _rows(self.splits.drop(columns="id"))
        tested = predictions.merge(clips[["id", "audio_digest"]], on="id")
        self.tested = set(_rows(tested[["audio_digest", "label", "speaker"]]))

    def uar_by(self, keys: list[str]) -> NDArray[Any]:
        return np.array([row["uar"] for row in scores_by(self.predictions, keys)])

    def pairs_with(self, other: "_Entry") -> bool:
        if self.is_evaluation or other.is_evaluation:  # it has no training clips to share
            overlap = self.metrics["speakers_overlap"], other.metrics["speakers_overlap"]
            return (self.condition, self.tested, overlap[0]) == (other.condition, other.tested, overlap[1])
        return self.split_rows == other.split_rows


def _entries(run: Run, name: str) -> list[_Entry]:
    if not run.is_evaluation:
        return [_Entry(run, name, CLEAN, run.predictions)]
    return [
        _Entry(run, name, str(key), rows) for key, rows in run.predictions.groupby("condition", sort=False)
    ]


def _rows(table: pd.DataFrame) -> list[tuple[Any, ...]]:
    return sorted(table.itertuples(index=False, name=None))


def _run_row(entry: _Entry) -> Row:
    metrics = entry.metrics
    low, high = metrics["intervals"]["uar"] or (None, None)
    return {
        "run": entry.name,
        "model": metrics["family"],
        "corpus": metrics["corpus"],
        "protocol": wording.conditions(metrics),
        "folds": len(metrics["folds"]),
        **{name: metrics[name] for name in HEADLINE},
        "uar_sd": metrics["over_folds"]["uar"]["sd"],
        "low": low,
        "high": high,
    }


def _pair_row(first: _Entry, second: _Entry) -> Row:
    resampled = [Outcomes(entry.predictions).resampled()["uar"] for entry in (first, second)]
    low, high = interval(resampled[1] - resampled[0]) or (None, None)
    p_folds = None
    if not (first.is_evaluation or second.is_evaluation):
        tested = first.splits["split"].eq("test").mean()
        by_fold = second.uar_by(["seed", "fold"]) - first.uar_by(["seed", "fold"])
        p_folds = paired_p_value(by_fold, tested / (1 - tested))
    return {
        "run": second.name,
        "against": first.name,
        "protocol": wording.conditions(first.metrics),
        "uar_difference": second.metrics["uar"] - first.metrics["uar"],
        "low": low,
        "high": high,
        "p_speakers": paired_p_value(second.uar_by(["speaker"]) - first.uar_by(["speaker"])),
        "p_folds": p_folds,
    }


def _is_gap(random: _Entry, unseen: _Entry) -> bool:
    opposite = random.metrics["speakers_overlap"] and not unseen.metrics["speakers_overlap"]
    return opposite and random.recipe == unseen.recipe


def compare(*runs: RunOrFolder | Iterable[RunOrFolder]) -> Comparison:
    """Set finished runs side by side, with paired significance tests and the settings that differ.

    Args:
        runs: Runs or their folders, one by one or in a list.
    """
    listed = [each for given in runs for each in ([given] if isinstance(given, str | os.PathLike) else given)]
    require(listed, "there is nothing to compare; give at least one run")
    *tables, settings = comparison_rows(list(map(Run.open, listed))).values()
    return Comparison(*map(pd.DataFrame, [*tables, side_by_side(settings)]))


def side_by_side(settings: list[Row]) -> list[Row]:
    """A row for each setting, with a column for each run."""
    rows: dict[str, Row] = {}
    for row in settings:
        column = "run setting" if row["run"] == "setting" else row["run"]
        rows.setdefault(row["setting"], {"setting": row["setting"]})[column] = row["value"]
    return list(rows.values())


def comparison_rows(runs: Sequence[Run]) -> dict[str, list[Row]]:
    unique = len({run.name for run in runs}) == len(runs)
    names = [run.name if unique else os.path.normpath(run.folder) for run in runs]
    entries = [entry for run, name in zip(runs, names, strict=True) for entry in _entries(run, name)]
    pairs = [_pair_row(a, b) for a, b in itertools.combinations(entries, 2) if a.pairs_with(b)]
    for column in ("p_speakers", "p_folds"):
        for pair, p in zip(pairs, holm([pair[column] for pair in pairs]), strict=True):
            pair[column] = p
    gaps = [
        {
            "run": random.name,
            "against": unseen.name,
            "protocol": f"{wording.conditions(random.metrics)} against {wording.conditions(unseen.metrics)}",
            **{
                f"{name}_difference": random.metrics[name] - unseen.metrics[name]
                for name in ("accuracy", "uar")
            },
        }
        for random, unseen in itertools.permutations(entries, 2)
        if _is_gap(random, unseen)
    ]
    settings = [
        {"setting": setting.removesuffix(".class_path"), "run": name, "value": _shown(value)}
        for setting, values in differences([run.settings for run in runs]).items()
        for name, value in zip(names, values, strict=True)
    ]
    return {"run": list(map(_run_row, entries)), "pair": pairs, "gap": gaps, "setting": settings}


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return value.rpartition(".")[2] if value.startswith("ser_zoo.") else value
    return "" if value is None else json.dumps(value, ensure_ascii=False)
