import json
import shutil

import numpy as np
import pytest
from helpers import contents, metrics, table

from ser_zoo.data.corpora.synthetic import synthetic_voice, write_corpus, write_wav


def evaluated(cli, *arguments):
    return json.loads(cli("evaluate", *arguments, "--format", "json").out)


def test_a_run_is_rescored_fold_by_fold_under_each_condition(cli, crossvalidated, tmp_path):
    write_wav(tmp_path / "noise/white.wav", np.random.default_rng(0).normal(0, 0.1, 8_000), 8_000)
    before, out = contents(crossvalidated), tmp_path / "out"
    options = ["--noise", tmp_path / "noise", "--snr", -20, 100, "--telephone", "--gain", -6, "--out", out]
    scores = {row["condition"]: row["uar"] for row in evaluated(cli, crossvalidated, *options)["scores"]}
    assert list(scores) == ["clean", "white at -20 dB SNR", "white at 100 dB SNR", "telephone", "level -6 dB"]
    assert scores["clean"] == metrics(crossvalidated)["uar"]
    for slight in ("white at 100 dB SNR", "level -6 dB"):
        assert scores[slight] == pytest.approx(scores["clean"], abs=0.02)
    assert scores["white at -20 dB SNR"] < scores["clean"] - 0.3
    clean = table(out / "predictions.csv").query("condition == 'clean'")
    expected = table(crossvalidated / "predictions.csv")
    assert clean.id.tolist() == expected.id.tolist()
    np.testing.assert_allclose(clean.filter(regex="^p_"), expected.filter(regex="^p_"), atol=1e-4)
    assert contents(crossvalidated) == before


def test_a_run_finds_its_clips_in_a_moved_corpus(cli, refused, fitted, voices, tmp_path):
    moved = shutil.copytree(voices, tmp_path / "deeper/moved")
    assert evaluated(cli, fitted, "--data.root", tmp_path)["scores"][0]["uar"] == metrics(fitted)["uar"]
    (moved / table(fitted / "predictions.csv").id[0]).unlink()
    assert "is missing" in refused("evaluate", fitted, "--data.root", moved)


def test_trained_speakers_are_left_out_by_name_or_by_their_audio(cli, fitted, voices, tmp_path):
    heard = sorted(set(table(fitted / "splits.csv").query("split != 'test'").speaker))
    write_wav(tmp_path / heard[0] / "anger/new.wav", synthetic_voice(0, "anger", 50))
    shutil.copytree(voices / heard[1] / "anger", tmp_path / "alias/anger")
    write_wav(tmp_path / "alias/sadness/new.wav", synthetic_voice(1, "sadness", 50))
    for label, style in (("anger", "anger"), ("sadness", "sadness"), ("awe", "neutral")):
        write_wav(tmp_path / "stranger" / label / "0.wav", synthetic_voice(30, style, 0))
    out = tmp_path / "out"
    result = evaluated(
        cli, fitted / "model.safetensors", "--data", "Folders", "--data.root", tmp_path, "--out", out
    )
    assert result["left_out"] == {
        "speakers": ["alias", heard[0]],
        "labels": ["awe", "happiness", "neutral"],
        "clips": 6,
    }
    predictions = table(out / "predictions.csv")
    assert predictions.speaker.tolist() == ["stranger"] * 2
    assert (predictions.p_anger + predictions.p_sadness).tolist() == pytest.approx([1, 1])


def test_each_fold_of_a_run_is_scored_on_the_speakers_it_has_not_heard(cli, crossvalidated, tmp_path):
    corpus = write_corpus(tmp_path / "corpus", speakers=7, takes=1)
    evaluated(cli, crossvalidated, "--data", "Folders", "--data.root", corpus, "--out", tmp_path / "out")
    counts = table(tmp_path / "out/predictions.csv").speaker.value_counts()
    assert counts.to_dict() == {"voice6": 6 * 4} | {f"voice{number}": 2 * 4 for number in range(6)}


def test_the_bundled_model_is_not_scored_on_its_own_corpus(refused, real_data, cases):
    assert "every speaker" in refused(
        "evaluate", "cnn.emodb", "--data", "EmoDB", "--data.root", real_data / "emodb"
    )
    assert "every speaker" in refused(
        "evaluate", "cnn.emodb", "--data", "Manifest", "--data.root", cases / "manifests/clean.csv"
    )


def test_unnamed_training_speakers_are_not_called_unseen(cli, voices, tmp_path):
    rows = "".join(f"{path},{path.parent.name}\n" for path in voices.glob("voice[01]/*/*.wav"))
    (tmp_path / "m.csv").write_text(f"path,label\n{rows}")
    data = ["--data", "Manifest", "--data.root", tmp_path / "m.csv", "--data.protocol", "random-holdout"]
    cli("fit", "--config", "mfcc-svm", *data, "--out", tmp_path / "run")
    (score,) = evaluated(cli, tmp_path / "run", "--data", "Folders", "--data.root", voices)["scores"]
    assert "may overlap" in score["protocol"]


def test_mistakes(refused, fitted, tmp_path):
    assert "--data" in refused("evaluate", fitted / "model.safetensors")
    assert "--noise" in refused("evaluate", fitted, "--snr", 5)
    assert "no audio files" in refused("evaluate", fitted, "--noise", tmp_path)
    assert "new folder" in refused("evaluate", fitted, "--out", fitted)
