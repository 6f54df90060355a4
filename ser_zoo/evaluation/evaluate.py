"""Score saved models on other speech, or on degraded speech."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ser_zoo import audio
from ser_zoo.audio import Recording, degradation
from ser_zoo.data import CorpusData
from ser_zoo.data.clip import Clip
from ser_zoo.errors import require
from ser_zoo.evaluation import recipes, wording
from ser_zoo.evaluation.experiment import corpus_from
from ser_zoo.evaluation.metrics import Outcomes, interval, join_predictions, predictions_table
from ser_zoo.evaluation.run import Run
from ser_zoo.parallel import on_all_cores
from ser_zoo.progress import notice
from ser_zoo.recognizer import model_file, registry
from ser_zoo.recognizer.recognizer import Recognizer

Conditions = dict[str, Callable[[Recording], Recording]]


def conditions(
    noise: Path | None, snrs: Sequence[float], telephone: bool, gains: Sequence[float]
) -> Conditions:
    """Clean speech, then each degradation that is asked for, by name."""
    require(all(abs(level) <= 120 for level in (*snrs, *gains)), "--snr and --gain take from -120 to 120 dB")
    found: Conditions = {"clean": lambda speech: speech}
    if noise:
        files = [noise] if noise.is_file() else audio.audio_files(noise)
        require(files, f"--noise {noise} holds no audio files")
        unique = len({path.stem for path in files}) == len(files)
        for path in files:
            at_rate = cache(audio.read(path).at)
            for snr in snrs:
                name = f"{path.stem if unique else path.relative_to(noise)} at {snr:g} dB SNR"
                found[name] = partial(_add_noise, noise_at=at_rate, snr=snr)
    if telephone:
        found["telephone"] = degradation.telephone
    return found | {f"level {gain:+g} dB": partial(degradation.change_level, gain_db=gain) for gain in gains}


def _add_noise(speech: Recording, noise_at: Callable[[int], audio.Waveform], snr: float) -> Recording:
    return degradation.add_noise(speech, noise_at(speech.sample_rate), snr)


@dataclass
class Task:
    """A model, the clips that it may be scored on, and what was left out."""

    model: Path
    clips: list[Clip]
    labels: list[str] | None = None  # the model chooses among these; by default, all of its own
    seed: int = 0
    fold: int = 0
    speakers_left_out: list[str] = field(default_factory=list)
    labels_left_out: list[str] = field(default_factory=list)
    clips_left_out: int = 0


def on_corpus(model: Path, data: CorpusData, seed: int = 0, fold: int = 0) -> Task:
    """Keep the shared labels, and the speakers whom the model has met neither by name nor by a clip."""
    recognizer, corpus = model_file.load(model), data.corpus
    voices, heard = set(recognizer.provenance.speakers), set(recognizer.provenance.audio)
    met = {clip.speaker for clip in corpus.clips if clip.voice in voices or clip.fingerprint in heard} - {""}
    shared = [label for label in recognizer.labels if label in corpus.label_counts]
    require(
        len(shared) > 1,
        f"the model ({', '.join(recognizer.labels)}) and the corpus ({', '.join(corpus.label_counts)}) "
        "share fewer than 2 labels; rename the corpus's with --data.merge '{angry: anger}'",
    )
    clips = [
        c for c in corpus.clips if c.label in shared and c.speaker not in met and c.fingerprint not in heard
    ]
    require(
        clips,
        f"{model} was trained on every speaker of this corpus, so any score would leak.\n"
        "Use other speakers (rename any who only share a name), or a `crossval` run, which holds some out.",
    )
    unshared = sorted({*recognizer.labels} ^ {*corpus.label_counts})
    return Task(model, clips, shared, seed, fold, sorted(met), unshared, len(corpus.clips) - len(clips))


def on_test_folds(run: Run, data: CorpusData) -> list[Task]:
    """Each fold's model with that fold's test clips, found by their audio wherever the corpus now lies."""
    present = {clip.audio_digest: clip for clip in data.corpus.clips}
    tested = run.table("predictions").merge(run.table("clips")[["id", "audio_digest"]], on="id")
    for name, digest in zip(tested["id"], tested["audio_digest"], strict=True):
        require(digest in present, f"{name} is missing or has changed since {run.folder}; check --data.root")
    tasks = []
    for (seed, fold), part in run.folds.items():
        rows = tested[(tested["seed"] == seed) & (tested["fold"] == fold)].to_dict("records")
        clips = [
            replace(present[r["audio_digest"]], id=r["id"], speaker=r["speaker"], label=r["label"])
            for r in rows
        ]
        tasks.append(Task(part.model, clips, seed=seed, fold=fold))
    return tasks


def plan(source: str | None, corpus: str | None, options: Sequence[str] = ()) -> tuple[list[Task], str]:
    """The tasks for a model or run on a corpus, or for a run on its own test clips; and their protocol."""
    is_run = source is not None and source not in registry.pretrained() and Path(source).is_dir()
    if corpus is None:
        require(is_run, "a model needs a corpus to be scored on: --data CLASS --data.root DIR")
        run = Run.open(source or "")
        data = corpus_from([recipes.as_argument({"data": run.settings["data"]}), *options])
        return on_test_folds(run, data), wording.conditions(run.metrics)
    data = corpus_from(recipes.expand(["--data", corpus, *options]))
    data.protocol = "random-holdout"  # nothing is trained, so a manifest need not name its speakers
    for warning in data.corpus.warnings:
        notice(f"Warning: {warning}")
    if is_run and not Run(Path(source or "")).model.exists():
        tasks = [on_corpus(part.model, data, *key) for key, part in Run.open(source or "").folds.items()]
    else:
        tasks = [on_corpus(registry.locate(source), data)]
    named = data.corpus.speakers and registry.read_description(tasks[0].model)["provenance"]["speakers"]
    protocol = "unseen speakers" if named else "unnamed speakers, who may overlap with training"
    return tasks, protocol + (", synthetic voices" if data.corpus.is_synthetic else "")


def _hear(clip: Clip, recognizer: Recognizer, labels: list[str], under: Conditions) -> list[Any]:
    speech = audio.read(clip.path)
    results = [recognizer.predict(degrade(speech)).probabilities for degrade in under.values()]
    rows = np.array([[result[label] for label in labels] for result in results]) + 1e-30
    return list(rows / rows.sum(axis=1, keepdims=True))


def predict(tasks: Sequence[Task], under: Conditions) -> pd.DataFrame:
    """A predictions table with a `condition` column."""
    parts = []
    for number, task in enumerate(tasks, 1):
        recognizer = model_file.load(task.model)
        labels = task.labels or recognizer.labels
        hear = partial(_hear, recognizer=recognizer, labels=labels, under=under)
        heard = on_all_cores(hear, task.clips, f"Model {number}/{len(tasks)}")
        for name, rows in zip(under, zip(*heard, strict=True), strict=True):
            parts.append(
                predictions_table(task.clips, labels, rows, task.seed, task.fold).assign(condition=name)
            )
    return join_predictions(parts)


def scores(predictions: pd.DataFrame, protocol: str) -> list[dict[str, Any]]:
    rows = []
    for name, part in predictions.groupby("condition", sort=False):
        outcomes = Outcomes(part)
        low, high = interval(outcomes.resampled()["uar"]) or (None, None)
        counts = {"condition": name, "protocol": protocol, "clips": part["id"].nunique()}
        rows.append(counts | outcomes.scores() | {"low": low, "high": high})
    return rows
