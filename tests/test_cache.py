import os
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from helpers import new_process, stop_when

from ser_zoo.audio import Framing, read
from ser_zoo.audio.augmentation import WhiteNoise
from ser_zoo.data import Folders, storage
from ser_zoo.data.cache import FeatureCache
from ser_zoo.data.corpora.synthetic import synthetic_voice, write_corpus, write_wav
from ser_zoo.data.feature_set import FeatureSet
from ser_zoo.frontends import LogMel
from ser_zoo.recognizer.targets import TargetSpec


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SER_ZOO_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def assert_cached_equals_fresh(root, framing=None, front_end=None):
    framing, front_end = framing or Framing(), front_end or LogMel()
    for clip in Folders(root).corpus.clips:
        fresh = front_end(framing.windows(read(clip.path)), framing)
        np.testing.assert_allclose(FeatureCache(framing, [front_end])[clip][0], fresh, atol=1e-4)


def test_the_key_is_content_and_settings(tmp_path, cache):
    root = tmp_path / "corpus"
    path = root / "ann/joy/1.wav"
    for label in ("anger", "sadness"):
        # The same name, size and time.
        write_wav(path, synthetic_voice(0, label, 0)[:16_000])
        os.utime(path, (0, 0))
        assert_cached_equals_fresh(root)
    assert_cached_equals_fresh(root, framing=Framing(level=False))
    assert_cached_equals_fresh(root, front_end=LogMel(floor_db=-20.0))
    path.rename(path.with_name("renamed.wav"))
    assert_cached_equals_fresh(root)
    assert len(list(cache.rglob("*.npz"))) == 4


def test_a_warm_cache_decodes_nothing(voices, monkeypatch):
    assert_cached_equals_fresh(voices)
    monkeypatch.delattr("ser_zoo.audio.read")
    assert all(len(FeatureCache(Framing(), [LogMel()])[clip]) for clip in Folders(voices).corpus.clips)


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:30], lambda b: b[:900] + b"\x7f" * 8 + b[908:]]
)
def test_damaged_entries_are_computed_again(tmp_path, cache, damage):
    root = write_corpus(tmp_path / "corpus", speakers=1, takes=1)
    assert_cached_equals_fresh(root)
    for entry in [*cache.rglob("*.npz"), *cache.rglob("*.json")]:
        entry.write_bytes(damage(entry.read_bytes()))
    assert_cached_equals_fresh(root)


def test_features_beyond_the_memory_budget_stay_on_disk(voices, monkeypatch):
    clips, caches = Folders(voices).corpus.clips, [FeatureCache(Framing(seconds=30.0), [LogMel()])]
    held = FeatureSet(clips, caches, spec := TargetSpec(("anger",)))
    everything = held[np.arange(len(held))].inputs[0]
    monkeypatch.setattr("ser_zoo.data.feature_store.MEMORY_BYTES", everything.nbytes // 20)
    tracemalloc.start()
    spilled = FeatureSet(clips, caches, spec)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < everything.nbytes / 10
    assert torch.equal(spilled[np.arange(len(held))].inputs[0], everything)


def test_folds_read_each_entry_from_disk_once(cli, svm, tmp_path, monkeypatch):
    read, load = [], storage.load
    monkeypatch.setattr(storage, "load", lambda entry: read.append(entry) or load(entry))
    cli("crossval", *svm, "--out", tmp_path / "run")
    assert len(read) == len(set(read)) == 72


@pytest.mark.slow
def test_ctrl_c_and_then_two_runs_at_once(tmp_path, cache):
    root = write_corpus(tmp_path / "corpus", speakers=5, takes=20)
    fit = ["fit", "--config", "mfcc-svm", "--data", "Folders", "--data.root", root, "--out"]
    status, errors = stop_when(lambda: any(cache.rglob("*.npz")), signal.SIGINT, *fit, tmp_path / "a")
    assert status != 0 and "Traceback" not in errors
    with ThreadPoolExecutor() as pool:
        for result in pool.map(lambda name: new_process(*fit, tmp_path / name), "ab"):
            assert result.returncode == 0, result.stderr
    assert (tmp_path / "a/predictions.csv").read_text() == (tmp_path / "b/predictions.csv").read_text()
    assert not list(cache.rglob("*.partial"))


def test_an_augmentations_version_is_in_the_key(monkeypatch):
    before = FeatureCache(Framing(), [LogMel()], WhiteNoise(0.1)).key
    monkeypatch.setattr(WhiteNoise, "version", 2)
    assert FeatureCache(Framing(), [LogMel()], WhiteNoise(0.1)).key != before


COUNTING = """
from dataclasses import dataclass
import ser_zoo
from ser_zoo.frontends import MfccStatistics

@ser_zoo.register
@dataclass(frozen=True)
class Counting(MfccStatistics):
    def extract(self, window, framing):
        with open(__file__ + ".calls", "a") as calls:
            calls.write(".")
        return super().extract(window, framing)
"""


@pytest.mark.slow
def test_the_workers_of_a_search_compute_each_feature_once(voices, tmp_path):
    (tmp_path / "counting.py").write_text(COUNTING)
    model = ["--config", "acoustic-logistic", "--model.front_end", "counting.Counting"]
    data = ["--data", "Folders", "--data.root", voices, "--data.protocol", "speaker-kfold", "--data.folds", 2]
    more = ["--grid", "{model.front_end.deltas: [0, 1]}", "--jobs", 2, "--out", tmp_path / "run"]
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    done = new_process("crossval", *model, *data, *more, env=os.environ | {"PYTHONPATH": path})
    assert done.returncode == 0, done.stderr
    assert len((tmp_path / "counting.py.calls").read_text()) == len(list(tmp_path.rglob("*.npz"))) > 72
