"""Train the bundled models, and write each one's card from the recorded results.

    python benchmarks/publish.py

The corpora must be under $SER_ZOO_DATA, and benchmarks/accuracy.py must have run.
"""

import shlex
import subprocess
import sys
from pathlib import Path

from common import PROJECT, load

from ser_zoo.evaluation import evaluate
from ser_zoo.files import write_text
from ser_zoo.recognizer import model_file
from ser_zoo.tables import as_markdown, percent

MODELS = {
    "cnn.emodb": {
        "options": "--config cnn --data EmoDB",
        "study": "emodb-cnn-speaker",
        "about": "The log-Mel CNN, trained on EMO-DB: 535 acted German sentences by ten speakers "
        "(Burkhardt et al., Interspeech 2005).",
        "others": ("Ravdess", "CremaD", "Casia"),
    }
}

CARD = """# {name}

{about}

- Labels: {labels}
- Licence: {licence}
- Command: `ser-zoo {command}`. No speaker is held out for testing; the validation speakers choose the
  epoch and the calibration.

## Scores

The recipe scores **{uar} UAR** on this corpus, pooled over {protocol}. This file has heard every
speaker, so it has no score of its own there.

On corpora that it has never heard, choosing among the labels that they share
(`ser-zoo evaluate {name} --data CLASS`):

{others}
## Limits

It learned from a few actors in a studio, and is far weaker on other languages, microphones and
spontaneous speech. The recipe has no noise augmentation, and fails in steady noise or on a telephone line.
It gives any sound one of its labels, speech or not. Do not use it for decisions about people.
"""


def on_other_corpus(model: Path, corpus: str) -> dict[str, object]:
    tasks, protocol = evaluate.plan(str(model), corpus)
    (score,) = evaluate.scores(evaluate.predict(tasks, evaluate.conditions(None, [], False, [])), protocol)
    labels = tasks[0].labels or []
    return {
        "Corpus": corpus,
        "Labels": len(labels),
        "Chance": percent(1 / len(labels)),
        "UAR": percent(score["uar"]),
    }


def publish(name: str, options: str, study: str, about: str, others: tuple[str, ...]) -> None:
    command, run = f"fit {options} --data.protocol no-test", Path("runs", name)
    if not (run / "metrics.json").exists():
        subprocess.run([sys.executable, "-m", "ser_zoo", *shlex.split(command), "--out", run], check=True)
    pooled, model, path = load(study)[-1], model_file.load(run), PROJECT / f"checkpoints/{name}.safetensors"
    model.provenance.score = {"uar": float(pooled["uar"]), "protocol": pooled["protocol"].split()[0]}
    model_file.save(model, path)
    card = CARD.format(
        name=name,
        about=about,
        labels=", ".join(model.labels),
        licence=model.provenance.licence,
        command=command,
        uar=percent(float(pooled["uar"])),
        protocol=pooled["protocol"],
        others=as_markdown([on_other_corpus(path, corpus) for corpus in others]),
    )
    write_text(path.with_suffix(".md"), card)


if __name__ == "__main__":
    for model_name, recipe in MODELS.items():
        publish(model_name, **recipe)
