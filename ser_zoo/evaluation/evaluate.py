"""Score saved models on other speech, or on degraded speech."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from ser_zoo.data import CorpusData
from ser_zoo.data.cache import FeatureCache
from ser_zoo.data.clip import Clip
from ser_zoo.data.inspection import recording_of
from ser_zoo.data.splits import speakers_heard
from ser_zoo.errors import require
from ser_zoo.evaluation import recipes, wording
from ser_zoo.evaluation.conditions import Conditions
from ser_zoo.evaluation.experiment import corpus_from
from ser_zoo.evaluation.metrics import Outcomes, interval, join_predictions, predictions_table
from ser_zoo.evaluation.run import Run
from ser_zoo.inference.results import Prediction, prediction_from
from ser_zoo.labels import counterparts
from ser_zoo.parallel import on_all_cores
from ser_zoo.progress import notice
from ser_zoo.recognizer import model_file, registry
from ser_zoo.recognizer.recognizer import Recognizer, check_enrolment
from ser_zoo.tables import printable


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
    heard = set(speakers_heard(recognizer.provenance, corpus.clips))
    corpus = replace(corpus, clips=[clip for clip in corpus.clips if clip.split == "test"] or corpus.clips)
    as_known = counterparts(list(corpus.label_counts), recognizer.labels)
    shared = [label for label in recognizer.labels if label in as_known.values()]
    require(
        len(shared) > 1,
        f"the model ({', '.join(recognizer.labels)}) and the corpus ({', '.join(corpus.label_counts)}) "
        "share fewer than 2 labels; rename the corpus's with --data.merge '{cross: anger}'",
    )
    clips = [
        replace(clip, label=as_known[clip.label])
        for clip in corpus.clips
        if clip.label in as_known and (clip.speaker or clip.id) not in heard
    ]
    require(
        clips,
        f"{model} was trained on every speaker of this corpus, so any score would leak.\n"
        "Use other speakers (rename any who only share a name), or a `crossval` run, which holds some out.",
    )
    unshared = sorted({*recognizer.labels, *corpus.label_counts} - {*as_known, *shared})
    met = [speaker for speaker in corpus.speakers if speaker in heard]
    return Task(model, clips, shared, seed, fold, met, unshared, len(corpus.clips) - len(clips))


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
    for remark in data.corpus.remarks:
        notice(printable(remark))
    if tested := [clip for clip in data.corpus.clips if clip.split == "test"]:
        notice(f"Scoring the {len(tested)} clips marked as test; --data.use_split false scores them all")
    if is_run and not Run(Path(source or "")).model.exists():
        tasks = [on_corpus(part.model, data, *key) for key, part in Run.open(source or "").folds.items()]
    else:
        tasks = [on_corpus(registry.locate(source), data)]
    named = data.corpus.speakers and registry.read_description(tasks[0].model)["provenance"]["speakers"]
    protocol = "unseen speakers" if named else "unnamed speakers, who may overlap with training"
    return tasks, protocol + (", synthetic voices" if data.corpus.is_synthetic else "")


def _degraded(clip: Clip, recognizer: Recognizer, under: Conditions) -> list[Prediction | None]:
    speech = recording_of(clip)
    return [
        recognizer.predict_recordings([degrade(speech)], recognizer.needs_speech, clip.text)[0]
        for degrade in under.values()
    ]


def _set_aside(clips: list[Clip], count: int) -> dict[str, tuple[list[Clip], list[Clip]]]:
    """Per speaker, the clips that enrol them and the clips that are scored. Labels play no part."""
    require(all(clip.speaker for clip in clips), "--enrol needs a speaker for every clip")
    check_enrolment(count)
    by_speaker = defaultdict(list)
    for clip in sorted(clips, key=lambda clip: clip.audio_digest):  # as good as a shuffle
        by_speaker[clip.speaker].append(clip)
    parts = {}
    for speaker, own in by_speaker.items():
        enrolling = {clip.audio_digest for clip in own[:count]}
        parts[speaker] = own[:count], [clip for clip in own if clip.audio_digest not in enrolling]
        require(parts[speaker][1], f"speaker {speaker} has only {len(own)} clips; lower --enrol")
    return parts


def _cache(recognizer: Recognizer) -> FeatureCache:
    return FeatureCache(recognizer.framing, recognizer.front_ends, only_speech=recognizer.needs_speech)


def _clean(recognizer: Recognizer, clips: list[Clip]) -> list[Prediction | None]:
    """What `predict` gives, from cached features."""
    cache = _cache(recognizer)

    def label(clip: Clip) -> Prediction | None:
        features, places = cache.with_places(clip)
        if not places:
            return None
        rows = recognizer.window_probabilities(list(map(torch.from_numpy, features)))
        return prediction_from(places, rows, recognizer.labels, recognizer.framing)

    return on_all_cores(label, clips, "Scoring")


def _enrolled(recognizer: Recognizer, enrolling: list[Clip]) -> Recognizer:
    voice = [features for features, places in map(_cache(recognizer).with_places, enrolling) if places]
    require(voice, f"no speech was found in the clips that would enrol {enrolling[0].speaker}")
    return recognizer.normalised_to(
        [torch.from_numpy(np.concatenate(column)) for column in zip(*voice, strict=True)]
    )


def _among(labels: list[str], result: Prediction | None) -> list[float]:
    if result is None:
        return [0.0] * len(labels)
    shared = np.array([result.probabilities[label] for label in labels]) + 1e-30
    return (shared / shared.sum()).tolist()


def predict(tasks: Sequence[Task], under: Conditions, enrol: int = 0) -> pd.DataFrame:
    """A predictions table with a `condition` column. Clips that enrol a speaker are scored under none."""
    parts = []
    for number, task in enumerate(tasks, 1):
        recognizer = model_file.load(task.model)
        voices = _set_aside(task.clips, enrol).values() if enrol else []
        clips = [clip for _, scored in voices for clip in scored] or task.clips
        found: dict[str, Any] = {"clean": _clean(recognizer, clips)}
        if enrol:
            found[f"enrolled on {enrol} clips"] = [
                row
                for enrolling, scored in voices
                for row in _clean(_enrolled(recognizer, enrolling), scored)
            ]
        if under:
            hear = partial(_degraded, recognizer=recognizer, under=under)
            heard = on_all_cores(hear, clips, f"Model {number}/{len(tasks)}")
            found |= zip(under, zip(*heard, strict=True), strict=True)
        labels = task.labels or recognizer.labels
        for name, results in found.items():
            chances = [_among(labels, result) for result in results]
            parts.append(
                predictions_table(clips, labels, chances, task.seed, task.fold).assign(condition=name)
            )
    return join_predictions(parts)


def scores(predictions: pd.DataFrame, protocol: str) -> list[dict[str, Any]]:
    rows = []
    for name, part in predictions.groupby("condition", sort=False):
        outcomes = Outcomes(part)
        low, high = interval(outcomes.resampled()["uar"]) or (None, None)
        counts = {"condition": name, "protocol": protocol, "clips": part["id"].nunique()}
        counts["refused"] = int(outcomes.refused.sum())
        rows.append(counts | outcomes.scores() | {"low": low, "high": high})
    return rows
