"""The tables of docs/results.md."""

from collections import defaultdict

import paper_tables
from common import load
from pretrained import DOWNLOADS
from table_cells import CORPORA, paired, pct, recorded, scores

from ser_zoo.inference import registry
from ser_zoo.tables import as_markdown

# Accuracy in percent, as each paper reports it.
HYBRID_PAPER = {
    ("mfcc-svm", "speaker"): "52.55",
    ("cnn", "speaker"): "46.09",
    ("hybrid", "speaker"): "58.27",
    ("mfcc-svm", "random"): "56.00",
    ("cnn", "random"): "51.74",
    ("hybrid", "random"): "62.16",
}
DDE_PAPER = {"emodb": "85.30 ± 13.01", "ravdess": "62.17 ± 13.93"}
DDE_VARIANTS = {"gated": "gated", "concatenated": "concatenated", "vmd": "VMD alone", "hpss": "HPSS alone"}
ANCHORS = {
    "emodb": ("EMO-DB", "93.4"),
    "ravdess": ("RAVDESS", "75.3"),
    "cremad": ("CREMA-D", "76.8"),
    "casia": ("CASIA", "59.6"),
    "emovo": ("EMOVO", ""),
    "aesdd": ("AESDD", ""),
    "nemo": ("nEMO", ""),
}
ENCODER_RECIPES = {
    "whisper-small": "whisper-small",
    "whisper-small-mlp": "whisper-small, trained head",
    "whisper-small-neurons": "whisper-small, neurons",
    "whisper-small-untrimmed": "whisper-small, untrimmed",
    "whisper-large": "whisper-large",
    "whisper-both": "whisper-both",
    "w2v-bert": "w2v-bert",
    "w2v-bert-others": "w2v-bert, after other corpora",
    "two-encoders": "two-encoders, after other corpora",
}


def encoder_tables() -> dict[str, str]:
    enrolled = defaultdict(list)
    for row in load("enrolment"):
        enrolled[row["study"]].append(pct(row["uar"]))
    rows = []
    for corpus, (title, anchor) in ANCHORS.items():
        for key, recipe in ENCODER_RECIPES.items():
            if recorded(study := f"{corpus}-{key}"):
                figures = scores(study)
                rows.append(
                    {"Corpus": title, "Recipe": recipe, "Folds": figures["Folds"], "UAR": figures["UAR"]}
                    | {
                        "Published": anchor,
                        "Calibration error": f"{float(load(study)[-1]['calibration_error']):.3f}",
                    }
                    | {"Before and after enrolment": " to ".join(enrolled[study])}
                )
    precisions = defaultdict(dict)
    for row in load("precision"):
        precisions[row["study"].removeprefix("emodb-")][row["precision"]] = pct(row["uar"])
    return {
        "encoders": as_markdown(rows),
        "precisions": as_markdown([{"Recipe": recipe} | uars for recipe, uars in precisions.items()]),
        "intensity_ccc": f"{float(load('cremad-intensity')[-1]['ccc_intensity']):.2f}",
    }


def both_worlds_tables() -> dict[str, str]:
    means = sorted(
        (row for row in load("both-worlds") if row["set"] == "mean"), key=lambda r: -float(r["uar"])
    )
    rows = {
        row["model"]: {"Model": row["model"], "Acted UAR": pct(row["uar"])}
        | {"Calibration error": f"{float(row['calibration_error']):.3f}"}
        | {"Called neutral": pct(row["quiet"]), "Sure alarms": pct(row["sure_alarms"])}
        for row in means
    }
    general = []
    for timing in load("speed-encoder"):
        name, path = timing["work"], registry.locate(timing["work"])
        is_restricted = "NC" in registry.provenance_of(name).licence
        general.append(
            rows.pop(name)
            | {"Speed": f"{float(timing['peer_seconds']) / float(timing['seconds']):.1f}"}
            | {"File": f"{path.stat().st_size / 1e6:.0f} MB", "Download": DOWNLOADS.get(name, "None")}
            | {"Commercial use": "No" if is_restricted else "Allowed"}
        )
    return {"general": as_markdown(general), "both_worlds": as_markdown(list(rows.values()))}


def call_tables() -> dict[str, str]:
    channels = [
        {"Recording": row["kind"], "Told apart": pct(row["told_apart"])}
        | {"Labelled as alone": row["as_alone"] and pct(row["as_alone"])}
        for row in load("calls-channels")
    ]
    titles = {
        "kind": "Audio",
        "in_files": "Segments as a file",
        "in_streams": "As a stream",
        "same_times": "With the same times",
        "same_label": "And the same label",
    }
    live = [
        {title: row[key] for key, title in titles.items()}
        | {"Largest gap in probability": pct(row["largest_gap"])}
        for row in load("calls-live")
    ]
    return {"channels": as_markdown(channels), "live": as_markdown(live)}


def speech_tables() -> dict[str, str]:
    refusals = [
        {"Sound": row["sound"], "Recordings": row["clips"], "Refused": row["refused"]}
        for row in load("speech-refusals")
    ]
    sounds = ("model", "corpus", "beep", "tones", "hiss", "noise", "music")
    clean = [
        {"Study": row["study"], "Protocol": row["protocol"], "As in training": pct(row["crossval_uar"])}
        | {"As predicted": pct(row["uar"]), "Refused": f"{row['refused']} of {int(row['clips']):,}"}
        for row in load("speech-clean")
    ]
    changed = [{name.capitalize(): row[name] for name in sounds} for row in load("speech-surroundings")]
    return {
        "refusals": as_markdown(refusals),
        "surroundings": as_markdown(changed),
        "clean": as_markdown(clean),
    }


def tables() -> dict[str, str]:
    hybrid = [
        {"Model": model} | scores(study, paper)
        for (model, split), paper in HYBRID_PAPER.items()
        if recorded(study := f"cremad-{model}-{split}")
    ]
    cnn = [
        {"Corpus": title} | scores(study)
        for corpus, title in CORPORA.items()
        if recorded(study := f"{corpus}-cnn-speaker")
    ]
    dde = [
        {"Corpus": CORPORA[corpus], "Variant": title} | scores(study, paper if key == "gated" else "")
        for corpus, paper in DDE_PAPER.items()
        for key, title in DDE_VARIANTS.items()
        if recorded(study := f"{corpus}-dde-frozen-{key}")
    ]
    return dict(
        hybrid=as_markdown(hybrid),
        hybrid_pairs=paired("cremad-speaker"),
        cnn=as_markdown(cnn),
        dde=as_markdown(dde),
        full_dde=as_markdown(
            [{"Corpus": ANCHORS[name][0]} | scores(f"{name}-dde", paper) for name, paper in DDE_PAPER.items()]
        ),
        dde_fold=as_markdown(
            [
                {"Fusion": row["fusion"], "Accuracy": pct(row["accuracy"]), "UAR": pct(row["uar"])}
                | {"Accuracy at the test speaker's best epoch": pct(row["best_test_epoch"])}
                | {"Accuracy with 8-bit weights": pct(row["eight_bit"])}
                for row in load("dde-fold")
            ]
        ),
        dde_pairs=paired("emodb-dde-frozen", "ravdess-dde-frozen", against="gated"),
        **both_worlds_tables(),
        **call_tables(),
        **encoder_tables(),
        **speech_tables(),
        **paper_tables.tables(),
    )
