"""The real client, offline. What it wrote is read back from its transaction log."""

import json
import os
import struct
from pathlib import Path

import pytest
from helpers import metrics, new_process, table
from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32_768, 7


def records(path):
    """A .wandb file is a LevelDB log: fragments with a checksum, a length and a kind, in 32 KiB blocks."""
    content, at, joined = path.read_bytes(), HEADER, b""
    while at + HEADER <= len(content):
        if BLOCK - at % BLOCK < HEADER:
            at += BLOCK - at % BLOCK
            continue
        _, length, kind = struct.unpack_from("<IHB", content, at)
        joined += content[at + HEADER : at + HEADER + length]
        at += HEADER + length
        if kind in (1, 4):  # a whole record, or the last part of one
            yield Record.FromString(joined)
            joined = b""


class Logged:
    def __init__(self, run):
        (path,) = run.glob("wandb/offline-run-*/*.wandb")
        self.files = path.parent / "files"
        found = list(records(path))
        self.run = [record.run for record in found if record.HasField("run")][-1]
        self.exits = [record.exit.exit_code for record in found if record.HasField("exit")]
        self.artifacts = [record.artifact for record in found if record.HasField("artifact")]
        self.config = {item.key: json.loads(item.value_json) for item in self.run.config.update}
        self.history = {}
        for item in (item for record in found for item in record.history.item):
            self.history.setdefault(item.key or ".".join(item.nested_key), []).append(
                json.loads(item.value_json)
            )

    def table(self, name):
        return json.loads((self.files / self.history[f"{name}.path"][0]).read_text())


def test_fit_logs_config_curves_tables_and_the_model(cli, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("first", "second"):
        cli("fit", *tiny, "--wandb", "voices", "--out", name)
    assert sorted(os.listdir()) == ["first", "second"]
    run = tmp_path / "second"
    logged, history = Logged(run), table(run / "history.csv")
    assert (logged.run.project, logged.exits) == ("voices", [0])
    assert logged.config["model"]["init_args"]["width"] == 32 and logged.config["trainer"]["max_epochs"] == 3
    for curve in ("train_loss", "val_loss", "val_accuracy", "val_uar", "val_macro_f1"):
        assert logged.history[curve] == pytest.approx(history[curve].tolist())
    assert logged.history["test_uar"] == [metrics(run)["uar"]]
    assert [row[0] for row in logged.table("predictions")["data"]] == table(
        run / "predictions.csv"
    ).id.tolist()
    counts = table(run / "confusion.csv").filter(like="as_").to_numpy().ravel().tolist()
    assert [row[2] for row in logged.table("confusion_matrix_table")["data"]] == counts
    (model,) = (artifact for artifact in logged.artifacts if artifact.type == "model")
    assert (
        Path(model.manifest.contents[0].local_path).read_bytes() == (run / "model.safetensors").read_bytes()
    )


def test_each_fold_is_a_run_in_one_group_with_a_summary(cli, svm, tmp_path):
    cli(
        "crossval",
        *svm,
        "--data.protocol",
        "random-kfold",
        "--data.folds",
        2,
        "--wandb",
        "voices",
        "--out",
        tmp_path,
    )
    folders = [*sorted(tmp_path.glob("folds/*")), tmp_path]
    logged = [Logged(folder) for folder in folders]
    assert [one.run.job_type for one in logged] == ["fold", "fold", "summary"]
    assert len({one.run.run_id for one in logged}) == 3
    (group,) = {one.run.run_group for one in logged}
    assert group.startswith(tmp_path.name)
    for one, folder in zip(logged, folders, strict=True):
        assert one.history["test_uar"] == [metrics(folder)["uar"]]
        assert "speakers overlap" in one.run.tags


def test_a_failed_fit_closes_its_run(refused, tiny, tmp_path):
    assert "diverged" in refused(
        "fit", *tiny, "--model.learning_rate", 1e30, "--wandb", "voices", "--out", tmp_path
    )
    assert Logged(tmp_path).exits == [1]


@pytest.mark.slow
def test_a_missing_login_is_reported_before_any_work(tiny, tmp_path):
    environment = {
        name: value for name, value in os.environ.items() if name not in ("WANDB_MODE", "WANDB_API_KEY")
    }
    environment |= {"NETRC": str(tmp_path / "netrc"), "WANDB_BASE_URL": "http://127.0.0.1:9"}
    result = new_process("fit", *tiny, "--wandb", "voices", "--out", tmp_path / "run", env=environment)
    assert result.returncode == 1
    assert "wandb login" in result.stderr and len(result.stderr.splitlines()) == 2
    assert not (tmp_path / "run").exists()
