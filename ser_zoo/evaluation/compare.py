"""Set runs side by side: their scores, paired tests, and what speaker overlap adds."""

import itertools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtr

from ser_zoo.evaluation import wording
from ser_zoo.evaluation.metrics import Outcomes, interval, scores_by
from ser_zoo.evaluation.record import recipe_digest
from ser_zoo.evaluation.run import Run
from ser_zoo.scores import HEADLINE
from ser_zoo.tables import percent

Row = dict[str, Any]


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


class _Entry:
    def __init__(self, run: Run, name: str) -> None:
        self.name, self.metrics, self.recipe = name, run.metrics, recipe_digest(run)
        self.predictions = run.table("predictions")
        # Clips are matched by their audio, so runs on two copies of a corpus can be paired.
        clips = run.table("clips")[["id", "audio_digest", "label"]]
        self.splits = run.table("splits").merge(clips, on="id")
        self.split_rows = _rows(self.splits.drop(columns="id"))

    def uar_by(self, keys: list[str]) -> NDArray[Any]:
        return np.array([row["uar"] for row in scores_by(self.predictions, keys)])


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
    tested = first.splits["split"].eq("test").mean()
    by_speaker, by_fold = (
        second.uar_by(keys) - first.uar_by(keys) for keys in (["speaker"], ["seed", "fold"])
    )
    return {
        "run": second.name,
        "against": first.name,
        "protocol": wording.conditions(first.metrics),
        "uar_difference": second.metrics["uar"] - first.metrics["uar"],
        "low": low,
        "high": high,
        "p_speakers": paired_p_value(by_speaker),
        "p_folds": paired_p_value(by_fold, tested / (1 - tested)),
    }


def _is_gap(random: _Entry, unseen: _Entry) -> bool:
    opposite = random.metrics["speakers_overlap"] and not unseen.metrics["speakers_overlap"]
    return opposite and random.recipe == unseen.recipe


def compare(runs: Sequence[Run]) -> dict[str, list[Row]]:
    """Rows for each run, each pair that shares its splits, and each gap between protocols, as fractions."""
    unique = len({run.name for run in runs}) == len(runs)
    entries = [_Entry(run, run.name if unique else os.path.normpath(run.folder)) for run in runs]
    pairs = [_pair_row(a, b) for a, b in itertools.combinations(entries, 2) if a.split_rows == b.split_rows]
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
    return {"run": [_run_row(entry) for entry in entries], "pair": pairs, "gap": gaps}


def readable(row: Row) -> Row:
    """A row of `compare` in percent, under headings for people."""
    titles = wording.TITLES | {
        "uar_sd": "SD of folds' UAR",
        "uar_difference": "UAR difference",
        "accuracy_difference": "accuracy difference",
    }
    shown: Row = {}
    for name, value in row.items():
        if name.startswith("p_"):
            shown[f"p over {name[2:]}"] = "" if value is None else f"{value:.2g}"
        elif name == "low":
            shown["95% interval" if "against" in row else "95% interval of UAR"] = wording.span(
                None if value is None else [value, row["high"]]
            )
        elif name != "high":
            shown[titles.get(name, name)] = percent(value) if name in titles else value
    return shown
