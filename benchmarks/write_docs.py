"""Write docs/results.md from the files in benchmarks/results/.

python benchmarks/write_docs.py
"""

import json
import statistics
from collections import Counter

from common import PROJECT, RESULTS, load

from ser_zoo.files import write_text
from ser_zoo.tables import as_markdown, percent

CORPORA = {"emodb": "EMO-DB", "ravdess": "RAVDESS", "casia": "CASIA"}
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
OPTIVMD_PAPER = {"emodb": "96.09", "ravdess": "86.21"}
DDE_VARIANTS = {"gated": "gated", "concatenated": "concatenated", "vmd": "VMD alone", "hpss": "HPSS alone"}


def recorded(name: str) -> bool:
    return (RESULTS / f"{name}.csv").exists()


def pct(cell: str) -> str:
    return percent(float(cell))


def scores(study: str, paper: str | None = None) -> dict[str, object]:
    *folds, pooled = load(study)
    accuracies = [float(fold["accuracy"]) for fold in folds]
    spread = f" ± {percent(statistics.stdev(accuracies))}" if len(folds) > 1 else ""
    row = {
        "Protocol": pooled["protocol"],
        "Folds": len(folds),
        "Accuracy": percent(statistics.mean(accuracies)) + spread,
        "UAR": f"{pct(pooled['uar'])} ({pct(pooled['uar_low'])} to {pct(pooled['uar_high'])})",
        "Macro-F1": pct(pooled["macro_f1"]),
    }
    return row if paper is None else row | {"Paper's accuracy": paper}


def paired(*names: str, against: str = "") -> str:
    def p(cell: str) -> str:
        return f"{float(cell):.2g}" if cell else ""

    rows = [
        {
            "Run": row["run"],
            "Against": row["against"],
            "UAR difference": f"{pct(row['uar_difference'])} ({pct(row['low'])} to {pct(row['high'])})",
            "p over speakers": p(row["p_speakers"]),
            "p over folds": p(row["p_folds"]),
        }
        for name in names
        if recorded(f"paired-{name}")
        for row in load(f"paired-{name}")
        if against in row["against"]
    ]
    return as_markdown(rows) if rows else ""


def chosen(study: str) -> str:
    pairs = Counter(tuple(json.loads(row["chosen"]).values()) for row in load(study)[:-1])
    return "; ".join(f"{k}, {alpha} ({count})" for (k, alpha), count in pairs.most_common())


def speed(name: str, heading: str, ratio: str) -> str:
    rows = []
    for row in load(f"speed-{name}"):
        ours, peer = float(row["seconds"]), float(row["peer_seconds"] or "nan")
        shown = {"Work": row["work"], "Seconds": f"{ours:.3g}"}
        if row["peer"]:
            figure = ratio.format(slower=ours / peer, faster=peer / ours)
            shown |= {"Reference": row["peer"], "Its seconds": f"{peer:.3g}", heading: figure}
        if row.get("peak_megabytes"):
            shown["Peak memory"] = f"{float(row['peak_megabytes']):.0f} MB"
        rows.append(shown)
    return as_markdown(rows)


def machines(of_speed: bool) -> str:
    names = [path.stem for path in RESULTS.glob("*.csv") if not path.stem.startswith("paired-")]
    found = {load(name)[0]["hardware"] for name in names if name.startswith("speed-") == of_speed}
    return "; ".join(sorted(found))


def page() -> str:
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
    vgg = [
        {"Corpus": CORPORA[corpus], "K, alpha (folds)": chosen(study) if kind == "vmd" else "no VMD"}
        | scores(study, paper if (kind, split) == ("vmd", "random") else "")
        for corpus, paper in OPTIVMD_PAPER.items()
        for split in ("speaker", "random")
        for kind in ("vmd", "plain")
        if recorded(study := f"{corpus}-vgg-{kind}-{split}")
    ]
    return (
        (PROJECT / "benchmarks/results.template.md")
        .read_text("utf-8")
        .format(
            accuracy_hardware=machines(of_speed=False),
            hybrid=as_markdown(hybrid),
            hybrid_pairs=paired("cremad-speaker"),
            cnn=as_markdown(cnn),
            dde=as_markdown(dde),
            dde_pairs=paired("emodb-dde-frozen", "ravdess-dde-frozen", against="gated"),
            vgg=as_markdown(vgg),
            vgg_pairs=paired("emodb-vgg-speaker", "ravdess-vgg-speaker"),
            smote=as_markdown(
                [
                    {"SMOTE": row["smote"], "Test items": row["test_items"], "Accuracy": pct(row["accuracy"])}
                    for row in load("smote-leak")
                ]
            ),
            speed_hardware=machines(of_speed=True),
            start_up=speed("start-up", "Time relative to it", "{slower:.2f}"),
            epoch=speed("epoch", "The network's share", "{faster:.0%}"),
            kernels=speed("kernels", "Times as fast", "{faster:.0f}"),
            front_ends=speed("front-ends", "Times as fast", "{faster:.0f}"),
        )
    )


if __name__ == "__main__":
    write_text(PROJECT / "docs/results.md", page())
