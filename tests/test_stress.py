"""Kills, full disks and degenerate corpora give the right result or a clear error, and lose nothing."""

import csv
import errno
import io
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import contents, metrics, stop_when, table

from ser_zoo import files
from ser_zoo.data.corpora.synthetic import synthetic_voice, write_wav
from ser_zoo.models import Cnn

KILLED_WHILE_SAVING = """
import os, signal, sys
from ser_zoo.cli import main

def replace(partial, path, finish=os.replace):
    if os.path.basename(path) == sys.argv[1]:
        os.truncate(partial, 100)
        os.kill(os.getpid(), signal.SIGKILL)
    finish(partial, path)

os.replace = replace
main(sys.argv[2:])
"""


def assert_same_model(run, reference):
    assert (run / "model.safetensors").read_bytes() == (reference / "model.safetensors").read_bytes()
    assert metrics(run) == metrics(reference)


@pytest.mark.parametrize("name", ["last.ckpt", "model.safetensors"])
@pytest.mark.slow
def test_a_kill_halfway_through_saving(cli, tiny, fitted, tmp_path, name):
    options = ["fit", *map(str, tiny), "--out", tmp_path]
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, name, *options]).returncode == -9
    assert not (tmp_path / name).exists()
    cli(*options)
    assert_same_model(tmp_path, fitted)


@pytest.mark.slow
def test_a_kill_during_extraction(cli, tiny, fitted, tmp_path, monkeypatch):
    monkeypatch.setenv("SER_ZOO_CACHE", str(cache := tmp_path / "cache"))
    options = ["fit", *tiny, "--out", tmp_path / "run"]
    stop_when(lambda: any(cache.glob("LogMel*/*/*.npz")), signal.SIGKILL, *options)
    cli(*options)
    assert_same_model(tmp_path / "run", fitted)


@pytest.mark.parametrize("suffix", [".json", ".npz", ".csv", ".ckpt", ".safetensors", ".png"])
def test_a_disk_that_fills_up(cli, refused, tiny, fitted, tmp_path, monkeypatch, suffix):
    def replace(partial, path, finish=os.replace):
        if path.suffix == suffix:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        finish(partial, path)

    monkeypatch.setenv("SER_ZOO_CACHE", str(tmp_path / "cache"))
    options = ["fit", *tiny, "--out", tmp_path / "run"]
    with monkeypatch.context() as full:
        full.setattr(files.os, "replace", replace)
        message = refused(*options)
    assert "No space left" in message and str(tmp_path) in message and not [*tmp_path.rglob("*.partial")]
    cli(*options)
    assert_same_model(tmp_path / "run", fitted)


@pytest.mark.parametrize("allocate", [torch.empty, np.empty])
def test_running_out_of_memory(cli, refused, tiny, fitted, tmp_path, monkeypatch, allocate):
    options = ["fit", *tiny, "--out", tmp_path]
    with monkeypatch.context() as capped:
        capped.setattr(Cnn, "loss", lambda *_: allocate(2**55))
        assert "out of memory" in refused(*options)
    cli(*options)
    assert_same_model(tmp_path, fitted)


def folders(root, counts):
    """Clips by {speaker: {label: how many}}."""
    for (speaker, labels), takes in zip(counts.items(), itertools.repeat(itertools.count()), strict=False):
        for label, count in labels.items():
            for take in itertools.islice(takes, count):
                write_wav(root / f"s{speaker}/{label}/{take}.wav", synthetic_voice(speaker, label, take))
    return ["--data", "Folders", "--data.root", root]


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        ({0: {"anger": 3, "sadness": 3}}, "at least 3 speakers"),
        (dict.fromkeys(range(3), {"anger": 3}), "at least 2 labels"),  # noqa: RUF024
    ],
)
def test_one_speaker_or_one_class(refused, tmp_path, counts, cause):
    data = folders(tmp_path / "corpus", counts)
    before = contents(tmp_path)
    for command in ("fit", "crossval"):
        assert cause in refused(command, "--config", "cnn", *data, "--out", tmp_path / "run")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "recipe", ["whisper-small", "soft-tree", "acoustic-logistic", "acoustic-boosting", "acoustic-mlp"]
)
def test_a_class_with_one_clip_whether_it_trains_validates_or_is_tested(cli, whisper_tiny, tmp_path, recipe):
    common = {"anger": 2, "sadness": 2}
    data = folders(tmp_path / "corpus", {0: common | {"neutral": 1}, 1: common, 2: common, 3: common})
    small = (
        [*whisper_tiny, "--model.penalty", 1]
        if "whisper" in recipe
        else ["--model.front_end", "MfccStatistics"]
    )
    cli("crossval", "--config", recipe, *data, *small, "--trainer.max_epochs", 2, "--out", tmp_path / "run")
    predictions = table(tmp_path / "run/predictions.csv")
    assert predictions.filter(like="p_").sum(axis=1).tolist() == pytest.approx([1] * 17, abs=1e-5)
    assert predictions.query("label == 'neutral'").p_neutral.tolist() == [0]


def test_odd_labels_stay_text_in_a_timeline(cli, svm, voices, tmp_path):
    labels = {"anger": "=1+1", "sadness": "<b>$x^$"}
    cli(
        "fit",
        *svm,
        "--data.labels=anger,sadness",
        "--data.merge",
        json.dumps(labels),
        "--out",
        tmp_path / "run",
    )
    clip = shutil.copy(next(voices.glob("*/anger/*.wav")), tmp_path / "$a^$.wav")
    printed = cli("predict", clip, "--model", tmp_path / "run", "--format", "csv", "--plot", tmp_path).out
    assert [row["label"] for row in csv.DictReader(io.StringIO(printed))] == ["'=1+1"] * 2
