"""Run the accuracy studies, and keep each fold's scores in benchmarks/results/.

    python benchmarks/accuracy.py [PATTERN...]

The complete corpora must be under $SER_ZOO_DATA. Runs go to runs/<study>, and a stopped one is continued.
"""

import shlex
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

from common import hardware, save

from ser_zoo.evaluation import wording
from ser_zoo.evaluation.compare import compare
from ser_zoo.evaluation.metrics import SCORES
from ser_zoo.evaluation.run import Run

STUDIES: dict[str, str] = {}
COMPARISONS: dict[str, list[str]] = {}  # runs that share their splits

for split, protocol in (("speaker", "speaker-holdout"), ("random", "random-holdout")):
    options = f"--data.protocol {protocol} --seeds 5"
    STUDIES[f"cremad-cnn-{split}"] = f"--config cnn {options}"
    STUDIES[f"cremad-mfcc-svm-{split}"] = f"--config mfcc-svm {options}"
    STUDIES[f"cremad-hybrid-{split}"] = f"--config hybrid {options} --model.cnn runs/cremad-cnn-{split}"
    COMPARISONS[f"cremad-{split}"] = [f"cremad-{model}-{split}" for model in ("mfcc-svm", "cnn", "hybrid")]

for corpus in ("EmoDB", "Ravdess", "Casia"):
    STUDIES[f"{corpus.lower()}-cnn-speaker"] = f"--config cnn --data {corpus}"

ABLATIONS = {
    "gated": "",
    "concatenated": " --model.fusion concatenated",
    "vmd": " --model.branches vmd",
    "hpss": " --model.branches hpss",
}
for corpus, suffix in (("emodb", ""), ("ravdess", "-ravdess")):
    for ablation, option in ABLATIONS.items():
        STUDIES[f"{corpus}-dde-frozen-{ablation}"] = f"--config dde-frozen{suffix}{option}"
    COMPARISONS[f"{corpus}-dde-frozen"] = [f"{corpus}-dde-frozen-{ablation}" for ablation in ABLATIONS]
    for split, protocol in (("speaker", "speaker-kfold"), ("random", "random-holdout")):
        options = f"--config vgg-optivmd{suffix} --data.protocol {protocol}"
        STUDIES[f"{corpus}-vgg-vmd-{split}"] = options
        STUDIES[f"{corpus}-vgg-plain-{split}"] = f"{options} --model.image.vmd false --grid null"
        COMPARISONS[f"{corpus}-vgg-{split}"] = [f"{corpus}-vgg-{kind}-{split}" for kind in ("plain", "vmd")]


def measure(name: str) -> None:
    arguments = f"crossval {STUDIES[name]} --out runs/{name}"
    subprocess.run([sys.executable, "-m", "ser_zoo", *shlex.split(arguments)], check=True)
    run = Run.open(f"runs/{name}")
    metrics = run.metrics
    if metrics["warnings"]:
        sys.exit(f"{name} is not recorded: {metrics['warnings'][0]}")
    low, high = metrics["intervals"]["uar"]
    pooled = {"seed": "all", "fold": "all", "clips": metrics["clips"]} | {key: metrics[key] for key in SCORES}
    folds = metrics["folds"]
    if run.has("search"):
        chosen = run.table("search").query("chosen == 1")["settings"]
        folds = [fold | {"chosen": settings} for fold, settings in zip(folds, chosen, strict=True)]
    method = {
        "protocol": wording.conditions(metrics),
        "command": f"ser-zoo {arguments}",
        "hardware": hardware(),
    }
    save(name, [row | method for row in [*folds, pooled | {"uar_low": low, "uar_high": high}]])


def record_comparisons(name: str) -> None:
    for title, names in COMPARISONS.items():
        runs = [Run(Path("runs", member)) for member in names]
        if name in names and all(run.is_finished for run in runs):
            command = "ser-zoo compare " + " ".join(f"runs/{member}" for member in names)
            save(f"paired-{title}", [row | {"command": command} for row in compare(runs)["pair"]])


if __name__ == "__main__":
    for pattern in sys.argv[1:] or ["*"]:
        for study in [name for name in STUDIES if fnmatch(name, pattern)]:
            measure(study)
            record_comparisons(study)
