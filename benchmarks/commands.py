"""Every command and family, from a new process and from Python, on 1, 500 and 5,000 clips."""

import shutil
import statistics
import time
from functools import partial

from common import TIMINGS, measured, remembered
from workloads import MODELS, RECIPES, SIZES, clips, folder

import ser_zoo
from ser_zoo.cli.train import read_command
from ser_zoo.devices import CPU

EPOCHS = 5
ON_VGG = ("vgg-optivmd", "dde")  # the features of the largest size would take twenty minutes


def row(work: str, count: int | None, arguments: str, **variables: str) -> dict:
    def measure() -> dict:
        shutil.rmtree(TIMINGS / name, ignore_errors=True)  # of a run that was stopped
        return measured(arguments.format(out=f"'{TIMINGS / name}'"), **variables)

    name = f"{work} {count}"
    return {"work": work, "clips": count} | remembered(name, measure)


def data(count: int) -> str:
    return f"--data Manifest --data.root {folder(count)}/clips.csv --data.protocol speaker-kfold"


def one_clip_in_python(model: str) -> dict:
    """The median, once the model is loaded."""
    predict, times = ser_zoo.load(model).predict, []
    for clip in clips(21):
        start = time.perf_counter()
        predict(clip.path)
        times.append(time.perf_counter() - start)
    return {"python_seconds": statistics.median(times)}


def predict() -> list[dict]:
    fit(["mfcc-svm"], [500])
    rows = []
    for count in SIZES:
        for family, model in MODELS.items():
            rows.append(
                row(f"predict {family}", count, f"predict {folder(count)} --model '{model}' --format csv")
            )
            if count == 1:
                rows[-1] |= remembered(f"python {family}", partial(one_clip_in_python, model))
    return rows


def fill_cache(options: str) -> dict:
    experiment, _ = read_command("fit", options.split())
    supplier = experiment.data.supplier(experiment.model.request, CPU)
    for part in ("train", "val", "test"):
        supplier.examples(part, augmented=True)
    return {}


def fit(families=RECIPES, counts=SIZES[1:]) -> list[dict]:
    rows = []
    for count in counts:
        for family in [family for family in families if count < max(SIZES) or family not in ON_VGG]:
            options = f"--config {RECIPES[family]} {data(count)} --trainer.max_epochs {EPOCHS}"
            remembered(f"features {family} {count}", partial(fill_cache, options))
            rows.append(row(f"fit {family}", count, f"fit {options} --out {{out}}"))
    return rows


def others() -> list[dict]:
    fit(["cnn"])
    clip = clips(1)[0].path
    rows = [row("list", None, "list")]
    for family, model in MODELS.items():
        rows.append(row(f"explain {family}", 1, f"explain {clip} --model '{model}' --out {{out}}"))
    for family in ("cnn", "encoder"):
        rows.append(row(f"export {family}", None, f"export {MODELS[family]} --out {{out}}/model.onnx"))
    for count in SIZES:
        listing, cold = f"data Manifest {folder(count)}/clips.csv", TIMINGS / f"data, first time {count}"
        rows.append(row("data, first time", count, listing, SER_ZOO_CACHE=str(cold)))
        rows.append(row("data", count, listing, SER_ZOO_CACHE=str(cold)))
        rows.append(
            row("predict --timeline cnn", count, f"predict {folder(count)} --model cnn.emodb --timeline")
        )
        rows.append(row("embed cnn", count, f"embed {folder(count)} --model cnn.emodb --out {{out}}/e.npz"))
    for count in SIZES[1:]:
        svm, cnn = f"--config mfcc-svm {data(count)} --out {{out}}", TIMINGS / f"fit cnn {count}"
        commands = {
            "crossval mfcc-svm": f"crossval {svm}",
            "search mfcc-svm, two values": f"search {svm} --grid 'model.svm.c: [1, 3]'",
            "compare two runs": f"compare '{TIMINGS}/crossval mfcc-svm {count}' "
            f"'{TIMINGS}/search mfcc-svm, two values {count}'",
            "validate cnn": f"validate --config '{cnn}/config.yaml' --ckpt_path '{cnn}/last.ckpt'",
            "test cnn": f"test --config '{cnn}/config.yaml' --ckpt_path '{cnn}/last.ckpt'",
            "evaluate cnn": f"evaluate cnn.emodb {data(count)} --out {{out}}",
            "evaluate --telephone cnn": f"evaluate cnn.emodb {data(count)} --telephone --out {{out}}",
        }
        rows += [row(work, count, arguments) for work, arguments in commands.items()]
    return rows
