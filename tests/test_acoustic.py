import json
from functools import partial

import librosa
import numpy as np
import pytest
import torch
from helpers import metrics, table
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from ser_zoo import UserError, audio
from ser_zoo.audio import Framing, Recording
from ser_zoo.data.corpora.synthetic import synthetic_voice
from ser_zoo.experiments.workers import Workers
from ser_zoo.frontends import AcousticFeatures
from ser_zoo.frontends.words import align, word_spans
from ser_zoo.models import Acoustic
from ser_zoo.networks.estimators.trees import Trees
from ser_zoo.networks.linear import Linear
from ser_zoo.parallel import on_all_cores
from ser_zoo.recognizer import model_file
from ser_zoo.recognizer.backend import predictor_of

VOICE = synthetic_voice(0, "anger", 0).astype(np.float32)


def features(window, **settings):
    front_end = AcousticFeatures(**settings)
    return dict(zip(front_end.names, front_end.extract(window, Framing()), strict=True))


def test_the_groups_and_their_values_against_librosa():
    assert [len(features(VOICE, groups=(group,))) for group in ("prosody", "mfcc", "voice")] == [12, 26, 3]
    ours, mfcc = features(VOICE), librosa.feature.mfcc(y=VOICE, sr=16_000, n_mfcc=13)
    assert [ours[f"mfcc {n} mean"] for n in range(1, 14)] == pytest.approx(mfcc.mean(1), abs=0.01)
    assert [ours[f"mfcc {n} sd"] for n in range(1, 14)] == pytest.approx(mfcc.std(1), abs=0.01)
    hertz, strength = librosa.piptrack(y=VOICE, sr=16_000)
    assert ours["pitch mean"] == pytest.approx(hertz[strength > 0].mean(), rel=1e-3)
    assert ours["energy max"] == pytest.approx(librosa.feature.rms(y=VOICE).max())


def test_a_steady_tone_has_its_f0_and_a_clean_voice_and_noise_roughens_it():
    phase = 2 * np.pi * 200 * np.arange(16_000) / 16_000
    tone = (0.1 * sum(np.sin(k * phase) / k for k in range(1, 9))).astype(np.float32)
    clean = features(tone, pitch="f0")
    rough = features(tone + np.random.default_rng(0).normal(0, 0.03, 16_000).astype(np.float32), pitch="f0")
    assert clean["pitch mean"] == pytest.approx(200, abs=0.5) and clean["hnr"] > 40
    assert rough["hnr"] == pytest.approx(20 * np.log10(tone.std() / 0.03), abs=1.5)
    assert rough["jitter"] > clean["jitter"] and rough["shimmer"] > clean["shimmer"]


@settings(max_examples=15)
@given(st.integers(1, 5000), st.sampled_from([0, 1e-6, 0.1]), st.sampled_from(["piptrack", "f0"]))
def test_an_unvoiced_window_is_never_nan(length, level, pitch):
    window = np.random.default_rng(length).normal(0, level, length).astype(np.float32)
    assert np.isfinite(list(features(window, pitch=pitch).values())).all()


def test_praat_gives_the_same_in_worker_processes(two_threads):
    front_end, windows = AcousticFeatures(("voice",)), [VOICE[n * 50 :][:4000] for n in range(32)]
    spread = on_all_cores(lambda window: front_end.extract(window, Framing()), windows, "")
    np.testing.assert_array_equal(spread, front_end(windows, Framing()))
    assert list(Workers(jobs=2).run(abs, [-1])) == [-1]  # joblib still gets a pool of its own


@pytest.mark.parametrize(
    ("classifier", "papers"), [("mlp", 6_920), ("deep-mlp", 54_216), ("cnn", 189_960), ("cnn-lstm", 157_705)]
)
def test_parameter_counts_as_keras_counts_them(classifier, papers):
    model = Acoustic(classifier=classifier)
    model.vector_size = lambda: 41
    tensors = model.build_network(8).state_dict()
    # Keras counts batch-norm statistics, and its LSTM has one bias where torch's has two.
    assert (
        sum(t.numel() for name, t in tensors.items() if not name.endswith(("tracked", "bias_hh_l0")))
        == papers
    )


@pytest.mark.parametrize("present", [[0, 1, 2, 3], [1, 3], [0, 2, 3]])
@pytest.mark.parametrize("kind", ["logistic", "forest", "boosting"])
def test_stored_estimators_equal_scikit_learns(kind, present):
    random = np.random.default_rng(0)
    y = random.choice(present, 160)
    x = (random.normal(size=(160, 5)) + y[:, None] / 2).round(1).astype(np.float32)  # with ties
    training = torch.from_numpy(x[:80]), torch.from_numpy(y[:80])
    if kind == "logistic":
        ours, reference = Linear(4), LogisticRegression(max_iter=1000)
        ours.fit_logistic(*training)
    else:
        ours = Trees(4, kind)
        ours.fit(*training, seed=3)
        reference = GradientBoostingClassifier(max_depth=4, random_state=3)
        if kind == "forest":
            reference = RandomForestClassifier(200, min_samples_leaf=2, random_state=3)
    expected = reference.fit(x[:80], y[:80]).predict_proba(x)
    np.testing.assert_allclose(ours(torch.from_numpy(x)).softmax(1)[:, present], expected, atol=4e-3)


@given(st.integers(1600, 100_000))
def test_consecutive_windows_drop_the_remainder(length):
    samples = np.arange(length, dtype=np.float32)
    windows = Framing(seconds=1.0, trim=False, level=False, cut="consecutive").windows(
        Recording(samples, 16_000)
    )
    np.testing.assert_array_equal(np.concatenate(windows), samples[: length // 16_000 * 16_000 or length])
    assert len(windows) == max(1, length // 16_000)


def test_windows_are_scored_alone_and_per_clip(cli, voices, tmp_path):
    cut = ["--model.framing.cut", "consecutive", "--model.framing.seconds", 0.4]
    data = ["--data", "Folders", "--data.root", voices, "--data.protocol", "speaker-kfold", "--data.folds", 2]
    printed = cli("crossval", "--config", "acoustic-logistic", *data, *cut, "--out", tmp_path).out
    windows, clips = table(tmp_path / "windows.csv"), table(tmp_path / "predictions.csv").set_index("id")
    assert len(windows) > 2 * len(clips) and f"{len(windows)} windows" in printed
    assert metrics(tmp_path)["windows"]["accuracy"] == pytest.approx(
        windows.label.eq(windows.predicted).mean()
    )
    assert windows.groupby("id").p_anger.mean().to_dict() == pytest.approx(clips.p_anger.to_dict(), abs=1e-6)


def test_words_are_found_where_they_are_spoken(cli, real_data, tmp_path):
    clip, text = (
        next((real_data / "ravdess").rglob("03-01-01-01-01-01-01.*")),
        "Kids are talking, by the door.",
    )
    samples = audio.read(clip).samples
    words = align([samples], 16_000, text)
    later = align([np.pad(samples, (16_000, 0))], 16_000, text)
    assert [word.text for word in words] == "Kids are talking by the door".split()
    assert [w.span[0] + 16_000 for w in words] == pytest.approx([w.span[0] for w in later], abs=700)
    spoken = samples[words[0].span[0] : words[-1].span[1]]
    assert np.square(spoken).sum() > 0.9 * np.square(samples).sum() and len(spoken) < len(samples) / 2
    recognizer = model_file.read("cnn.emodb")
    recognizer.framing, brief = Framing(cut="words"), Recording(samples[words[2].span[0] :][:3200], 16_000)
    too_short, labelled = predictor_of(recognizer).predict_many([brief, clip], text=text)
    assert "too short for its text" in str(too_short) and labelled.label
    assert (
        len(
            Framing(cut="words").windows(audio.read(clip), partial(word_spans, sample_rate=16_000, text=text))
        )
        == 6
    )
    options = ["--model", "cnn.emodb", "--text", text, "--out", tmp_path, "--format", "json"]
    assert 70 < json.loads(cli("explain", clip, *options).out)["words"][2]["pitch"] < 160  # a man


@pytest.mark.parametrize(("text", "cause"), [("", "`text`"), ("route 66", "spell"), ("你好", "spell")])
def test_text_that_cannot_be_aligned(text, cause):
    with pytest.raises(UserError, match=cause):
        align([VOICE], 16_000, text)
