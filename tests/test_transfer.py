"""`fit --init`, and models from outside the package."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
import torch
from helpers import metrics, new_process, table

import ser_zoo
from ser_zoo import audio
from ser_zoo.data import CorpusData, Folders, Pooled
from ser_zoo.data.clip import Clip, Corpus
from ser_zoo.data.corpora.synthetic import write_corpus, write_wav
from ser_zoo.inference.registry import pretrained
from ser_zoo.recognizer import model_file
from ser_zoo.recognizer.targets import TargetSpec


@pytest.fixture(scope="module")
def renamed(tmp_path_factory):
    """Three speakers with two labels, of which the pretrained models know one."""
    root = write_corpus(tmp_path_factory.mktemp("renamed"), speakers=3, takes=1)
    for speaker in root.iterdir():
        (speaker / "anger").rename(speaker / "upset")
        for label in ("happiness", "neutral"):
            shutil.rmtree(speaker / label)
    return ["--data", "Folders", "--data.root", root]


@pytest.mark.parametrize("name", [name for name in pretrained() if "large" not in name])
@pytest.mark.slow
def test_every_pretrained_model_can_be_started_from(cli, renamed, tmp_path, name):
    brief = ["--trainer.limit_train_batches", 1, "--data.batch_size", 4] * (name == "dde.emodb")
    cli("fit", "--init", name, *renamed, "--trainer.max_epochs", 1, *brief, "--out", tmp_path)
    source, model = model_file.read(name), model_file.read(tmp_path)
    assert model.labels == ["sadness", "upset"] and model.family == source.family
    assert set(source.provenance.speakers) < set(model.provenance.speakers)
    assert {*source.provenance.licence.split("; ")} < {*model.provenance.licence.split("; ")}
    torch.testing.assert_close(model.scalers.state_dict(), source.scalers.state_dict())


def test_weights_carry_over_and_a_shared_label_keeps_its_own(cli, renamed, tmp_path):
    still = ["--model.learning_rate", 1e-12, "--trainer.max_epochs", 1]
    cli("fit", "--init", "cnn.emodb", *renamed, *still, "--out", tmp_path)
    source, model = model_file.read("cnn.emodb"), model_file.read(tmp_path)
    torch.testing.assert_close(model.network.spectral[0].weight, source.network.spectral[0].weight)
    theirs = source.network.classifier[1].weight[source.labels.index("sadness")]
    torch.testing.assert_close(model.network.classifier[1].weight[0], theirs)


@pytest.mark.parametrize("name", ["cnn.emodb", "whisper-small.emodb"])
@pytest.mark.slow
def test_a_synonym_starts_as_its_emotion_does_and_new_labels_are_listed(cli, renamed, tmp_path, name):
    options = ["fit", "--init", name, *renamed, "--trainer.max_epochs", 1]
    assert "no label for upset." in cli(*options, "--out", tmp_path / "plain").err
    cli(*options, "--data.merge", "{sadness: sad}", "--out", tmp_path / "synonym")
    plain, synonym = (model_file.read(tmp_path / run) for run in ("plain", "synonym"))
    assert synonym.labels == ["sad", "upset"]
    torch.testing.assert_close(synonym.state_dict(), plain.state_dict())


class Shouting(CorpusData):
    """The same people as in a tree of folders, with a third of the names and labels in capitals."""

    name = title = "shouting"

    def find(self, root):
        clips = [
            Clip(path, path, *(name.upper() if path.stem == "0" else name for name in path.parts[-2:-4:-1]))
            for path in root.rglob("*.wav")
        ]
        return Corpus(clips)


def test_a_corpus_class_of_ones_own_cannot_leak_a_speaker(cli, refused, fitted, voices, tmp_path):
    for clip in voices.rglob("*.wav"):  # quieter, so that only the names can give the speakers away
        write_wav(tmp_path / clip.relative_to(voices), audio.read(clip).samples / 2)
    name = f"{__name__}.Shouting"
    found = json.loads(cli("data", name, tmp_path, "--format", "json").out)
    assert (found["speakers"], list(found["labels"])) == (6, ser_zoo.load(fitted).labels)
    data = ["--data", name, "--data.root", tmp_path]
    left_out = json.loads(cli("evaluate", fitted, *data, "--format", "json").out)["left_out"]
    assert len(left_out["speakers"]) == len(ser_zoo.load(fitted).provenance.speakers) == 4
    assert "would leak" in refused("crossval", "--init", fitted, *data)
    assert len(Pooled([Shouting(tmp_path), Folders(voices)]).corpus.speakers) == 6


def test_a_reader_that_names_no_speaker_is_not_taken_for_one(refused, voices, monkeypatch):
    unnamed = [Clip(path, path, path.parent.name, None) for path in voices.rglob("*.wav")]
    monkeypatch.setattr(Shouting, "find", lambda *_: Corpus(unnamed))
    data = ["--data", f"{__name__}.Shouting", "--data.root", voices]
    assert "a speaker for every clip" in refused("fit", "--config", "mfcc-svm", *data)


def test_labels_are_matched_in_any_case_and_by_synonym(cli, fitted, tmp_path):
    model = model_file.read(fitted)
    model.targets = TargetSpec(tuple(label.title() for label in model.labels))
    model_file.save(model, titled := tmp_path / "model.safetensors")
    test = ["test", "--config", fitted / "config.yaml", "--ckpt_path"]
    assert cli(*test, titled).out == cli(*test, fitted / "model.safetensors").out
    data = ["--data", "Synthetic", "--format", "json"]
    renamed = cli("evaluate", titled, *data, "--data.merge", "{anger: angry, sadness: sad}")
    assert renamed.out == cli("evaluate", fitted, *data).out


@pytest.mark.slow
def test_ridge_is_pulled_towards_the_pretrained_weights(cli, renamed, tmp_path):
    cli("fit", "--init", "whisper-small.emodb", *renamed, "--model.penalty", 1e9, "--out", tmp_path)
    source, model = model_file.read("whisper-small.emodb"), model_file.read(tmp_path)
    torch.testing.assert_close(model.network.weights[:, 0], source.network.weights[:, -1])


def test_a_model_that_heard_the_test_speakers_or_has_other_layers_is_refused(
    refused, fitted, tiny, renamed, tmp_path
):
    assert "would leak" in refused("fit", *tiny, "--init", fitted, "--data.fold", 1, "--out", tmp_path)
    assert "differs" in refused(
        "fit", "--config", "quickstart", "--init", "cnn.emodb", *renamed, "--out", tmp_path
    )


def test_what_a_starting_point_has_heard_is_never_forgotten(cli, refused, fitted, tiny, renamed, tmp_path):
    assert "would leak" in refused("crossval", *tiny, "--init", fitted, "--out", tmp_path / "folds")
    assert not (tmp_path / "folds").exists()
    assert "trained on the validation" in cli("fit", *tiny, "--init", fitted, "--out", tmp_path / "again").err
    options = [*renamed, "--trainer.max_epochs", 1]
    cli("fit", "--init", "cnn.emodb", *options, "--out", run := tmp_path / "tuned")
    assert "--init" in refused("fit", "--config", "cnn", *options, "--ckpt_path", run / "last.ckpt")
    assert "--init" in refused("fit", "--config", "hybrid", *options, "--model.cnn", run)


def test_a_run_is_started_from_with_what_its_search_chose(cli, svm, real_data, tmp_path):
    cli("fit", *svm, "--grid", "{model.front_end.coefficients: [5, 6]}", "--out", tmp_path / "searched")
    data = ["--data", "EmoDB", "--data.speakers", "3,8,9", "--data.labels", "anger,fear"]
    cli("fit", "--init", tmp_path / "searched", *data, "--out", tmp_path / "new")
    assert model_file.read(tmp_path / "new").front_ends == model_file.read(tmp_path / "searched").front_ends


@pytest.mark.slow
def test_the_manuals_model_and_corpus_work_from_outside_the_package(voices, tmp_path):
    page = (Path(__file__).parent.parent / "docs/extending.md").read_text("utf-8")
    for name, content in re.findall(r"```\w+\n# (\S+\.(?:py|yaml))\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(content)
    (tmp_path / "studio").mkdir()
    for clip in voices.rglob("*.wav"):
        shutil.copy(clip, tmp_path / "studio" / "_".join(clip.parts[-3:]))
    outside = dict(cwd=tmp_path, env=os.environ | {"PYTHONPATH": "."})
    fit = new_process("fit", "--config", "tiny.yaml", "--out", "run", **outside)
    assert fit.returncode == 0 and metrics(tmp_path / "run")["uar"] > 0.25, fit.stderr
    second = new_process(
        "fit", "--config", "tiny.yaml", "--model", "loudness.Loudness", "--out", "2", **outside
    )
    assert second.returncode == 0 and metrics(tmp_path / "2")["family"] == "loudness", second.stderr
    tested = table(tmp_path / "run/predictions.csv").iloc[0]
    predict = ["predict", f"studio/{tested.id}", "--model", "run", "--format", "json"]
    assert "SER_ZOO_PLUGINS" in new_process(*predict, **outside).stderr
    outside["env"]["SER_ZOO_PLUGINS"] = "tiny"
    (result,) = json.loads(new_process(*predict, **outside).stdout)
    assert list(result["probabilities"].values()) == pytest.approx(list(tested.filter(regex="^p_")), abs=1e-3)
