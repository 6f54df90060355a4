"""Hard labels, soft labels, numbers and masks, in the one specification and through training."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from families import CNN, encoder
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.stats import pearsonr
from sklearn.linear_model import Ridge
from torch.nn.functional import cross_entropy, mse_loss

import ser_zoo
from ser_zoo.data import Folders, Manifest, Pooled, Synthetic
from ser_zoo.data.corpora.synthetic import STYLES, synthetic_voice, write_wav
from ser_zoo.frontends import MfccStatistics
from ser_zoo.inference.averaging import mean_by_group
from ser_zoo.models import Acoustic, Cnn
from ser_zoo.networks.linear import Linear
from ser_zoo.recognizer.targets import Number, TargetSpec
from ser_zoo.scores import concordance

SPEC = TargetSpec(("a", "b", "c"), (Number("arousal", 50, 10),))
NAN = float("nan")
LEARNERS = {
    "ridge": lambda: encoder(penalty=0.1),
    "mlp": lambda: Acoustic(front_end=MfccStatistics(), classifier="mlp"),
    "cnn": lambda: Cnn(**CNN | {"channels": (8, 8), "width": 32, "embedding": 32}),
}


def test_a_row_of_targets():
    row = SPEC.row({"a": 6, "b": 2, "unlearned": 9}, {"arousal": 70}, lacking=["c"])
    np.testing.assert_array_equal(row, [0.75, 0.25, NAN, 2])
    np.testing.assert_array_equal(SPEC.row({"c": 1}, {}), [0, 0, 1, NAN])


@given(st.integers(0, 999))
def test_the_loss_leaves_out_what_is_not_known(seed):
    scores = torch.randn(2, 4, generator=torch.manual_seed(seed), requires_grad=True)
    loss = SPEC.loss(scores, torch.tensor([[0.75, 0.25, NAN, 2], [0, 0, 1, NAN]]))
    labels = cross_entropy(scores[0, :2], torch.tensor([0.75, 0.25])) + cross_entropy(
        scores[1, :3], torch.tensor(2)
    )
    torch.testing.assert_close(loss, labels / 2 + mse_loss(scores[0, 3], torch.tensor(2.0)))
    loss.backward()
    assert scores.grad.isfinite().all() and scores.grad[0, 2] == scores.grad[1, 3] == 0


def test_a_blend_may_have_any_label_that_either_clip_could():
    first, second = (
        torch.tensor([[1, NAN, NAN, 1], [1, 0, 0, 1]]),
        torch.tensor([[0, 1, NAN, 3], [NAN, 1, 0, NAN]]),
    )
    blended = SPEC.blended(first, second, torch.tensor([0.25, 0.5]))
    np.testing.assert_array_equal(blended, [[0.75, 0.25, NAN, 1.5], [0.5, 0.5, 0, NAN]])


def test_scores_and_the_criterion():
    outputs = np.array([[0.2, 0.1, 0.7, 60], [0.1, 0.6, 0.3, 40], [0.5, 0.2, 0.3, 55]])
    targets = np.array([[1, 0, NAN, 1], [0, 1, 0, -1], [0, 0, 1, NAN]])
    scores = SPEC.scores(outputs, targets, np.arange(3))
    assert scores["uar"] == pytest.approx(2 / 3) and scores["ccc_arousal"] == pytest.approx(1)
    assert scores["loss"] == pytest.approx(-np.log([2 / 3, 0.6, 0.3]).mean())
    assert SPEC.merit(scores) > SPEC.merit(scores | {"uar": 0.7, "ccc_arousal": 0.5})
    assert SPEC.merit(scores, "loss") < SPEC.merit(scores | {"uar": 0, "loss": 0.1}, "loss")


@given(st.integers(0, 999))
def test_concordance_is_lins(seed):
    x, noise = np.random.default_rng(seed).normal(size=(2, 30))
    y = 2 * x + noise + 1
    expected = 2 * pearsonr(x, y)[0] * x.std() * y.std() / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)
    assert concordance(np.append(x, 9), np.append(y, NAN)) == pytest.approx(expected)


def test_calibration_finds_the_temperature_of_soft_labels():
    scores, spec = 2 * torch.randn(5_000, 3, generator=torch.manual_seed(0)), TargetSpec(("a", "b", "c"))
    targets = (scores / 2.5).softmax(1)
    best = minimize_scalar(lambda t: float(cross_entropy(scores / t, targets)), bounds=(0.1, 9)).x
    assert spec.best_temperature(scores, np.arange(5_000), targets.numpy()) == pytest.approx(best, rel=0.03)


@given(st.lists(st.tuples(st.integers(1, 4), st.floats(0.1, 9)), min_size=1, max_size=6))
def test_windows_are_averaged_as_pandas_would(groups):
    sizes, weights = zip(*groups, strict=True)
    numbers = np.repeat(np.arange(len(sizes)), sizes)
    rows = np.random.default_rng(0).normal(size=(len(numbers), 3))
    means = mean_by_group(rows, numbers)
    np.testing.assert_allclose(means, pd.DataFrame(rows).groupby(numbers).mean())
    np.testing.assert_allclose(
        mean_by_group(means, [0] * len(means), weights)[0], np.average(means, 0, weights)
    )


def test_ridge_fits_each_output_on_the_examples_that_know_it():
    x, y = np.random.default_rng(0).normal(size=(2, 60, 3)).astype("f4")
    y[:25, 1] = NAN
    (ours := Linear(3)).fit_ridge(lambda: torch.tensor(x).split(16), torch.tensor(y), torch.ones(60), 2)
    for output, known in enumerate(~np.isnan(y.T)):
        expected = Ridge(2 * 3).fit(x[known], y[known, output], [60 / known.sum()] * known.sum()).predict(x)
        np.testing.assert_allclose(ours(torch.tensor(x))[:, output], expected, atol=1e-4)


@pytest.fixture(scope="module")
def rated(voices, tmp_path_factory):
    """Arousal follows the tempo of each style, and a few clips have none."""
    rows = [
        (
            path,
            path.parent.name,
            path.parts[-3],
            None if number % 9 == 0 else 100 * STYLES[path.parent.name][2],
        )
        for number, path in enumerate(sorted(voices.rglob("*.wav")))
    ]
    path = tmp_path_factory.mktemp("rated") / "rated.csv"
    pd.DataFrame(rows, columns=["path", "label", "speaker", "Arousal"]).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_number_is_learned_scored_and_predicted(cli, stand_ins, rated, tmp_path, learner):
    data = Manifest(rated, targets=["arousal"], batch_size=8)
    run = ser_zoo.fit(LEARNERS[learner](), data, trainer={"max_epochs": 15}, out=tmp_path)
    rows = run.predictions
    assert run.metrics["ccc"]["arousal"] > 0.5 and "CCC" in run.report.read_text()
    assert run.metrics["ccc"]["arousal"] == concordance(
        rows.estimated_arousal.values, rows.true_arousal.values
    )
    (result,) = json.loads(
        cli("predict", rows.id[0], "--model", run.model, "--any-sound", "--format", "json").out
    )
    assert result["values"] == pytest.approx({"arousal": rows.estimated_arousal[0]}, abs=0.1)
    assert sum(result["probabilities"].values()) == pytest.approx(1)


def test_a_model_that_cannot_learn_a_number_says_so(refused, rated):
    fit = ["fit", "--data", "Manifest", "--data.root", rated, "--data.targets"]
    assert "plain labels only" in refused(*fit, "arousal", "--config", "mfcc-svm")
    assert "valence" in refused(*fit, "valence", "--config", "cnn")


class Disputed(Folders):
    """Most raters take the sad clips for neutral ones."""

    def find(self, root):
        corpus = super().find(root)
        votes = {"Sadness": 2, "neutral": 8}
        corpus.clips = [
            replace(clip, votes=votes) if clip.label == "sadness" else clip for clip in corpus.clips
        ]
        return corpus


@pytest.mark.parametrize("learner", ["ridge", "mlp"])
def test_soft_labels_are_what_is_learned(stand_ins, voices, tmp_path, learner):
    run = ser_zoo.fit(
        LEARNERS[learner](), Disputed(voices, batch_size=8), trainer={"max_epochs": 15}, out=tmp_path
    )
    sad = run.predictions.query("label == 'sadness'")
    assert sad.p_neutral.mean() > 0.5 > sad.p_sadness.mean() > 0.03


def test_a_label_that_a_corpus_lacks_is_not_held_against_its_clips(tmp_path):
    # One corpus has no word for happiness, and files such clips as anger.
    for speaker in range(8):
        for style in ("anger", "happiness", "sadness"):
            label = "anger" if speaker < 6 and style == "happiness" else style
            for take in range(3):
                path = tmp_path / "ab"[speaker >= 6] / f"s{speaker}/{label}/{style}{take}.wav"
                write_wav(path, synthetic_voice(speaker, style, take))
    happy, found = [synthetic_voice(speaker, "happiness", 9) for speaker in range(6)], []
    for masked in (False, True):
        corpora = [Folders(tmp_path / name) for name in "ab"]
        data = Pooled(corpora, masked, protocol="no-test", val_speakers=["own/s6"], batch_size=8)
        run = ser_zoo.fit(LEARNERS["mlp"](), data, trainer={"max_epochs": 15}, out=tmp_path / str(masked))
        results = ser_zoo.load(run).predict_many(happy, 16_000, needs_speech=False)
        found.append(np.mean([result.probabilities["happiness"] for result in results]))
    assert found[1] > found[0] + 0.2


def test_evaluate_repeats_a_masked_runs_scores(few_voices, tmp_path):
    corpora = [
        Folders(few_voices, labels=["anger", "neutral"]),
        Synthetic(speakers=["voice5", "voice6", "voice7"]),
    ]
    data = Pooled(
        corpora, True, protocol="given", test_speakers=[["own/voice0"]], val_speakers=["synthetic/voice5"]
    )
    run = ser_zoo.fit(LEARNERS["mlp"](), data, trainer={"max_epochs": 1}, out=tmp_path / "run")
    again = ser_zoo.evaluate(run, out=tmp_path / "again").predictions.filter(regex="^p_")
    assert not again.p_sadness.any()
    np.testing.assert_allclose(again, run.predictions.filter(regex="^p_"), atol=1e-4)
