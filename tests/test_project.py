"""The notebooks run, and the generated pages match the recorded results."""

import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

PROJECT = Path(__file__).parent.parent


SHOWN = {
    "decompositions": "image/png",
    "label-audio": "happiness",
    "speaker-leak": "What speaker overlap adds",
    "train-on-your-recordings": "Prediction(label='anger'",
}


@pytest.mark.parametrize("path", sorted(PROJECT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_the_notebook_runs(path, real_data, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)  # importing Streamlit sets it, and plots would not show
    notebook = nbclient.execute(nbformat.read(path, 4), cwd=tmp_path)
    assert SHOWN[path.stem] in str(notebook.cells[-1].outputs)


def test_the_pretrained_models_are_small():
    sizes = [path.stat().st_size for path in PROJECT.glob("checkpoints/*.safetensors")]
    assert max(sizes) < 8e6 and sum(sizes) < 25e6


def test_the_gpu_script_stops_at_its_time_and_then_continues(tmp_path):
    script = [sys.executable, PROJECT / "benchmarks/gpu.py", "--rehearse", "soft-tree-casia"]
    assert subprocess.run([*script, "--minutes", "0.01"], cwd=tmp_path).returncode == 3
    subprocess.run(script, cwd=tmp_path, check=True)
    assert "speakers overlap" in (tmp_path / "runs/rehearsal/results/gpu-soft-tree-casia.csv").read_text()


@pytest.mark.parametrize("name", ["results", "speed"])
def test_the_generated_page_is_up_to_date(monkeypatch, name):
    monkeypatch.syspath_prepend(PROJECT / "benchmarks")
    from write_docs import page

    written = (PROJECT / f"docs/{name}.md").read_text("utf-8")
    assert written == page(name), "run python benchmarks/write_docs.py"
