"""The notebooks run, and the generated pages match the recorded results."""

import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import nbclient
import nbformat
import pytest

PROJECT = Path(__file__).parent.parent
MANUAL = [*PROJECT.glob("*.md"), *sorted(PROJECT.glob("docs/*.md"))]
PRINTED = {"lightning": "test_uar", "cross-corpus": "uar_difference"}

SHOWN = {
    "decompositions": "image/png",
    "label-audio": "happiness",
    "speaker-leak": "uar_difference",
    "train-on-your-recordings": "['anger', 'boredom']",
}


@pytest.mark.parametrize("path", sorted(PROJECT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_the_notebook_runs(path, real_data, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)  # importing Streamlit sets it, and plots would not show
    notebook = nbclient.execute(nbformat.read(path, 4), cwd=tmp_path)
    assert SHOWN[path.stem] in str(notebook.cells[-1].outputs)


def test_the_pretrained_models_are_small():
    sizes = [path.stat().st_size for path in PROJECT.glob("checkpoints/*.safetensors")]
    assert max(sizes) < 42e6 and sum(sizes) < 80e6
    assert (PROJECT / "checkpoints/student.general.safetensors").stat().st_size < 20e6


@pytest.mark.slow
def test_the_gpu_script_stops_at_its_time_and_then_continues(tmp_path):
    script = [sys.executable, PROJECT / "benchmarks/gpu.py", "--rehearse", "soft-tree-casia"]
    assert subprocess.run([*script, "--minutes", "0.01"], cwd=tmp_path).returncode == 3
    subprocess.run(script, cwd=tmp_path, check=True)
    assert "speakers overlap" in (tmp_path / "runs/rehearsal/results/gpu-soft-tree-casia.csv").read_text()


def test_the_light_install_asks_for_the_same_versions():
    full, light = (
        tomllib.loads((PROJECT / folder / "pyproject.toml").read_text())["project"]
        for folder in (".", "light")
    )
    assert set(light["dependencies"]) < set(full["dependencies"]) and light["scripts"] == full["scripts"]
    assert light["optional-dependencies"].items() < full["optional-dependencies"].items()


def test_the_api_reference_is_up_to_date():
    page = runpy.run_path(PROJECT / "docs/write_api.py")["page"]()
    assert (PROJECT / "docs/api.md").read_text("utf-8") == page, "run python docs/write_api.py"


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_every_link_in_the_manual_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("name", ["lightning", "cross-corpus"])
def test_the_manuals_python_runs(name, real_data, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (PROJECT / f"docs/{name}.md").read_text("utf-8"), re.DOTALL)
    shutil.copy(next((real_data / "emodb").rglob("*.wav")), tmp_path / "call.m4a")
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(blocks)], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and PRINTED[name] in done.stdout, done.stderr


@pytest.mark.parametrize("name", ["results", "speed"])
def test_the_generated_page_is_up_to_date(monkeypatch, name):
    monkeypatch.syspath_prepend(PROJECT / "benchmarks")
    from write_docs import page

    written = (PROJECT / f"docs/{name}.md").read_text("utf-8")
    assert written == page(name), "run python benchmarks/write_docs.py"
