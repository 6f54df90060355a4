"""Train the pretrained models, and write each one's card.

    python benchmarks/publish.py [NAME...]

The corpora must be under $SER_ZOO_DATA, and benchmarks/accuracy.py and robustness.py must have run.
"""

import sys
import textwrap
import time
from pathlib import Path

import torch
from common import PROJECT, fitted, hardware, load
from robustness import scores
from threadpoolctl import threadpool_limits

from ser_zoo.data import EmoDB, corpus_class
from ser_zoo.evaluation import evaluate
from ser_zoo.evaluation.run import Run
from ser_zoo.files import write_text
from ser_zoo.recognizer import model_file, registry
from ser_zoo.tables import as_markdown, percent

DATA = {
    "emodb": "EMO-DB: 535 acted German sentences by ten speakers (Burkhardt et al., Interspeech 2005)",
    "ravdess": "RAVDESS: two English sentences acted 1,440 times by 24 speakers "
    "(Livingstone and Russo, 2018)",
    "cremad": "CREMA-D: twelve English sentences acted 7,435 times by 91 speakers (Cao et al., 2014)",
}
SMALL = "It downloads `openai/whisper-small` (967 MB, Apache 2.0) once."
VGG = "It downloads `timm/vgg16.tv_in1k` (553 MB, BSD 3-Clause) once."
# Per model: what it is, the study that scores its recipe, and the corpora that it is tried on.
MODELS = {
    "whisper-small.general": (
        f"The default model: ridge on a frozen Whisper encoder, over six labels. {SMALL} Each training clip "
        "also appears once with a generated room, noise, microphone, codec or telephone line.",
        "pooled-whisper-small-general",
        "Ravdess Casia",
    ),
    "whisper-small.emodb": (
        f"Ridge on a frozen Whisper encoder. {SMALL}",
        "emodb-whisper-small",
        "Ravdess CremaD Casia",
    ),
    "whisper-small.ravdess": (
        f"Ridge on a frozen Whisper encoder. {SMALL}",
        "ravdess-whisper-small",
        "EmoDB CremaD Casia",
    ),
    "whisper-small.cremad": (
        f"Ridge on a frozen Whisper encoder, with its feed-forward activations. {SMALL}",
        "cremad-whisper-small-neurons",
        "EmoDB Ravdess Casia",
    ),
    "cnn.emodb": ("The log-Mel CNN. It needs no download.", "emodb-cnn-speaker", "Ravdess CremaD Casia"),
    "cnn.cremad": ("The log-Mel CNN. It needs no download.", "cremad-cnn-speaker", "EmoDB Ravdess Casia"),
    "hybrid.emodb": (
        "An SVM on the log-Mel CNN's embedding and MFCC statistics. It needs no download.",
        "emodb-hybrid-speaker",
        "Ravdess CremaD",
    ),
    "dde.emodb": (
        f"DDE on frozen trunks. To stay small, it concatenates its two branches and has no gates. {VGG}",
        "emodb-dde-frozen-concatenated",
        "Ravdess",
    ),
    "vgg-optivmd.emodb": (
        f"VGG16-optiVMD at K = 6 and alpha = 2000, with a head of 256 units where the paper has 4,096. {VGG}",
        "emodb-vgg-narrow-speaker",
        "Ravdess",
    ),
    "soft-tree.emodb": (
        "The LSTM and soft decision tree, with 64 units where the paper has 512. "
        "It needs the `opensmile` extra.",
        "emodb-soft-tree-narrow-speaker",
        "Casia",
    ),
    "acoustic.emodb": (
        "The three-layer MLP on 41 acoustic features, with a true F0. "
        "It needs the `praat` extra, which is GPL.",
        "emodb-acoustic-deep-mlp",
        "Casia",
    ),
}
FIRST_HOLDOUTS = ("cnn.cremad",)

CARD = """# {name}

<!-- benchmarks/publish.py makes this card. -->

{about}

{data}
- Labels: {labels}
- Licence: {licence}
- Command: `ser-zoo fit {options}`, with [this config]({name}.yaml).
- Speed: {milliseconds:.0f} ms of one core per EMO-DB clip of about 3 s, from file to label ({hardware}).

## Scores

The recipe scores **{uar} UAR**, pooled over {protocol}.
{heard} By sex, in the same runs:

{sexes}
On corpora that it has never heard, choosing among the labels that they share
(`ser-zoo evaluate {name} --data CLASS`):

{others}{more}
## Limits

It learned from actors in a studio, and is weaker on other languages, microphones and spontaneous speech.
{noise}Do not use it for decisions about people.
"""
DEFAULT_ONLY = """
Its settings were chosen by these two scores, so they are a little optimistic for a third corpus. On both, it
is too sure of itself: its probabilities are calibrated for new speakers, not for new corpora.

On the recipe's held-out speakers, as recorded and with ten recorded noises that it was not trained on:

{}"""
UNAUGMENTED = "The recipe has no noise augmentation, so expect less in noise or by telephone.\n"


def on_other_corpus(model: Path, corpus: str) -> dict[str, object]:
    (score,), labels = scores(str(model), corpus), evaluate.plan(str(model), corpus)[0][0].labels
    return {
        "Corpus": corpus_class(corpus).title,
        "Labels": len(labels),
        "Chance": percent(1 / len(labels)),
    } | shown(score)


def shown(score: dict) -> dict[str, str]:
    return {
        "UAR": percent(float(score["uar"])),
        "Calibration error": f"{float(score['calibration_error']):.3f}",
    }


def milliseconds_per_clip(path: Path) -> float:
    model, clips = model_file.load(path), EmoDB().corpus.clips[::36]
    model.predict(clips[0].path)
    with threadpool_limits(1):
        start = time.process_time()
        for clip in clips:
            model.predict(clip.path)
    return 1000 * (time.process_time() - start) / len(clips)


def publish(name: str, about: str, study: str, others: str) -> None:
    if name in FIRST_HOLDOUTS:
        run, protocol = f"runs/{study}/folds/seed0-fold0", "speaker-holdout"
        heard = "This file is the first of those models."
    else:
        run, protocol = fitted(name, f"--config {name}"), "no-test"
        heard = "This file has heard every speaker, so it has no score of its own there."
    model, pooled = model_file.load(run), load(study)[-1]
    model.provenance.score = {"uar": float(pooled["uar"]), "protocol": pooled["protocol"].split()[0]}
    model.needs_speech = True
    model_file.save(model, path := PROJECT / f"checkpoints/{name}.safetensors")
    sexes = Run.open(f"runs/{study}").metrics["slices"]["sex"]
    in_noise = (
        [{"Condition": row["condition"]} | shown(row) for row in load("default-noise")]
        if name == registry.DEFAULT_MODEL
        else []
    )
    card = CARD.format(
        name=name,
        about=textwrap.fill(about, 110),
        options=f"--config {name} --data.protocol {protocol}",
        heard=heard,
        data="\n".join(f"- Data: {DATA[corpus]}" for corpus in model.provenance.trained_on),
        labels=", ".join(model.labels),
        licence=model.provenance.licence,
        milliseconds=milliseconds_per_clip(path),
        hardware=hardware().partition(",")[0],
        uar=percent(float(pooled["uar"])),
        protocol=pooled["protocol"],
        sexes=as_markdown([{"Speakers": row["sex"]} | shown(row) for row in sexes]),
        others=as_markdown([on_other_corpus(path, corpus) for corpus in others.split()]),
        more=DEFAULT_ONLY.format(as_markdown(in_noise)) if in_noise else "",
        noise="" if in_noise else UNAUGMENTED,
    )
    write_text(path.with_suffix(".md"), card)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for model_name in sys.argv[1:] or MODELS:
        publish(model_name, *MODELS[model_name])
