"""How scores are put into words, the same in the terminal, the report and comparisons."""

from typing import Any

from ser_zoo.evaluation.metrics import LEAST_UNITS
from ser_zoo.protocols import describe
from ser_zoo.tables import percent

TITLES = {
    "accuracy": "accuracy",
    "uar": "UAR",
    "macro_f1": "macro-F1",
    "calibration_error": "calibration error",
}


def conditions(metrics: dict[str, Any]) -> str:
    """What a reader must know beside any score of this run."""
    return describe(metrics["protocol"]) + (", synthetic voices" if metrics["synthetic"] else "")


def heading(metrics: dict[str, Any]) -> str:
    return f"{metrics['family']} on {metrics['corpus']}, {conditions(metrics)}"


def tested(metrics: dict[str, Any]) -> str:
    speakers = metrics["speakers"]
    return f"{metrics['clips']} test clips by {speakers or 'unnamed'} speaker{'s' * (speakers != 1)}"


def cautions(metrics: dict[str, Any]) -> list[str]:
    lines = [f"Warning: {warning}." for warning in metrics["warnings"]]
    if metrics["speakers_overlap"]:
        lines.append(
            "Speakers overlap between training and test: these scores will not hold for a new voice."
        )
    if 0 < metrics["speakers"] < LEAST_UNITS and not metrics["speakers_overlap"]:
        lines.append("So few test speakers say little of how much a score varies from voice to voice.")
    if metrics["synthetic"]:
        lines.append(
            "These voices are synthetic: the scores show that ser-zoo runs, and say nothing of real speech."
        )
    return lines


def per_window(metrics: dict[str, Any]) -> str:
    windows = metrics["windows"]
    scores = ", ".join(f"{title} {percent(windows[name])}" for name, title in TITLES.items())
    return f"Each of the {windows['count']} windows scored alone: {scores}."


def span(interval: list[float] | None) -> str:
    return " to ".join(map(percent, interval or []))


def mean_and_sd(spread: dict[str, float | None]) -> str:
    return percent(spread["mean"]) + ("" if spread["sd"] is None else f" ± {percent(spread['sd'])}")


def headline_rows(metrics: dict[str, Any]) -> list[dict[str, str]]:
    rows = []
    for name, title in TITLES.items():
        row = {"test score (%)": title, "pooled": percent(metrics[name])}
        if metrics["intervals"][name]:
            row[f"95% interval over {metrics['intervals']['resampled']}"] = span(metrics["intervals"][name])
        for unit in ("folds", "seeds"):
            if len(metrics[unit]) > 1:
                row[f"mean ± SD of {len(metrics[unit])} {unit}"] = mean_and_sd(metrics[f"over_{unit}"][name])
        rows.append(row)
    return rows
