"""Score the pretrained models on other corpora, as `predict` hears them, and write each one's card.

    python benchmarks/cards.py score [NAME...]
    python benchmarks/cards.py write [NAME...]

The corpora must be under $SER_ZOO_DATA. `write` also needs what benchmarks/both_worlds.py has recorded.
"""

import sys
import textwrap
import time
from pathlib import Path

import both_worlds
import torch
from common import hardware, load, replace_rows, rows_of
from everyday_speech import SHARES, SOURCES
from pretrained import HELD_OUT, MODELS
from threadpoolctl import threadpool_limits

from ser_zoo.data import EmoDB
from ser_zoo.data.corpora import reader_class
from ser_zoo.files import write_text
from ser_zoo.inference import registry
from ser_zoo.loading import load as load_model
from ser_zoo.protocols import describe
from ser_zoo.recognizer import model_file
from ser_zoo.scoring import evaluation
from ser_zoo.tables import as_markdown, percent

DATA = {
    "banglaser": "BanglaSER: three Bangla sentences acted 1,467 times by 34 speakers (Das et al., 2022)",
    "emodb": "EMO-DB: 535 acted German sentences by ten speakers (Burkhardt et al., Interspeech 2005)",
    "ravdess": "RAVDESS: two English sentences acted 1,440 times by 24 speakers "
    "(Livingstone and Russo, 2018)",
    "cremad": "CREMA-D: twelve English sentences acted 7,435 times by 91 speakers (Cao et al., 2014)",
}

CARD = """# {name}

<!-- benchmarks/cards.py makes this card. -->

{about}

{data}
- Labels: {labels}
- Licence: {licence}
- Command: `ser-zoo fit {options}`, with [this config]({name}.yaml).
- Speed: {milliseconds:.0f} ms of one core per EMO-DB clip of about 3 s, from file to label ({hardware}).

{own_corpus}## On other speech

`{command}` gives these figures, in percent.
[The manual](../docs/pretrained.md#choosing-by-the-figures) explains them.

{both_worlds}
{others}## Limits

{limits}
Do not use it for decisions about people.
"""
OTHERS = """With all the labels that model and corpus share (`ser-zoo evaluate {name} --data CLASS`):

{table}
"""
OWN_CORPUS = """## On its own corpus

The recipe scores **{uar} UAR**, pooled over {protocol}, on clips cut as in training.
{own_score}{sexes}
"""
GENERAL_LIMITS = """\
Its emotions come from actors. It prefers neutral, so that it raises few false alarms, and so it misses mild
emotion, and sadness most of all. The sets above were not trained on, but they did choose its
[settings](../docs/pretrained.md#how-the-general-models-are-made), so expect a little less on others."""
SINGLE_CORPUS_LIMITS = """\
**This model is for speech like that of its own corpus.** On other speech it often finds emotions that are not
there, as the figures above show; use a general model for that. It was not trained in noise or by
telephone."""


def score(name: str) -> None:
    rows = []
    for corpus in MODELS[name][2].split():
        tasks, protocol = evaluation.on_new_corpus(name, reader_class(corpus)())
        about = {"corpus": reader_class(corpus).title, "labels": len(tasks[0].labels)}
        method = {"command": f"python benchmarks/cards.py score {name}", "hardware": hardware()}
        scores = evaluation.scores(evaluation.predict(tasks, {}), describe(protocol))
        rows += [about | row | method for row in scores]
    replace_rows("cards-corpora", "model", name, rows)


def on_other_corpus(row: dict) -> dict[str, object]:
    return {
        "Corpus": row["corpus"],
        "Labels": row["labels"],
        "Chance": percent(1 / int(row["labels"])),
        **shown(row),
        "Refused": f"{row['refused']} of {int(row['clips']):,}",
    }


def shown(score: dict) -> dict[str, str]:
    return {
        "UAR": percent(float(score["uar"])),
        "Calibration error": f"{float(score['calibration_error']):.3f}",
    }


def milliseconds_per_clip(path: Path) -> float:
    model, clips = load_model(path), EmoDB().corpus.clips[::36]
    model.predict(clips[0].path)
    with threadpool_limits(1):
        start = time.process_time()
        for clip in clips:
            model.predict(clip.path)
    return 1000 * (time.process_time() - start) / len(clips)


def on_own_corpus(name: str, study: str) -> str:
    pooled = load(study)[-1]
    sexes = [{"Speakers": row["sex"]} | shown(row) for row in rows_of("cards-sexes", "model", name)]
    return OWN_CORPUS.format(
        own_score=HELD_OUT[name][2]
        if name in HELD_OUT
        else "This file was trained on every speaker, so it has no score of its own there.",
        uar=percent(float(pooled["uar"])),
        protocol=pooled["protocol"],
        sexes=f" By sex, in the same runs:\n\n{as_markdown(sexes)}" if sexes else "\n",
    )


def write(name: str) -> None:
    (about, study, _), path = MODELS[name], registry.locate(name)
    model, figures = model_file.read(path), rows_of("both-worlds", "model", name)
    data = [f"- Data: {DATA[corpus]}" for corpus in model.provenance.trained_on]
    share = (
        0 if study else SHARES["everyday-lessons.csv" if model.family == "student" else "everyday-speech.csv"]
    )
    data += [
        f"- Without labels: {round(share * count):,} clips of {what}"
        for count, what, _ in SOURCES.values()
        if share
    ]
    others = list(map(on_other_corpus, rows_of("cards-corpora", "model", name)))
    card = CARD.format(
        name=name,
        about=textwrap.fill(about, 110),
        options=f"--config {name} {HELD_OUT[name][1] if name in HELD_OUT else '--data.protocol no-test'}",
        data="\n".join(data),
        labels=", ".join(model.labels),
        licence=model.provenance.licence + ("" if study else ". All of these allow commercial use."),
        milliseconds=milliseconds_per_clip(path),
        hardware=hardware().partition(",")[0],
        own_corpus=on_own_corpus(name, study) if study else "",
        command=figures[0]["command"],
        both_worlds=both_worlds.shown(figures),
        others=OTHERS.format(name=name, table=as_markdown(others)) if others else "",
        limits=SINGLE_CORPUS_LIMITS if study else GENERAL_LIMITS,
    )
    write_text(path.with_suffix(".md"), card)


if __name__ == "__main__":
    step, *names = sys.argv[1:]
    if step == "write":
        torch.set_num_threads(1)
    for model_name in names or MODELS:
        {"score": score, "write": write}[step](model_name)
