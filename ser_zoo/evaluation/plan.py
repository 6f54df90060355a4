"""What a run sets out to do. It is written first, so that a run is only ever continued as itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import yaml

from ser_zoo.data.splits import Split
from ser_zoo.errors import UserError, require
from ser_zoo.evaluation.experiment import Experiment
from ser_zoo.evaluation.run import Run, as_csv
from ser_zoo.evaluation.settings import differing, flatten
from ser_zoo.files import write_text
from ser_zoo.labels import counterparts
from ser_zoo.progress import notice
from ser_zoo.recognizer import registry
from ser_zoo.tables import printable

CLIP_COLUMNS = ["id", "speaker", "label", "sex", "intensity", "sentence", "seconds", "audio_digest"]
CLIP_HEADER = ",".join(CLIP_COLUMNS).encode()
WORK = ("last.ckpt", "model.safetensors", "metrics.json")
OUTPUTS = set(
    "candidates classes clips config confusion confusion-normalised folds history last learning-curves "
    "metrics model predictions report roc search slices speakers splits windows".split()
)


def _differing(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    """Whether a stated split is followed matters only if there is one, and the splits are compared anyway."""
    return [name for name in differing(stored, wanted) if name != "data.use_split"]


@dataclass
class Plan:
    experiment: Experiment
    splits: Mapping[tuple[int, int], Split]  # by seed and fold

    @classmethod
    def of_one_fold(cls, experiment: Experiment) -> "Plan":
        data = experiment.datamodule
        return cls(experiment, {(data.run_seed, data.fold): data.split})

    def announce(self) -> None:
        corpus = self.experiment.datamodule.corpus
        self.experiment.announce_device()
        notice(
            f"{len(corpus.clips)} clips, {len(corpus.speakers)} speakers, {len(corpus.label_counts)} labels"
        )
        for skipped in corpus.skipped[:3]:
            notice(f"Skipped {skipped.path}: {skipped.reason}")
        if len(corpus.skipped) > 3:
            notice(f"Skipped {len(corpus.skipped) - 3} more; `ser-zoo data` lists them all")
        for remark in corpus.remarks:
            notice(printable(remark))
        if (data := self.experiment.datamodule).protocol_used != data.protocol:
            notice("Following the corpus's own split; to ignore it, give --data.use_split false")
        if init := self.experiment.config.init:
            known = registry.read_description(registry.locate(init))["labels"]
            if new := sorted(corpus.label_counts.keys() - counterparts([*corpus.label_counts], known).keys()):
                notice(
                    f"{init} has no label for {printable(', '.join(new))}. "
                    f"If one of {printable(', '.join(known))} is meant, rename with --data.merge."
                )

    def _clips(self) -> pd.DataFrame:
        clips = self.experiment.datamodule.corpus.clips
        return pd.DataFrame(
            [[getattr(clip, name) for name in CLIP_COLUMNS] for clip in clips], columns=CLIP_COLUMNS
        )

    def _splits(self) -> pd.DataFrame:
        rows = [
            (clip.id, clip.speaker, seed, fold, part)
            for (seed, fold), split in self.splits.items()
            for part, clips in split.parts().items()
            for clip in clips
        ]
        return pd.DataFrame(rows, columns=["id", "speaker", "seed", "fold", "split"])

    def check(self, run: Run, resuming: bool = False) -> None:
        """Refuse a folder that holds someone's files, or the work of another config or other clips.

        A run that is resumed from its checkpoint may change its trainer's settings.
        """
        elsewhere = "choose another --out"
        found = [path.name for path in run.folder.glob("*") if path.stem in OUTPUTS]
        # clips.csv is written first, and marks the folder as a run's.
        ours = run.has("clips") and (run.folder / "clips.csv").read_bytes().startswith(CLIP_HEADER)
        require(ours or not found, f"{run.folder} already holds {', '.join(found[:3])}; {elsewhere}")
        if not ours or not any(path.name in WORK for path in run.folder.rglob("*")):
            return  # nothing was trained there, so nothing can be lost or mixed in
        stored, wanted = run.settings, self.experiment.settings
        if resuming:
            stored = stored | {"trainer": wanted["trainer"]}
        changed = _differing(stored, wanted)
        if changed and not flatten(stored).keys() & changed:
            # A config from an earlier release lacks newer settings; parsed again, it gains their defaults.
            changed = _differing(Experiment.from_settings(stored).settings, wanted)
        if changed:
            raise UserError(
                f"{run.folder} holds a run with other settings ({', '.join(changed[:5])}); {elsewhere}"
            )
        same_clips = (run.folder / "clips.csv").read_text("utf-8") == as_csv(self._clips())
        require(same_clips, f"the corpus has changed since {run.folder} was started; {elsewhere}")
        kept = as_csv(self._splits()).startswith((run.folder / "splits.csv").read_text("utf-8"))
        require(kept, f"{run.folder} holds other folds or more seeds than this command runs; {elsewhere}")

    def write(self, run: Run) -> None:
        run.write("clips", self._clips())
        run.write("splits", self._splits())
        write_text(run.config, yaml.safe_dump(self.experiment.settings, sort_keys=False, allow_unicode=True))
