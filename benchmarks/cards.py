"""Score the pretrained models on other corpora, as `predict` hears them, and write each one's card.

    python benchmarks/cards.py score [NAME...]
    python benchmarks/cards.py write [NAME...]

The corpora must be under $SER_ZOO_DATA, with the ten NOISEX-92 noises in its folder noise.
"""

import sys
import textwrap
import time
from pathlib import Path

import torch
from common import hardware, load, replace_rows, rows_of
from pretrained import FIRST_HOLDOUTS, MODELS, protocol_of
from threadpoolctl import threadpool_limits

from ser_zoo.audio import Recording
from ser_zoo.audio.augmentation import generator_for
from ser_zoo.data import EmoDB
from ser_zoo.data.corpora import reader_class
from ser_zoo.files import corpora_folder, write_text
from ser_zoo.inference import registry
from ser_zoo.protocols import describe
from ser_zoo.recognizer import model_file
from ser_zoo.recognizer.backend import load as load_model
from ser_zoo.scoring import evaluation
from ser_zoo.scoring.conditions import Conditions, Degradations
from ser_zoo.tables import as_markdown, percent

DATA = {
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

## Scores

The recipe scores **{uar} UAR**, pooled over {protocol}, on clips cut as in training.
{own_score} By sex, in the same runs:

{sexes}
What `predict` gives on corpora that the model was not trained on, choosing among the labels that they share
(`ser-zoo evaluate {name} --data CLASS`). A clip that is refused counts as an error.

{others}{more}
## Limits

It learned from actors in a studio, and is weaker on other languages, microphones and spontaneous speech.
{noise}Do not use it for decisions about people.
"""
DEFAULT_ONLY = """
Its settings were chosen by its scores on these two corpora, so they are a little optimistic for a third. On
both, it is too sure of itself: its probabilities are calibrated for new speakers, not for new corpora. In the
noisy row, each clip is mixed with one of ten recorded noises that the model was not trained on.
"""
UNAUGMENTED = "The recipe has no noise augmentation, so expect less in noise or by telephone.\n"


def in_any_noise() -> Degradations:
    noises = list(Conditions(corpora_folder() / "noise", (10,)).degradations().values())

    def any_noise(speech: Recording) -> Recording:
        return noises[generator_for(speech.samples[::-1]).integers(len(noises))](speech)

    return {"in noise at 10 dB SNR": any_noise}


def score(name: str) -> None:
    rows = []
    for corpus in MODELS[name][2].split():
        tasks, protocol = evaluation.on_new_corpus(name, reader_class(corpus)())
        under = in_any_noise() if (name, corpus) == (registry.DEFAULT_MODEL, "Ravdess") else {}
        about = {"corpus": reader_class(corpus).title, "labels": len(tasks[0].labels)}
        method = {"command": f"python benchmarks/cards.py score {name}", "hardware": hardware()}
        scores = evaluation.scores(evaluation.predict(tasks, under), describe(protocol))
        rows += [about | row | method for row in scores]
    replace_rows("cards-corpora", "model", name, rows)


def on_other_corpus(row: dict) -> dict[str, object]:
    return {
        "Corpus": row["corpus"] + ("" if row["condition"] == "clean" else f", {row['condition']}"),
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


def write(name: str) -> None:
    (about, study, _), path = MODELS[name], registry.locate(name)
    model, pooled, is_default = model_file.read(path), load(study)[-1], name == registry.DEFAULT_MODEL
    card = CARD.format(
        name=name,
        about=textwrap.fill(about, 110),
        options=f"--config {name} --data.protocol {protocol_of(name)}",
        own_score="This file is the first of those models."
        if name in FIRST_HOLDOUTS
        else "This file was trained on every speaker, so it has no score of its own there.",
        data="\n".join(f"- Data: {DATA[corpus]}" for corpus in model.provenance.trained_on),
        labels=", ".join(model.labels),
        licence=model.provenance.licence,
        milliseconds=milliseconds_per_clip(path),
        hardware=hardware().partition(",")[0],
        uar=percent(float(pooled["uar"])),
        protocol=pooled["protocol"],
        sexes=as_markdown([{"Speakers": r["sex"]} | shown(r) for r in rows_of("cards-sexes", "model", name)]),
        others=as_markdown(list(map(on_other_corpus, rows_of("cards-corpora", "model", name)))),
        more=DEFAULT_ONLY if is_default else "",
        noise="" if is_default else UNAUGMENTED,
    )
    write_text(path.with_suffix(".md"), card)


if __name__ == "__main__":
    step, *names = sys.argv[1:]
    if step == "write":
        torch.set_num_threads(1)
    for model_name in names or MODELS:
        {"score": score, "write": write}[step](model_name)
