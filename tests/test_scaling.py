import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from helpers import COMMAND, free_port, metrics, new_process, table
from hypothesis import given
from hypothesis import strategies as st
from lightning import Trainer

from ser_zoo.data import Folders
from ser_zoo.data.batching import Resident, ShuffledBatches
from ser_zoo.handover import Batch
from ser_zoo.models import Hybrid

PLAIN_TRAINER = """
import json, pathlib, sys, lightning, ser_zoo

class Count(lightning.Callback):
    seen = 0
    def on_train_batch_start(self, trainer, model, batch, number):
        self.seen += len(batch.classes)

model = ser_zoo.models.Hybrid(channels=(4,), width=8, epoch_windows=0)
data = ser_zoo.data.Folders(sys.argv[1], batch_size=11)
trainer = lightning.Trainer(max_epochs=1, accelerator="cpu", devices=2, callbacks=[count := Count()])
trainer.fit(model, data)
(scores,) = trainer.test(model, data)
pathlib.Path(f"{trainer.global_rank}.json").write_text(json.dumps({"seen": count.seen, "scores": scores}))
"""
TWO_PROCESSES = ["--trainer.accelerator", "cpu", "--trainer.devices", 2]


@given(st.integers(8, 200), st.integers(8, 40), st.integers(1, 4))
def test_ranks_share_each_batch_and_take_as_many_steps(windows, size, ranks):
    shares = [list(ShuffledBatches(windows, size, 0, 1, rank, ranks)) for rank in range(ranks)]
    for whole, *parts in zip(ShuffledBatches(windows, size, 0, 1), *shares, strict=True):
        assert sorted(np.concatenate(parts)) == sorted(whole) and all(map(len, parts))


def test_a_resident_set_gives_the_rows_that_are_asked_for():
    whole = Batch((torch.randn(9, 3),), torch.arange(9), torch.eye(9), torch.arange(9) % 2)
    batch = Resident(whole, torch.device("cpu"))[np.array([7, 2])]
    assert torch.equal(batch.inputs[0], whole.inputs[0][[7, 2]]) and batch.classes.tolist() == [1, 0]
    assert batch.targets.argmax(1).tolist() == [7, 2]


@pytest.mark.slow
def test_a_fit_in_two_processes_scores_each_clip_once_and_writes_once(cli, tiny, fitted, tmp_path):
    # Twelve validation clips in batches of eleven leave one rank with more, and then with nothing.
    options = [*tiny, *TWO_PROCESSES, "--data.batch_size", 11, "--trainer.max_epochs", 1]
    result = new_process("fit", *options, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Model:") == result.stderr.count("Writing to") == 1
    (run,) = (tmp_path / "runs").iterdir()
    assert {path.name for path in run.iterdir()} == {path.name for path in fitted.iterdir()}
    assert table(run / "predictions.csv").id.tolist() == table(fitted / "predictions.csv").id.tolist()
    # The ranks' joint score of the only epoch is that of one process on the same weights.
    checkpoint = torch.load(run / "last.ckpt", weights_only=True)
    checkpoint["state_dict"]["recognizer.temperature"].fill_(1)
    torch.save(checkpoint, tmp_path / "uncalibrated.ckpt")
    alone = cli(
        "validate", "--config", run / "config.yaml", "--ckpt_path", tmp_path / "uncalibrated.ckpt"
    ).out
    assert f"{table(run / 'history.csv').val_loss[0]:.4f}" in alone


@pytest.mark.slow
def test_a_plain_trainer_in_two_processes_sees_each_clip_once(voices, tmp_path):
    (script := tmp_path / "train.py").write_text(PLAIN_TRAINER)
    subprocess.run([sys.executable, script, voices], cwd=tmp_path, check=True, timeout=300)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert first["seen"] + second["seen"] == 36 and first["scores"] == second["scores"]
    data, model = Folders(voices), Hybrid.load_from_checkpoint(next(tmp_path.rglob("*.ckpt")))
    (alone,) = Trainer(logger=False, devices=1).test(model, data, verbose=False)
    assert first["scores"] == pytest.approx(alone, abs=1e-3)


@pytest.mark.slow
def test_a_fit_on_two_nodes(tiny, tmp_path):
    options = [*tiny, "--trainer.accelerator", "cpu", "--trainer.num_nodes", 2, "--trainer.strategy", "ddp"]
    meeting = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    command = [*COMMAND, "fit", *map(str, options), "--out", tmp_path]
    nodes = [
        subprocess.Popen(command, env=meeting | {"NODE_RANK": rank}, stdout=subprocess.PIPE) for rank in "01"
    ]
    try:
        assert [b"Model:" in node.communicate(timeout=300)[0] for node in nodes] == [True, False]
    finally:
        for node in nodes:
            node.kill()
    assert [node.returncode for node in nodes] == [0, 0] and metrics(tmp_path)["clips"] == 24


def test_what_cannot_be_spread_over_devices(refused, tiny, svm):
    assert "--jobs" in refused("crossval", *tiny, *TWO_PROCESSES)
    assert "without epochs" in refused("fit", *svm, *TWO_PROCESSES)


def assert_same_results(run, serial):
    for name in ("splits.csv", "predictions.csv", "metrics.json", "config.yaml"):
        assert (run / name).read_text() == (serial / name).read_text(), name


def test_the_tasks_of_an_array_give_the_serial_results(cli, refused, svm, crossvalidated, tmp_path):
    options = ["crossval", *svm, "--seeds", 2, "--out", tmp_path]
    for task in (5, 0, 0):
        cli(*options, "--task", task)
    assert sorted(path.name for path in (tmp_path / "folds").iterdir()) == ["seed0-fold0", "seed1-fold2"]
    assert "0 to 5" in refused(*options, "--task", 6)
    cli(*options)
    assert_same_results(tmp_path, crossvalidated)


def crossval_with_a_killed_worker(options, out, workers):
    """Kill the first worker that is found inside a fold, by the lock that it holds there."""
    command = [*COMMAND, "crossval", *map(str, options), "--seeds", "2", "--out", out]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    try:
        victim, deadline = None, time.monotonic() + 300
        while not victim:
            assert process.poll() is None and time.monotonic() < deadline, process.stderr.read()
            time.sleep(0.02)
            for worker in workers(process) if (out / "folds").exists() else ():
                with suppress(psutil.Error):
                    if any(str(out / "folds") in file.path for file in worker.open_files()):
                        victim = worker
        victim.send_signal(signal.SIGKILL)
        errors = process.communicate(timeout=300)[1]
    finally:
        process.kill()
    assert process.returncode == 0 and "worker was lost" in errors, errors


@pytest.mark.slow
def test_local_jobs_give_the_serial_results_though_a_worker_is_killed(svm, crossvalidated, tmp_path):
    crossval_with_a_killed_worker([*svm, "--jobs", 2], tmp_path, lambda p: psutil.Process(p.pid).children())
    assert_same_results(tmp_path, crossvalidated)


@pytest.fixture
def cluster(monkeypatch):
    """Two Ray nodes on loopback, with a core each: the address, and a function that lists their processes."""
    # Ray would replace 127.0.0.1 with the address of the network card.
    port, ray = free_port(), Path(sys.executable).with_name("ray")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
    node = [ray, "start", "--block", "--node-ip-address=127.0.0.2", "--num-cpus=1", "--num-gpus=0"]
    node += ["--object-store-memory=100000000"]
    nodes = []
    # Even with its statistics off, a head asks cloud metadata services where it is, and reports once.
    nowhere = f"http://127.0.0.1:{free_port()}"
    offline = {"http_proxy": nowhere, "https_proxy": nowhere, "no_proxy": "127.0.0.1,127.0.0.2"}

    def processes(_=None):
        return [child for started in nodes for child in psutil.Process(started.pid).children(recursive=True)]

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # short: it holds sockets
        try:
            head = ["--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={folder}"]
            for role in (head, [f"--address=127.0.0.2:{port}"]):
                nodes.append(
                    subprocess.Popen(
                        [*node, *role],
                        env=os.environ | offline | {"PYTHONUNBUFFERED": "1"},
                        stdout=subprocess.PIPE,
                        text=True,
                    )
                )
                assert any("Ray runtime started" in line for line in nodes[-1].stdout)
            yield f"127.0.0.2:{port}", processes
        finally:
            for process in [*processes(), *nodes]:
                with suppress(psutil.Error):
                    process.kill()


@pytest.mark.slow
def test_a_ray_cluster_gives_the_serial_results_though_a_worker_is_killed(
    cluster, svm, crossvalidated, tmp_path
):
    address, processes = cluster
    crossval_with_a_killed_worker([*svm, "--ray", address], tmp_path, processes)
    assert_same_results(tmp_path, crossvalidated)
