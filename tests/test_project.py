"""The notebooks run, and the generated page matches the recorded results."""

import json
from pathlib import Path

PROJECT = Path(__file__).parent.parent


def test_the_notebook_labels_a_clip():
    names = {}
    for cell in json.loads((PROJECT / "notebooks/label-audio.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["result"].label in names["model"].labels


def test_the_results_page_is_up_to_date(monkeypatch):
    monkeypatch.syspath_prepend(PROJECT / "benchmarks")
    from write_docs import page

    assert (PROJECT / "docs/results.md").read_text("utf-8") == page(), "run python benchmarks/write_docs.py"
