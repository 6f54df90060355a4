"""What ser-zoo does to, and says about, the machine that it runs on."""

import json
import os
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import torch
from helpers import new_process, stop_when

import ser_zoo
from ser_zoo import devices
from ser_zoo.data.corpora.synthetic import synthetic_voice, write_wav

SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "WANDB_ERROR_REPORTING")


@pytest.fixture
def new_home(tmp_path):
    (tmp_path / "home").mkdir()
    # Some libraries keep quiet of their own accord under CI.
    kept = {k: v for k, v in os.environ.items() if k not in (*SWITCHES, "CI") and not k.startswith("XDG_")}
    return kept | {"HOME": str(tmp_path / "home")}


def test_a_prediction_leaves_no_trace(new_home, tmp_path):
    write_wav(tmp_path / "clip.wav", synthetic_voice(0, "anger", 0))
    done = new_process("predict", tmp_path / "clip.wav", "--model", "cnn.emodb", env=new_home)
    assert (done.returncode, done.stderr) == (0, "") and not list(Path(new_home["HOME"]).rglob("*"))


def test_the_libraries_see_their_telemetry_switched_off(new_home):
    script = (
        "import ser_zoo.audio, huggingface_hub.constants as hub, wandb.env\n"
        "assert hub.HF_HUB_DISABLE_TELEMETRY and not wandb.env.error_reporting_enabled()"
    )
    subprocess.run([sys.executable, "-c", script], env=new_home, check=True)


def test_reading_and_predicting_raise_no_warning(cases):
    model = ser_zoo.load("cnn.emodb")
    with warnings.catch_warnings(action="error"):
        results = model.predict_many([*(cases / "same").iterdir(), *(cases / "recordings").iterdir()])
    assert sum(isinstance(result, ser_zoo.Prediction) for result in results) == len(results) - 2


@pytest.mark.slow
def test_a_librarys_warning_does_not_reach_the_user(svm, tmp_path):
    """Matplotlib warns of each Chinese letter that its font lacks."""
    done = new_process("fit", *svm, "--data.merge", json.dumps({"anger": "愤怒"}), "--out", tmp_path)
    assert done.returncode == 0 and "Device: " in done.stderr and "Warning" not in done.stderr


@pytest.fixture
def useless_card(monkeypatch):
    def ones(*size, make=torch.ones, **options):
        if str(options.get("device")).startswith("cuda"):
            raise RuntimeError("CUDA error: no kernel image is available\nCompile with DSA")
        return make(*size, **options)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", ones)
    devices.why_cuda_fails.cache_clear()
    yield
    devices.why_cuda_fails.cache_clear()


def test_a_card_that_torch_cannot_use(cli, refused, svm, useless_card, tmp_path):
    said = cli("fit", *svm, "--out", tmp_path).err
    assert "cannot use the GPU (CUDA error: no kernel image is available)" in said and "Device: CPU" in said
    assert "--trainer.accelerator cpu" in refused("fit", *svm, "--trainer.accelerator", "gpu")


@pytest.mark.parametrize("recipe", [["--config", "quickstart"], None])
def test_a_cache_that_cannot_be_written(refused, svm, tmp_path, monkeypatch, recipe):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SER_ZOO_CACHE", str(tmp_path / "file/cache"))
    assert "set SER_ZOO_CACHE" in refused("fit", *recipe or svm, "--out", tmp_path / "run")


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="it watches the process through /proc")
def test_ctrl_c_during_start_up(svm, tmp_path):
    import psutil

    def importing_torch():
        ours = (child for child in psutil.Process().children() if str(tmp_path) in child.cmdline())
        return any("libtorch" in Path(f"/proc/{child.pid}/maps").read_text() for child in ours)

    assert stop_when(importing_torch, signal.SIGINT, "fit", *svm, "--out", tmp_path) == (
        130,
        "ser-zoo: stopped\n",
    )
