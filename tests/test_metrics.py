from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference
from torchmetrics.functional.classification import multiclass_calibration_error

from ser_zoo import tables
from ser_zoo.scoring.compare import holm, paired_p_value
from ser_zoo.scoring.metrics import Outcomes, interval

LABELS = np.array(["a", "b", "c", "d"])


def predictions(labels, chances, speakers):
    columns = {f"p_{label}": column for label, column in zip(LABELS, chances.T, strict=True)}
    named = {
        "id": range(len(labels)),
        "speaker": speakers,
        "label": labels,
        "predicted": LABELS[chances.argmax(1)],
    }
    return pd.DataFrame(named | columns)


@pytest.mark.filterwarnings(
    "ignore:y_pred contains classes", "ignore:A single label", "ignore:The number of unique"
)
@given(st.integers(0, 10_000), st.integers(1, 60), st.integers(1, 4))
def test_scores_equal_scikit_learns_even_when_a_class_is_absent(seed, size, present):
    random = np.random.default_rng(seed)
    true, chances = random.integers(present, size=size), random.dirichlet(np.ones(4), size)
    table = predictions(LABELS[true], chances, "s")
    outcomes, pair = Outcomes(table), (table.label, table.predicted)
    assert outcomes.scores() == pytest.approx(
        {
            "accuracy": reference.accuracy_score(*pair),
            "uar": reference.balanced_accuracy_score(*pair),
            "macro_f1": reference.f1_score(*pair, average="macro"),
            "calibration_error": float(
                multiclass_calibration_error(torch.tensor(chances), torch.tensor(true), 4, 10)
            ),
        },
        abs=1e-6,
    )
    ours = pd.DataFrame(outcomes.classes())
    expected = reference.precision_recall_fscore_support(*pair, labels=LABELS, zero_division=np.nan)
    np.testing.assert_allclose(ours[["precision", "recall", "f1", "clips"]].T, expected)
    for number, auc in enumerate(ours.auc):
        inside, outside = chances[true == number, number], chances[true != number, number]
        if len(inside) and len(outside):
            assert auc == pytest.approx((inside[:, None] > outside).mean())
        else:
            assert pd.isna(auc)


def test_intervals_resample_speakers_not_clips():
    # Ten speakers: five always right and five always wrong. Their accuracy is binomial with n = 10.
    speakers = np.repeat(np.arange(10), 100)
    chances = np.eye(4)[speakers % 2]
    by_speaker = Outcomes(predictions(["a"] * 1000, chances, speakers.astype(str))).resampled()
    by_clip = Outcomes(predictions(["a"] * 1000, chances, "")).resampled()
    assert interval(by_speaker.accuracy) == pytest.approx(np.divide(stats.binom.interval(0.95, 10, 0.5), 10))
    assert interval(by_clip.accuracy) == pytest.approx([0.469, 0.531], abs=0.005)
    assert interval(Outcomes(predictions(["a"] * 1000, chances, "one")).resampled().accuracy) is None


def test_paired_tests():
    a, b = np.random.default_rng(0).normal(size=(2, 10))
    plain = stats.ttest_rel(a, b)
    assert paired_p_value(a - b) == pytest.approx(plain.pvalue)
    assert paired_p_value(a - b, 0.3) == pytest.approx(2 * stats.t.sf(abs(plain.statistic) / 2, 9))
    assert (paired_p_value(a - a), paired_p_value(a[:1])) == (1, None)
    assert holm([0.04, None, 0.01, 0.03]) == pytest.approx([0.06, None, 0.03, 0.06])


@given(st.text("'=+-@1a.,\" ", min_size=1))
def test_a_csv_cell_is_never_a_formula_and_reads_back(text):
    import csv

    (cell,) = list(csv.reader(tables.as_csv([{"label": text}]).splitlines()))[1]
    assert cell[0] not in "=+-@" or np.isfinite(float(cell))
    assert tables.from_csv_cell(cell) == text


def test_markup_stays_text():
    rows = [{"run": r"a|b_<i>&50%\x"}]
    assert r"| a\|b\_\<i\>\&50%\\x |" in tables.as_markdown(rows)
    assert r"a\textbar{}b\_\textless{}i\textgreater{}\&50\%\textbackslash{}x \\" in tables.as_latex(rows)


def test_a_refused_clip_is_an_error_as_in_scikit_learn():
    from sklearn import metrics as reference

    chances = np.pad(
        [[0.9, 0.1], [0.2, 0.8], [0, 0], [0.3, 0.7], [0, 0], [0, 0]], [(0, 0), (0, len(LABELS) - 2)]
    )
    found = predictions(list("aaabbb"), chances, "ann")
    found.loc[[2, 4, 5], "predicted"] = ""
    scores, pair = Outcomes(found).scores(), (found.label, found.predicted)
    assert scores["accuracy"] == pytest.approx(reference.accuracy_score(*pair))
    assert scores["uar"] == pytest.approx(reference.recall_score(*pair, labels=["a", "b"], average="macro"))
    assert scores["macro_f1"] == pytest.approx(reference.f1_score(*pair, labels=["a", "b"], average="macro"))
    assert scores["calibration_error"] == pytest.approx((0.1 + 0.8 + 0.3) / 3)


def test_a_few_speakers_get_no_interval(cli, fitted):
    stored = Path(__file__).parent / "fixtures/format-2"  # it holds an interval over two speakers
    for run in (fitted, stored):
        assert " to " not in cli("compare", run).out
    assert "95%" not in (fitted / "report.html").read_text()
